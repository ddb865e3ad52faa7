package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// These tests call Main in their own process, on a real state folder. They replace the process's
// environment, current folder and standard streams, so none of them may be parallel.
func TestMain(m *testing.M) {
	testenv.Enter(false)
	m.Run()
}

// Workflows that start no process.
const (
	// echoWorkflow gives its input as its result.
	echoWorkflow = `{name: echo, nodes: [{name: Pass, type: noOp}]}`
	// askWorkflow waits for an approval, and gives the decision in its item.
	askWorkflow = `{name: ask, nodes: [{name: Ask, type: approval, parameters: {message: "Ship it?", details: "Two files"}}]}`
	// failWorkflow fails in its second step.
	failWorkflow = `{nodes: [{name: Pass, type: noOp}, {name: Stop, type: stopAndError, parameters: {errorMessage: "no luck"}}]}`
	// sleepWorkflow waits for a day.
	sleepWorkflow = `{name: sleep, nodes: [{name: Sleep, type: wait, parameters: {amount: 1, unit: days}}]}`
)

// session is a user's shell, with an empty state folder and an empty current folder.
type session struct {
	t        *testing.T
	stateDir string
}

func newSession(t *testing.T) *session {
	s := &session{t: t, stateDir: t.TempDir()}
	t.Setenv("NIGHTHERD_HOME", s.stateDir)
	t.Chdir(t.TempDir())
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write creates a file, and returns its name.
func (s *session) write(name, content string) string {
	s.t.Helper()
	check(s.t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

// result is what a command line has done.
type result struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

// run runs a command line with an empty stdin.
func (s *session) run(args ...string) result {
	s.t.Helper()
	return s.pipe("", args...)
}

// pipe runs a command line with a text as its stdin.
func (s *session) pipe(stdin string, args ...string) result {
	s.t.Helper()
	r := result{t: s.t}
	r.stdout, r.stderr = capture(s.t, stdin, func() { r.code = Main(append([]string{}, args...)) })
	return r
}

// capture calls f with files in place of the standard streams, and returns what it has written.
func capture(t *testing.T, stdin string, f func()) (stdout, stderr string) {
	t.Helper()
	dir := t.TempDir()
	replace := func(stream **os.File, name, content string) (restore func()) {
		path := filepath.Join(dir, name)
		check(t, os.WriteFile(path, []byte(content), 0o600))
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		check(t, err)
		original := *stream
		*stream = file
		return func() {
			*stream = original
			file.Close()
		}
	}
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		return string(content)
	}
	defer replace(&os.Stdin, "stdin", stdin)()
	defer replace(&os.Stdout, "stdout", "")()
	defer replace(&os.Stderr, "stderr", "")()
	f()
	return read("stdout"), read("stderr")
}

// executions returns what `executions list` prints, newest first.
func (s *session) executions() []execution.Execution {
	s.t.Helper()
	var list []execution.Execution
	s.run("executions", "list", "--json").wantCode(0).decode(&list)
	return list
}

// begin runs a workflow, checks the exit code, and returns the execution.
func (s *session) begin(workflow string, code int) execution.Execution {
	s.t.Helper()
	s.run("run", s.write("workflow.yaml", workflow)).wantCode(code)
	return s.executions()[0]
}

// wantCode checks the exit code, and that stderr holds each of some texts.
func (r result) wantCode(code int, stderr ...string) result {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("got exit code %d, want %d\nstdout: %s\nstderr: %s", r.code, code, r.stdout, r.stderr)
	}
	wantText(r.t, r.stderr, stderr...)
	return r
}

// wantStdout checks that stdout holds each of some texts.
func (r result) wantStdout(texts ...string) {
	r.t.Helper()
	wantText(r.t, r.stdout, texts...)
}

// wantJSON checks that stdout is the same JSON value as a text.
func (r result) wantJSON(text string) {
	r.t.Helper()
	var got, want any
	r.decode(&got)
	check(r.t, json.Unmarshal([]byte(text), &want))
	wantEqual(r.t, got, want)
}

func (r result) decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.t.Fatalf("stdout is not JSON: %v\n%s", err, r.stdout)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

func wantNoText(t *testing.T, got, part string) {
	t.Helper()
	if strings.Contains(got, part) {
		t.Errorf("%q should not be in:\n%s", part, got)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

package testenv

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Host is one user's machine, for a test that runs the nightherd binary.
type Host struct {
	t testing.TB
	// Home is the user's home folder, and State nightherd's own within it.
	Home, State string
	// Project is the folder that commands run in.
	Project string
	// Bin comes first on PATH.
	Bin string
	// Env is the whole environment. A later entry overrides an earlier one.
	Env []string
}

// NewHost returns a host with an empty home folder.
func NewHost(t testing.TB) *Host {
	t.Helper()
	if err := CheckAgents(); err != nil {
		t.Fatal(err)
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	h := &Host{t: t, Home: home, State: home + "/.local/state/nightherd", Project: home + "/project", Bin: home + "/bin"}
	h.Env = []string{"HOME=" + home, "PATH=" + h.Bin + ":" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	if err := errors.Join(os.Mkdir(h.Project, 0o755), os.Mkdir(h.Bin, 0o755)); err != nil {
		t.Fatal(err)
	}
	return h
}

func (h *Host) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.Project, name)
}

// Write creates a file and its folders, and returns its path. A relative name is
// in the project. A file that starts with #! can be run.
func (h *Host) Write(name, content string) string {
	h.t.Helper()
	path := h.path(name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), WriteFile(path, content)); err != nil {
		h.t.Fatal(err)
	}
	return path
}

// Read returns a file's content, or "" if it does not exist.
func (h *Host) Read(name string) string {
	h.t.Helper()
	content, err := os.ReadFile(h.path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.t.Fatal(err)
	}
	return string(content)
}

// Exists reports whether there is such a file.
func (h *Host) Exists(name string) bool {
	_, err := os.Lstat(h.path(name))
	return err == nil
}

// Fake puts a shell script first on PATH, in place of a program.
func (h *Host) Fake(program, script string) {
	h.t.Helper()
	h.Write(filepath.Join(h.Bin, program), "#!/bin/sh\n"+script+"\n")
}

// Serve starts a server on the loopback, and returns its URL.
func (h *Host) Serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	h.t.Cleanup(server.Close)
	return server.URL
}

// SetCredential stores a credential.
func (h *Host) SetCredential(name, typ string, fields map[string]string) {
	h.t.Helper()
	cmd := h.Command("credentials", "set", name, "--type", typ)
	cmd.Stdin = strings.NewReader(JSON(fields))
	h.Finish(cmd).WantCode(0)
}

// Command prepares a run of nightherd in the project.
func (h *Host) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), Binary(), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = h.Project, h.Env, &bytes.Buffer{}, &bytes.Buffer{}
	return cmd
}

// Finish starts a [Host.Command], unless it is running, and waits for it.
func (h *Host) Finish(cmd *exec.Cmd) *Outcome {
	h.t.Helper()
	wait := cmd.Wait
	if cmd.Process == nil {
		wait = cmd.Run
	}
	if err := wait(); cmd.ProcessState == nil {
		h.t.Fatal(err)
	}
	return &Outcome{t: h.t, Code: cmd.ProcessState.ExitCode(), Stdout: fmt.Sprint(cmd.Stdout), Stderr: fmt.Sprint(cmd.Stderr), Process: cmd.ProcessState}
}

// Nightherd runs nightherd with the given arguments.
func (h *Host) Nightherd(args ...string) *Outcome {
	h.t.Helper()
	return h.Finish(h.Command(args...))
}

// Workflow saves a workflow, given as YAML or JSON, outside the project.
func (h *Host) Workflow(document string) string {
	h.t.Helper()
	return h.Write(filepath.Join(h.t.TempDir(), "workflow.yaml"), document)
}

// Run runs a workflow, given as YAML or JSON.
func (h *Host) Run(document string, flags ...string) *Outcome {
	h.t.Helper()
	return h.Nightherd(append([]string{"run", h.Workflow(document)}, flags...)...)
}

// Outcome is how a run of nightherd ended.
type Outcome struct {
	t              testing.TB
	Code           int
	Stdout, Stderr string
	Process        *os.ProcessState
}

// WantCode ends the test unless the exit code is the given one, and stderr has all
// the given texts.
func (o *Outcome) WantCode(code int, stderr ...string) *Outcome {
	o.t.Helper()
	if o.Code != code {
		o.t.Fatalf("exit code = %d, want %d\nstdout: %.3000s\nstderr: %.3000s", o.Code, code, o.Stdout, o.Stderr)
	}
	for _, want := range stderr {
		if !strings.Contains(o.Stderr, want) {
			o.t.Fatalf("stderr lacks %q:\n%.3000s", want, o.Stderr)
		}
	}
	return o
}

// Decode reads stdout as JSON.
func (o *Outcome) Decode(into any) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.Stdout), into); err != nil {
		o.t.Fatalf("stdout is not the JSON expected: %v\n%.3000s", err, o.Stdout)
	}
}

// Items returns the items of a run that must have succeeded.
func (o *Outcome) Items() (items []map[string]any) {
	o.t.Helper()
	o.WantCode(0).Decode(&items)
	return items
}

// Item returns the only item of a run that must have succeeded.
func (o *Outcome) Item() map[string]any {
	o.t.Helper()
	items := o.Items()
	if len(items) != 1 {
		o.t.Fatalf("got %d items, want 1:\n%.3000s", len(items), o.Stdout)
	}
	return items[0]
}

// PeakMemoryStep is a node named Peak, whose stdout is the most KiB that the engine
// has had resident. The figure from wait4 would not do: it starts at the size of the
// process that forked.
const PeakMemoryStep = `{"name": "Peak", "type": "cliExecute", "executeOnce": true, "parameters": {"sandboxEnabled": false, "shell": true, "outputFormat": "json",
	"command": "awk '/^VmHWM/ { print $2 }' /proc/$(awk '/^PPid/ { print $2 }' /proc/$PPID/status)/status"}}`

// JSON returns v as JSON, which is also YAML.
func JSON(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Await returns once done does, and ends the test if that takes minutes. It is for
// what happens in another process, where there is no event to wait for.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Running reports whether a process on this machine has marker in its arguments.
func Running(marker string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(marker)) {
			return true
		}
	}
	return false
}

// WriteFile writes a file, which can be run if it starts with #!.
func WriteFile(path, content string) error {
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	// A child forked by a parallel test would hold the file open for writing
	// until its exec, and running it would fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(content), mode)
}

// Descendant returns the folder in /proc of a process below the given one that has marker
// in its arguments, or "".
func Descendant(pid int, marker string) string {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(word)
			if line, _ := os.ReadFile("/proc/" + word + "/cmdline"); bytes.Contains(line, []byte(marker)) {
				return "/proc/" + word
			} else if found := Descendant(child, marker); found != "" {
				return found
			}
		}
	}
	return ""
}

package check

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// printRandom is a check whose output tells one run from another.
const printRandom = "cat /proc/sys/kernel/random/uuid"

// fixture is a workspace of a repository with the files "read", "unread" and "sub/value".
type fixture struct {
	t          *testing.T
	sandbox    *sandbox.Runner
	workspaces []*workspace.Workspace
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	return newFixtureWith(t, "")
}

// newFixtureWith also commits the files that a script writes.
func newFixtureWith(t *testing.T, more string) fixture {
	t.Helper()
	t.Parallel()
	repository := t.TempDir()
	const script = `git init -q --template=; mkdir sub; touch read unread; echo 42 > sub/value; git add .
		git -c user.name=Tester -c user.email=tester@example.com commit -qm Work`
	cmd := exec.Command("sh", "-ec", more+"\n"+script)
	cmd.Dir = repository
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	runner := sandbox.NewRunner(sandbox.Policy{})
	t.Cleanup(runner.Close)
	workspaces, err := workspace.Create(t.Context(), runner, t.TempDir(), workspace.Options{Repository: repository}, 2)
	if err != nil {
		t.Fatal(err)
	}
	return fixture{t: t, sandbox: runner, workspaces: workspaces}
}

// runner returns one for a copy of the repository. It fills in what a test has left out of the check.
func (f fixture) runner(copy int, check Check) *Runner {
	check.Level = sandbox.Standard
	if check.Timeout == 0 {
		check.Timeout = time.Minute
	}
	r := NewRunner(f.sandbox, &secret.Redactor{}, f.workspaces[copy], check)
	f.t.Cleanup(r.Close)
	return r
}

// run runs a check on the starting commit.
func (f fixture) run(r *Runner, request Request) *Outcome {
	f.t.Helper()
	request.Tree = r.workspace.WorkingBase
	outcome, err := r.Run(f.t.Context(), request)
	if err != nil {
		f.t.Fatal(err)
	}
	return outcome
}

func TestARunIsMadeOnceForAllCopies(t *testing.T) {
	f := newFixture(t)
	outcomes := make([]*Outcome, 2)
	errs := make([]error, 2)
	var running sync.WaitGroup
	for i := range outcomes {
		r := f.runner(i, Check{Line: printRandom})
		running.Go(func() { outcomes[i], errs[i] = r.Run(t.Context(), Request{Tree: r.workspace.WorkingBase}) })
	}
	running.Wait()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	first := outcomes[0].Output
	if first == "" || outcomes[1].Output != first {
		t.Errorf("the copies got %q and %q", first, outcomes[1].Output)
	}
	if f.run(f.runner(0, Check{Line: printRandom}), Request{Number: 1}).Output == first {
		t.Error("a repeat got the first run's record")
	}
	if f.run(f.runner(0, Check{Line: printRandom, Env: map[string]string{"A": "b"}}), Request{}).Output == first {
		t.Error("another check got the first one's record")
	}
}

func TestARecordThatIsCutShortIsMadeAgain(t *testing.T) {
	f := newFixture(t)
	r := f.runner(0, Check{Line: printRandom})
	first := f.run(r, Request{})
	records, _ := filepath.Glob(filepath.Join(r.workspace.RunsDir(r.workspace.WorkingBase), "*.json"))
	if len(records) != 1 {
		t.Fatalf("the records are %q", records)
	}
	if err := os.Truncate(records[0], 20); err != nil {
		t.Fatal(err)
	}
	if again := f.run(r, Request{}); !again.Passed() || again.Output == first.Output {
		t.Errorf("got %+v", again)
	}
}

func TestOnlyARepeatOfSomeTestsUsesTheKeptCheckout(t *testing.T) {
	f := newFixture(t)
	r := f.runner(0, Check{Line: "test -e built && echo reused; touch built"})
	f.run(r, Request{Keep: true})
	if got := f.run(r, Request{Number: 1}).Output; got != "" {
		t.Errorf("a whole run printed %q", got)
	}
	if got := f.run(r, Request{Number: 2, Only: []results.Test{{Name: "a"}}}).Output; got != "reused\n" {
		t.Errorf("a run of one test printed %q", got)
	}
	r.Close()
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(r.workspace.Tree()), "checkouts", "*")); left != nil {
		t.Errorf("these are left: %q", left)
	}
}

func TestACheckPassesOnlyIfItEndsByItselfWithZero(t *testing.T) {
	f := newFixture(t)
	for name, tt := range map[string]struct {
		check Check
		want  bool
	}{
		"in its folder":       {Check{Line: "grep 42 value", Folder: "sub"}, true},
		"in a missing folder": {Check{Line: "true", Folder: "gone"}, false},
		"timed out":           {Check{Line: "trap 'exit 0' TERM; sleep 99 & wait", Timeout: 200 * time.Millisecond}, false},
	} {
		if got := f.run(f.runner(0, tt.check), Request{}); got.Passed() != tt.want {
			t.Errorf("%s: got %+v, which printed %q", name, got.Process, got.Output)
		}
	}
}

func TestAnOutcomeHasTheTestsTheUnopenedFilesAndBothEndsOfTheOutput(t *testing.T) {
	f := newFixture(t)
	const line = `cat read; seq 20000; echo last >&2
		echo '<testsuite><testcase name="adds"><failure/></testcase></testsuite>' > report.xml`
	got := f.run(f.runner(0, Check{Line: line, JUnit: []string{"report.xml"}}), Request{Watch: []string{"read", "unread", "absent"}})
	if tests := got.Results.Tests; len(tests) != 1 || !strings.HasSuffix(tests[0].Name, "adds") || tests[0].Status != results.Failed {
		t.Errorf("the tests are %+v", tests)
	}
	if !slices.Equal(got.Unopened, []string{"unread"}) {
		t.Errorf("the unopened files are %q", got.Unopened)
	}
	hasBothEnds := strings.HasPrefix(got.Output, "1\n2\n") && strings.HasSuffix(got.Output, "20000\nlast\n")
	if !hasBothEnds || strings.Contains(got.Output, "\n10000\n") {
		t.Errorf("the output is %.100q, in %d bytes", got.Output, len(got.Output))
	}
	if log, err := os.ReadFile(got.Log); err != nil || !strings.Contains(string(log), "\n10000\n") {
		t.Errorf("the log lacks the middle of the output (%v)", err)
	}
}

func TestARunThatIsCancelledIsNoResult(t *testing.T) {
	f := newFixture(t)
	r := f.runner(0, Check{Line: "sleep 99"})
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if outcome, err := r.Run(ctx, Request{Tree: r.workspace.WorkingBase}); err == nil {
		t.Errorf("got %+v", outcome)
	}
	if records, _ := filepath.Glob(filepath.Join(r.workspace.RunsDir(r.workspace.WorkingBase), "*.json")); records != nil {
		t.Errorf("it was recorded in %q", records)
	}
}

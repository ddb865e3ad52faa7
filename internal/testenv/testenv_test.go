package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

func TestMain(m *testing.M) {
	Enter(false)
	m.Run()
}

// fatalRecorder is a test whose failure is recorded, and is not the real test's.
type fatalRecorder struct {
	testing.TB
	message string
}

func (r *fatalRecorder) Fatalf(format string, args ...any) {
	r.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// failureOf returns the message with which f ends its test, or "" if it passes.
func failureOf(t *testing.T, f func(testing.TB)) string {
	recorder := &fatalRecorder{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		f(recorder)
	}()
	<-done
	return recorder.message
}

func TestTheOnlyNetworkIsTheLoopback(t *testing.T) {
	addresses, err := net.InterfaceAddrs()
	if err != nil || len(addresses) == 0 {
		t.Fatalf("got %v, %v; want the loopback", addresses, err)
	}
	for _, address := range addresses {
		if !address.(*net.IPNet).IP.IsLoopback() {
			t.Errorf("the tests have the address %v", address)
		}
	}
}

func TestTheDevelopersVariablesStayOutside(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "the-developers-key")
	t.Setenv("NO_COLOR", "1")
	env := isolatedEnv("/checkout", "/scratch", "/scratch/nightherd")
	if strings.Contains(strings.Join(env, " "), "the-developers-key") {
		t.Errorf("the key is passed on: %q", env)
	}
	if !slices.Contains(env, "HOME=/scratch") || !slices.Contains(env, "NO_COLOR=1") {
		t.Errorf("got %q, want the scratch home folder and NO_COLOR", env)
	}
}

func TestOnlyThePinnedAgentsAreUsed(t *testing.T) {
	if path, err := exec.LookPath("claude"); path != filepath.Join(AgentsDir(), "claude") {
		t.Errorf("claude is %q, %v; want the one in %s", path, err, AgentsDir())
	}
	t.Setenv(rootVariable, t.TempDir())
	if CheckAgents() == nil {
		t.Error("a checkout without the pinned agents is accepted")
	}
}

func TestACommandRunsInTheProjectWithTheHostsEnvironment(t *testing.T) {
	h := NewHost(t)
	// A script takes nightherd's place, to show what the host gives to the program that it runs.
	t.Setenv(binaryVariable, h.Write("bin/program", "#!/bin/sh\necho \"$1 $PWD $HOME $LEAK\"\ncomplain\nexit 3\n"))
	t.Setenv("LEAK", "leaked")
	h.Fake("complain", "echo a complaint >&2")

	got := h.Nightherd("argument")
	wantStdout := "argument " + h.Project + " " + h.Home + " \n"
	if got.Code != 3 || got.Stdout != wantStdout || got.Stderr != "a complaint\n" {
		t.Errorf("got %+v, want the code 3, %q and a complaint", got, wantStdout)
	}
}

func TestAnAssertionEndsTheTestOnlyIfItDoesNotHold(t *testing.T) {
	outcome := func(t testing.TB, code int, stdout string) *Outcome {
		return &Outcome{t: t, Code: code, Stdout: stdout, Stderr: "a warning"}
	}
	reply := func(t testing.TB) *Reply { return &Reply{t: t, Status: 404, Body: "no such run"} }
	for _, tt := range []struct {
		assert func(testing.TB)
		want   string
	}{
		{func(t testing.TB) { outcome(t, 1, "").WantCode(1, "warning") }, ""},
		{func(t testing.TB) { outcome(t, 1, "").WantCode(2) }, "exit code = 1, want 2"},
		{func(t testing.TB) { outcome(t, 1, "").WantCode(1, "warning", "error") }, `stderr lacks "error"`},
		{func(t testing.TB) { outcome(t, 0, "[{}]").Item() }, ""},
		{func(t testing.TB) { outcome(t, 1, "[{}]").Item() }, "exit code = 1, want 0"},
		{func(t testing.TB) { outcome(t, 0, "[{}, {}]").Item() }, "got 2 items"},
		{func(t testing.TB) { outcome(t, 0, "text").Items() }, "stdout is not the JSON expected"},
		{func(t testing.TB) { reply(t).Want(404, "run") }, ""},
		{func(t testing.TB) { reply(t).Want(200) }, "status = 404, want 200"},
		{func(t testing.TB) { reply(t).Want(404, "workflow") }, `the body lacks "workflow"`},
	} {
		got := failureOf(t, tt.assert)
		if !strings.HasPrefix(got, tt.want) || (got == "") != (tt.want == "") {
			t.Errorf("got the failure %q, want %q", got, tt.want)
		}
	}
}

func TestAwaitGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := failureOf(t, func(t testing.TB) {
			Await(t, "nothing", func() bool { return false })
		})
		if want := "gave up waiting for nothing"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestAServerThatEndsAtOnceFailsWithItsLog(t *testing.T) {
	t.Setenv(binaryVariable, NewHost(t).Write("broken", "#!/bin/sh\necho the port is taken >&2\n"))
	got := failureOf(t, func(t testing.TB) { NewHost(t).StartServer() })
	if !strings.Contains(got, "the port is taken") {
		t.Errorf("got the failure %q, want the server's log", got)
	}
}

func TestAGrandchildIsFoundUntilItEnds(t *testing.T) {
	// The marker is passed in a variable, so that only the inner shell has it in its arguments.
	marker := t.TempDir()
	cmd := exec.Command("sh", "-c", `sh -c 'read line' "$MARKER"; true`)
	cmd.Env = append(os.Environ(), "MARKER="+marker)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	Await(t, "the grandchild", func() bool { return Descendant(os.Getpid(), marker) != "" })
	if !Running(marker) {
		t.Error("the grandchild does not count as running")
	}
	stdin.Close()
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	if Running(marker) || Descendant(os.Getpid(), marker) != "" {
		t.Error("the grandchild is still found after it has ended")
	}
}

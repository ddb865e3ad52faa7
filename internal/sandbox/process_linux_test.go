package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestHowACommandEnded(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"text": "", "orphan": "#!/no/such/interpreter"})
	for _, level := range []Level{None, Standard} {
		for _, tt := range []struct {
			args         []string
			code, signal int
			stderr       string
		}{
			{sh("echo oops >/dev/stderr; exit 137"), 137, 0, "oops\n"},
			{sh("kill -9 $$"), 137, 9, ""},
			{[]string{"no-such-program"}, 127, 0, "command not found: no-such-program"},
			{[]string{"./orphan"}, 127, 0, "command not found: the interpreter of ./orphan"},
			{[]string{"./text"}, 126, 0, "cannot run ./text: permission denied"},
		} {
			got := run(t, Spec{Level: level, Args: tt.args, Mounts: writable(dir)})
			if got.ExitCode != tt.code || got.Signal != tt.signal || got.stderr != tt.stderr {
				t.Errorf("%s, %q: %v, signal %d", level, tt.args, got, got.Signal)
			}
		}
	}
}

func TestTheSupervisorIgnoresTheStepsSignals(t *testing.T) {
	t.Parallel()
	if got := run(t, Spec{Args: sh("for s in TERM INT HUP QUIT KILL; do kill -s $s 1; done; sleep 0.1; exit 7")}); got.ExitCode != 7 {
		t.Error(got)
	}
}

func TestLargeStreamsPassBothWays(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("0123456789abcde\n", 1<<17)
	if got := run(t, Spec{Args: []string{"cat"}, Stdin: strings.NewReader(text)}); got.stdout != text {
		t.Errorf("%d of %d bytes came back", len(got.stdout), len(text))
	}
	if got := run(t, Spec{Args: sh("true"), Stdin: strings.NewReader(text)}); got.ExitCode != 0 {
		t.Errorf("a command that does not read: %v", got)
	}
}

type brokenParser struct{}

func (brokenParser) Write([]byte) (int, error) { panic("out of range") }

func TestAPanicOverTheOutputEndsOnlyTheStep(t *testing.T) {
	t.Parallel()
	spec := Spec{Level: Standard, Network: Host, Args: sh("echo text; sleep 1000"), Stdout: brokenParser{}}
	_, err := newRunner(t, Policy{}).Run(t.Context(), spec)
	if err == nil || !strings.Contains(err.Error(), "panic: out of range") {
		t.Errorf("got %v", err)
	}
}

func TestWhatNoProgramCanBeGivenIsRefused(t *testing.T) {
	t.Parallel()
	r := newRunner(t, Policy{})
	wantRefusal(t, r, Spec{Args: sh("true", "a\x00b")}, "NUL")
	wantRefusal(t, r, Spec{Args: sh("true", strings.Repeat("x", 4<<20))}, "pass it on stdin")
	wantRefusal(t, r, Spec{Args: sh("true"), Env: map[string]string{"A=B": ""}}, "cannot be the name")
}

func TestNothingOutlivesItsStep(t *testing.T) {
	t.Parallel()
	for _, level := range []Level{None, Minimal} {
		for ending, last := range map[string]string{"exit": "true", "timeout": "sleep 600", "cancel": "sleep 600"} {
			t.Run(string(level)+" "+ending, func(t *testing.T) {
				t.Parallel()
				dir, marker := tree(t, nil), rand.Text()
				spec := Spec{Level: level, Network: Host, Mounts: writable(dir), Args: sh(
					`setsid sh -c 'trap "" TERM; touch ready; while :; do sleep 1; done' "$1" &
					until test -e ready; do sleep 0.01; done; `+last, marker)}
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				switch ending {
				case "timeout":
					spec.Timeout = 500 * time.Millisecond
				case "cancel":
					go func() {
						defer cancel()
						testenv.Await(t, "the child", func() bool { return exists(dir, "ready") })
					}()
				}
				result, err := newRunner(t, Policy{}).Run(ctx, spec)
				if err != nil || result.TimedOut != (ending == "timeout") || result.Stopped != (ending == "cancel") {
					t.Fatalf("got %+v, %v", result, err)
				}
				// bubblewrap has the marker in no argument, so this is the child.
				if testenv.Running(marker) {
					t.Error("the child is still running")
				}
			})
		}
	}
}

func TestAStoppedCommandMayCleanUpAndIsNeverASuccess(t *testing.T) {
	t.Parallel()
	dir := tree(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		testenv.Await(t, "the trap", func() bool { return exists(dir, "ready") })
	}()
	result, err := newRunner(t, Policy{}).Run(ctx, Spec{Level: Standard, Network: Host, Mounts: writable(dir),
		Args: sh(`trap 'touch tidy; exit 0' TERM; touch ready; while :; do sleep 0.05; done`)})
	if err != nil || result.ExitCode != 143 || !exists(dir, "tidy") {
		t.Errorf("got %+v, %v; tidied up = %v", result, err, exists(dir, "tidy"))
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestOutputThatCannotBeKeptEndsTheStep(t *testing.T) {
	t.Parallel()
	spec := Spec{Level: Standard, Network: Host, Args: sh("echo x; sleep 600"), Stdout: fullDisk{}}
	_, err := newRunner(t, Policy{}).Run(t.Context(), spec)
	if err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("got %v", err)
	}
}

func TestACommandThatIsCancelledBeforeItsPermitNeverStarts(t *testing.T) {
	r, dir := NewRunner(Policy{}), tree(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	spec := Spec{Args: sh("trap '' TERM; echo ran > mark"), Level: Strict, Network: Isolated, Mounts: writable(dir)}
	spec.Permit = func(context.Context) error {
		cancel()
		return nil
	}
	_, err := r.Run(ctx, spec)
	if r.Close(); !errors.Is(err, context.Canceled) || content(dir, "mark") != "" {
		t.Errorf("got %v, and the mark %q", err, content(dir, "mark"))
	}
}

func TestTheDurationLeavesOutTheWaitForThePermit(t *testing.T) {
	var permitted time.Time
	got := run(t, Spec{Args: sh("true"), Permit: func(context.Context) error {
		time.Sleep(50 * time.Millisecond)
		permitted = time.Now()
		return nil
	}})
	if since := time.Since(permitted); got.Duration <= 0 || got.Duration > since {
		t.Errorf("it took %v, of the %v since its permit", got.Duration, since)
	}
}

func TestACommandThatIsNotPermittedNeverStarts(t *testing.T) {
	for _, level := range []Level{None, Strict} {
		for refusal, want := range map[error]string{nil: "ran\n", errors.New("not stored"): ""} {
			r, dir := NewRunner(Policy{}), tree(t, nil)
			permit := func(context.Context) error { return refusal }
			_, err := try(t, r, Spec{Args: sh("echo ran > mark"), Level: level, Mounts: writable(dir), Permit: permit})
			r.Close() // which waits for every process
			if got := content(dir, "mark"); !errors.Is(err, refusal) || got != want {
				t.Errorf("%s: got %q and %v, want %q and %v", level, got, err, want, refusal)
			}
		}
	}
}

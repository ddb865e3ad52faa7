package sandbox

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox/cgroup"
)

func withoutCgroup(t *testing.T, policy Policy) *Runner {
	r := newRunner(t, policy)
	r.cgroups = func() (*cgroup.Tree, error) { return nil, errors.New("there is none") }
	return r
}

// eachMechanism runs a test with whatever this host has, and with no cgroup.
func eachMechanism(t *testing.T, test func(*testing.T, *Runner)) {
	t.Parallel()
	t.Run("host", func(t *testing.T) { test(t, newRunner(t, Policy{})) })
	t.Run("no cgroup", func(t *testing.T) { test(t, withoutCgroup(t, Policy{})) })
}

// forever is a wait, in milliseconds, that only a kill ends.
const forever = "600000"

func TestTheMechanismIsReported(t *testing.T) {
	eachMechanism(t, func(t *testing.T, r *Runner) {
		want := mechanismPolling
		if tree, err := r.cgroups(); err == nil {
			want = tree.Mechanism()
		}
		got := runOn(t, r, Spec{Args: sh("true"), Limits: Limits{Memory: 64 << 20}})
		if got.Enforced.Mechanisms.Memory != want || got.Enforced.Limits.Memory != 64<<20 {
			t.Errorf("got %+v, want %s", got.Enforced, want)
		}
	})
	// The virtual machine says what it was built to have.
	if want := os.Getenv("NIGHTHERD_TEST_CGROUP"); want != "" {
		if tree, err := cgroup.Find(); err != nil || tree.Mechanism() != want {
			t.Errorf("got %+v, %v; want %s", tree, err, want)
		}
	}
}

func TestMemoryLimit(t *testing.T) {
	eachMechanism(t, func(t *testing.T, r *Runner) {
		limits := Limits{Memory: 96 << 20}
		got := runOn(t, r, Spec{Args: probing("memory", "40", "100"), Limits: limits})
		if got.ExitCode != 0 || got.MaxMemory < 40<<20 || got.CPUTime <= 0 {
			t.Errorf("within the limit: %v, peak %d, CPU %v", got, got.MaxMemory, got.CPUTime)
		}
		for name, args := range map[string][]string{
			"one process":         probing("memory", "200", forever),
			"several together":    sh(`for i in 1 2 3 4; do "$@" memory 40 `+forever+` & done; wait`, probing()...),
			"a child, and exit 0": sh(`"$@" memory 200 `+forever+`; true`, probing()...),
			"files in memory":     sh(`for d in /tmp "$HOME" /dev/shm; do head -c 45000000 /dev/zero > "$d/fill"; done; sleep 600`),
		} {
			if got := runOn(t, r, Spec{Args: args, Programs: probing()[:1], Limits: limits}); got.Signal != 9 || got.Limit != LimitMemory {
				t.Errorf("%s: %v", name, got)
			}
		}
	})
}

func TestProcessLimitCountsProcessesAndNotThreads(t *testing.T) {
	eachMechanism(t, func(t *testing.T, r *Runner) {
		limits := Limits{Processes: 10, Threads: 1024}
		for name, args := range map[string][]string{
			"threads":   probing("threads", "100", "200"),
			"processes": sh("for i in 1 2 3 4 5 6 7 8 9; do sleep 0.3 & done; wait"),
		} {
			if got := runOn(t, r, Spec{Args: args, Limits: limits}); got.ExitCode != 0 || got.Limit != "" {
				t.Errorf("%s within the limit: %v", name, got)
			}
		}
		got := runOn(t, r, Spec{Args: sh("for i in 1 2 3 4 5 6 7 8 9 10; do sleep 600 & done; wait"), Limits: limits})
		if got.Signal != 9 || got.Limit != LimitProcesses {
			t.Errorf("over the limit: %v", got)
		}
	})
}

func TestThreadLimit(t *testing.T) {
	eachMechanism(t, func(t *testing.T, r *Runner) {
		for _, level := range []Level{None, Standard} {
			got := runOn(t, r, Spec{Level: level, Args: probing("threads", "200", forever), Limits: Limits{Threads: 64}})
			if got.ExitCode == 0 || got.TimedOut {
				t.Errorf("%s: %v", level, got)
			}
		}
	})
}

func TestCPULimitIsEnforcedOrRefused(t *testing.T) {
	eachMechanism(t, func(t *testing.T, r *Runner) {
		spec := Spec{Args: sh("while :; do :; done"), Limits: Limits{CPUs: 0.2}, Timeout: time.Second}
		if r.CgroupProblem() != nil {
			wantRefusal(t, r, spec, "needs a cgroup")
			return
		}
		if got := runOn(t, r, spec); got.CPUTime > got.Duration/2 {
			t.Errorf("it used %v of CPU in %v", got.CPUTime, got.Duration)
		}
	})
}

func TestWeakerLimitsAreRefusedOnDemand(t *testing.T) {
	t.Parallel()
	spec := Spec{Args: sh("true"), Limits: Limits{Memory: 64 << 20}}
	wantRefusal(t, withoutCgroup(t, Policy{RequireCgroup: true}), spec, "sandbox.requireCgroup")
	spec.Level = Paranoid
	wantRefusal(t, withoutCgroup(t, Policy{}), spec, "paranoid level demands")
	spec.Level = None
	wantRefusal(t, newRunner(t, Policy{ForbidUnsandboxed: true}), spec, "sandbox.allowUnsandboxed")
}

func TestACeilingBoundsLimitsAndFillsInThoseLeftOpen(t *testing.T) {
	t.Parallel()
	r := newRunner(t, Policy{Ceiling: &Ceiling{Memory: 64 << 20, Processes: 10, Time: 50 * time.Millisecond}})
	got := runOn(t, r, Spec{Args: sh("sleep 600"), Limits: Limits{Processes: 11}})
	if want := (Limits{Memory: 64 << 20, Processes: 10, Threads: 80}); !got.TimedOut || got.Enforced.Limits != want {
		t.Errorf("got %+v, want a timeout and %+v", got.Result, want)
	}
}

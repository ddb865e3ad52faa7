package sandbox

import (
	"runtime"

	"github.com/nightherd-dev/nightherd/internal/sandbox/cgroup"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// ownTasks is the share of a cgroup's tasks that bubblewrap and the supervisor
// take.
const ownTasks = 12

// limit gives each of the step's limits to the strongest mechanism that this host has.
func (r *Runner) limit(l *launch, spec Spec) error {
	l.disks = diskWatch{disks: writableDisks(spec), quota: newQuota(r.policy.Quota, spec)}
	if spec.Limits == (Limits{}) {
		return nil
	}
	if runtime.GOOS != "linux" {
		return guard.Refusef("limits on memory, processes and CPU need Linux")
	}
	l.enforced.Limits = spec.Limits
	// Processes are always polled, because a cgroup counts threads, and one agent alone has dozens.
	l.plan.MaxProcesses = spec.Limits.Processes
	l.enforced.Mechanisms.Processes = mechanismPolling

	tree, err := r.cgroups()
	switch {
	case err == nil:
		return l.limitByCgroup(tree, spec.Limits)
	case r.policy.RequireCgroup:
		return guard.Refusef("the configuration demands limits by cgroup (sandbox.requireCgroup), but %w", err)
	case spec.Level == Paranoid:
		return guard.Refusef("the paranoid level demands limits by cgroup, but %w; use the strict level, or see `nightherd doctor`", err)
	case spec.Limits.CPUs > 0:
		return guard.Refusef("a limit on CPU needs a cgroup, but %w", err)
	}
	l.limitWithoutCgroup(spec.Limits)
	return nil
}

func (l *launch) limitByCgroup(tree *cgroup.Tree, limits Limits) error {
	kernel := cgroup.Limits{Memory: limits.Memory, CPUs: limits.CPUs}
	if limits.Threads > 0 {
		kernel.Tasks = limits.Threads + ownTasks
	}
	group, err := tree.New(kernel)
	if err != nil {
		return err
	}
	l.group = group
	l.plan.InCgroup = kernel.Memory > 0 || kernel.Tasks > 0
	l.enforced.Mechanisms.Memory = tree.Mechanism()
	l.enforced.Mechanisms.Threads = tree.Mechanism()
	l.enforced.Mechanisms.CPUs = tree.Mechanism()
	return nil
}

func (l *launch) limitWithoutCgroup(limits Limits) {
	l.plan.MaxMemory = limits.Memory
	l.enforced.Mechanisms.Memory = mechanismPolling
	// The kernel counts a user's tasks separately in each user namespace, but it does not count root's.
	if l.plan.Sandboxed && l.enforced.User != UserRoot {
		l.plan.RlimitThreads = limits.Threads
		l.enforced.Mechanisms.Threads = mechanismRlimit
		return
	}
	l.plan.MaxThreads = limits.Threads
	l.enforced.Mechanisms.Threads = mechanismPolling
}

// CgroupProblem returns why limits are not enforced by a cgroup, or nil.
func (r *Runner) CgroupProblem() error {
	_, err := r.cgroups()
	return err
}

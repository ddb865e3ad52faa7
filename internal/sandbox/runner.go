package sandbox

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/sandbox/cgroup"
	"github.com/nightherd-dev/nightherd/internal/sandbox/supervisor"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// Policy is what the operator has settled for every step.
type Policy struct {
	// Hidden and ReadOnly are host paths to protect wherever a mount shows them.
	Hidden, ReadOnly []string
	// MountRoots, if not empty, are the only folders that mounts may come from.
	MountRoots []string

	// Confine may refuse a real path to steps. It is set in restricted mode, and only then.
	Confine func(path string, write bool) error
	// OnlyPrograms, if not nil, names the only programs outside the system's folders
	// that a step is shown.
	OnlyPrograms []string

	ForbidUnsandboxed bool
	RequireCgroup     bool
}

// Runner runs commands. It is safe for concurrent use.
type Runner struct {
	policy  Policy
	cgroups func() (*cgroup.Tree, error)
	host    host

	// cleanup lets a step return while the kernel takes its namespaces down.
	cleanup sync.WaitGroup

	mu      sync.Mutex
	written []string // every source that a step has been allowed to write
}

// NewRunner returns a runner, which the caller must close. It looks at the host
// only when a step needs it.
func NewRunner(policy Policy) *Runner {
	return &Runner{policy: policy, cgroups: cgroup.Find}
}

// Close waits until the traces of finished steps are gone.
func (r *Runner) Close() {
	r.cleanup.Wait()
	r.host.close()
}

// Protect adds a path to those that no later step may change.
func (r *Runner) Protect(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.policy.ReadOnly, path) {
		r.policy.ReadOnly = append(r.policy.ReadOnly, path)
	}
}

func (r *Runner) readOnly() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.policy.ReadOnly
}

// ownImage is the binary that a process runs, also once an upgrade has put another at its path.
const ownImage = "/proc/self/exe"

// launch is a step that is ready to start.
type launch struct {
	cmd      *exec.Cmd // runs the supervisor, in a sandbox or not
	plan     supervisor.Plan
	group    *cgroup.Group
	network  network
	enforced Enforced
	shown    []string

	// onThread, if set, prepares the thread that will start cmd.
	onThread func() error
	// files are inherited after the supervisor's own; held are only kept open
	// until then.
	files, held []*os.File
	scratch     string // a folder to remove afterwards
}

// inherit passes f to the child and returns its descriptor there.
func (l *launch) inherit(f *os.File) int {
	l.files = append(l.files, f)
	return supervisor.StderrFD + len(l.files)
}

func (l *launch) closeFiles() {
	for _, f := range slices.Concat(l.files, l.held) {
		f.Close()
	}
	l.files, l.held = nil, nil
}

func (l *launch) release() {
	l.closeFiles()
	if l.group != nil {
		l.group.Remove()
	}
	if l.scratch != "" {
		_ = os.RemoveAll(l.scratch) // it is in the system's temporary folder
	}
}

// Run runs a command to its end. When ctx ends or the time is up, the command is
// asked to stop and then killed, and there is still a result. An error means
// that it did not start, or that its output could not be kept.
func (r *Runner) Run(ctx context.Context, spec Spec) (*Result, error) {
	l := &launch{
		plan:     supervisor.Plan{Args: spec.Args},
		network:  newNetwork(spec, r.Restricted()),
		enforced: Enforced{Level: spec.Level, Network: spec.Network, User: UserCaller, Seccomp: "none"},
	}
	prepare := r.prepareSandbox
	if spec.Level == None {
		prepare = r.prepareDirect
	}
	var err error
	l.plan.Listen = l.network.addresses()
	if l.plan.Env, err = environment(spec, l.network); err == nil {
		err = prepare(l, spec)
	}
	if err == nil {
		err = r.limit(l, spec)
	}
	if err != nil {
		l.release()
		return nil, err
	}
	p, err := start(l)
	if err != nil {
		l.release()
		return nil, err
	}
	defer r.cleanup.Go(func() {
		<-p.exited
		l.release()
	})
	if spec.Permit != nil {
		// It can take long, and the run may be cancelled meanwhile.
		if err := cmp.Or(spec.Permit(ctx), context.Cause(ctx)); err != nil {
			p.closeStreams() // a supervisor that gets no plan exits
			return nil, err
		}
	}
	return p.finish(ctx, spec)
}

// prepareDirect runs the supervisor with no sandbox around it.
func (r *Runner) prepareDirect(l *launch, spec Spec) error {
	if r.policy.ForbidUnsandboxed {
		return guard.Refusef("the configuration forbids steps without a sandbox (sandbox.allowUnsandboxed)")
	}
	if spec.Network != Host {
		return guard.Refusef("the network mode %q needs a sandbox", spec.Network)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if l.cmd = exec.Command(self, supervisor.Arg); runtime.GOOS == "linux" {
		l.cmd.Path = ownImage
	}

	// Nothing is mounted, so a place inside a mount means its source.
	if l.plan.Dir = spec.Dir; !filepath.IsAbs(spec.Dir) {
		l.plan.Dir = filepath.Join(firstFolder(spec.Mounts), spec.Dir)
	}
	if m, rel, ok := mountAt(spec.Mounts, l.plan.Dir); ok {
		l.plan.Dir = filepath.Join(m.Source, rel)
	}
	if l.plan.Dir == "" {
		l.scratch, err = os.MkdirTemp("", "nightherd-step-")
		l.plan.Dir = l.scratch
	} else {
		l.plan.Dir, err = filepath.Abs(l.plan.Dir)
	}
	return err
}

// ownTasks is the share of a cgroup's tasks that bubblewrap and the supervisor
// take.
const ownTasks = 12

// limit gives each limit to the strongest mechanism that this host has.
func (r *Runner) limit(l *launch, spec Spec) error {
	limits, by := spec.Limits, &l.enforced.Mechanisms
	if limits == (Limits{}) {
		return nil
	}
	if runtime.GOOS != "linux" {
		return guard.Refusef("limits on memory, processes and CPU need Linux")
	}
	l.enforced.Limits = limits
	// A cgroup counts threads, and one agent alone has dozens.
	l.plan.MaxProcesses, by.Processes = limits.Processes, mechanismPolling

	tree, err := r.cgroups()
	if err == nil {
		kernel := cgroup.Limits{Memory: limits.Memory, CPUs: limits.CPUs}
		if limits.Threads > 0 {
			kernel.Tasks = limits.Threads + ownTasks
		}
		by.Memory, by.Threads, by.CPUs = tree.Mechanism(), tree.Mechanism(), tree.Mechanism()
		l.group, err = tree.New(kernel)
		return err
	}

	switch {
	case r.policy.RequireCgroup:
		return guard.Refusef("the configuration demands limits by cgroup (sandbox.requireCgroup), but %w", err)
	case spec.Level == Paranoid:
		return guard.Refusef("the paranoid level demands limits by cgroup, but %w; use the strict level, or see `nightherd doctor`", err)
	case limits.CPUs > 0:
		return guard.Refusef("a limit on CPU needs a cgroup, but %w", err)
	case l.plan.Sandboxed && l.enforced.User != UserRoot:
		// The kernel counts a user's tasks in each user namespace, unless the
		// user is root.
		l.plan.RlimitThreads, by.Threads = limits.Threads, mechanismRlimit
	default:
		l.plan.MaxThreads, by.Threads = limits.Threads, mechanismPolling
	}
	l.plan.MaxMemory, by.Memory = limits.Memory, mechanismPolling
	return nil
}

// CgroupProblem returns why limits are not enforced by a cgroup, or nil.
func (r *Runner) CgroupProblem() error {
	_, err := r.cgroups()
	return err
}

// Restricted reports whether the steps come from an author who is not trusted.
func (r *Runner) Restricted() bool { return r.policy.Confine != nil }

package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/sandbox/cgroup"
	"github.com/nightherd-dev/nightherd/internal/sandbox/gitguard"
	"github.com/nightherd-dev/nightherd/internal/sandbox/supervisor"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// Policy is the operator's configuration, which holds for every step.
type Policy struct {
	// Hidden and ReadOnly are host paths to protect wherever a mount shows them.
	Hidden, ReadOnly []string
	// MountRoots, if not empty, are the only folders that mounts may come from.
	MountRoots []string
	// History lets the check of symbolic links outlast the process.
	History WriteHistory

	// Confine may refuse a real path to steps. It is set in restricted mode, and only then.
	Confine func(path string, write bool) error
	// OnlyPrograms, if not nil, names the only programs outside the system's folders
	// that a step is shown.
	OnlyPrograms []string
	// Ceiling, if set, bounds the limits that a step may choose.
	Ceiling *Ceiling
	// Quota, unless zero, is how many bytes the folders of nightherd's may hold that one step can write.
	Quota int64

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

// Close waits until the cgroups and folders of finished steps are removed.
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
	disks    diskWatch
	network  network
	enforced Enforced
	shown    []string // the places at which the step sees something of the host's
	// repositories is nil if the step can write none of the user's folders.
	repositories *gitguard.Guard

	// onThread, if set, prepares the thread that will start cmd.
	onThread func() error
	// files are inherited after the supervisor's own descriptors. held are only kept open until
	// the supervisor has started.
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

// release frees all that was made for the step.
func (l *launch) release() {
	l.closeFiles()
	if l.repositories != nil {
		l.repositories.Close()
	}
	if l.group != nil {
		l.group.Remove()
	}
	if l.scratch != "" {
		_ = os.RemoveAll(l.scratch) // it is in the system's temporary folder
	}
}

// Run runs a command to its end. When ctx ends or the time is up, the command is asked to stop and
// then killed, and there is still a result. An error means that the command did not start, or that
// its output or its changes to a repository could not be kept.
func (r *Runner) Run(ctx context.Context, spec Spec) (*Result, error) {
	warning := r.policy.Ceiling.apply(&spec)
	result, err := r.run(ctx, spec)
	if err != nil {
		return nil, err
	}
	result.CeilingWarning = warning
	return result, nil
}

// run is [Runner.Run] without the ceiling, for a process whose limits are not a workflow's choice.
func (r *Runner) run(ctx context.Context, spec Spec) (*Result, error) {
	l := &launch{
		plan:     supervisor.Plan{Args: spec.Args},
		network:  newNetwork(spec, r.Restricted()),
		enforced: Enforced{Level: spec.Level, Network: spec.Network, User: UserCaller, Seccomp: "none"},
	}
	if err := r.prepare(ctx, l, spec); err != nil {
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
	if err := awaitPermit(ctx, spec); err != nil {
		p.closeStreams() // A supervisor that gets no plan exits.
		return nil, err
	}
	result, err := p.finish(ctx, spec)
	return finishRepositories(l.repositories, result, err)
}

// prepare settles the step's environment, its sandbox and its limits.
func (r *Runner) prepare(ctx context.Context, l *launch, spec Spec) error {
	env, err := environment(spec, l.network)
	if err != nil {
		return err
	}
	l.plan.Env = env
	l.plan.Listen = l.network.addresses()
	if spec.Level == None {
		err = r.prepareDirect(l, spec)
	} else {
		err = r.prepareSandbox(ctx, l, spec)
	}
	if err != nil {
		return err
	}
	return r.limit(l, spec)
}

// awaitPermit returns nil once the command may start. See [Spec.Permit].
func awaitPermit(ctx context.Context, spec Spec) error {
	if spec.Permit == nil {
		return nil
	}
	if err := spec.Permit(ctx); err != nil {
		return err
	}
	return context.Cause(ctx) // The run may have been cancelled meanwhile.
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
	l.cmd = exec.Command(self, supervisor.Arg)
	if runtime.GOOS == "linux" {
		l.cmd.Path = ownImage
	}

	// Nothing is mounted, so a place inside a mount means its source.
	l.plan.Dir = spec.Dir
	if !filepath.IsAbs(spec.Dir) {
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

// Restricted reports whether the steps come from an author who is not trusted.
func (r *Runner) Restricted() bool { return r.policy.Confine != nil }

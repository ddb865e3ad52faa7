package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

const (
	maxConcurrency = 1000
	// defaultBacklog is how many executions of one workflow may be queued.
	defaultBacklog = 1000
)

// workerFlags are those of worker and serve, which both take work from the queue.
type workerFlags struct {
	name        string
	labels      []string
	concurrency int
	drainTime   time.Duration
	logLevel    slog.Level
	// Only serve has a flag for the backlog.
	backlog int
}

func workerCommand() *cobra.Command {
	flags := workerFlags{backlog: defaultBacklog}
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run the steps that servers queue",
		Long: `Run the steps that servers queue in the same database.

SIGTERM lets the running steps finish, and hands their executions back to the queue.`,
		Example: "  nightherd worker --database postgres://nightherd@db/nightherd --label gpu",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := cancelOnSignal(cmd.Context())
			defer stop()
			return withRuntimeOnAnyDisk(ctx, func(rt *app.Runtime) error { return runWorker(ctx, rt, flags) })
		},
	}
	flags.addTo(cmd)
	return cmd
}

func (f *workerFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.name, "name", "", "the worker's name, which must stay the same across restarts (default: the host's)")
	flags.StringSliceVar(&f.labels, "label", nil, "a label that nodes can ask for with runsOn; the installed agents are labels already")
	flags.IntVar(&f.concurrency, "concurrency", 4, "how many steps run at a time for each agent, or other set of labels")
	flags.DurationVar(&f.drainTime, "drain", 10*time.Minute, "after SIGTERM, how long running steps have to finish")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "the least `LEVEL` that is logged: debug, info, warn or error")
}

func (f *workerFlags) check() error {
	if f.concurrency < 1 || f.concurrency > maxConcurrency {
		return fmt.Errorf("--concurrency is from 1 to %d", maxConcurrency)
	}
	for _, label := range f.labels {
		if err := workflow.CheckLabel(label); err != nil {
			return fmt.Errorf("--label: %w", err)
		}
	}
	if f.name == "" {
		return nil
	}
	if err := workflow.CheckLabel(f.name); err != nil {
		return fmt.Errorf("--name: %w", err)
	}
	return nil
}

// newLogger returns the log of a worker or a server, which is lines of JSON on stderr. It masks the
// secrets in the two attributes that can quote a step's or a workflow's text.
func newLogger(level slog.Level, redactor *secret.Redactor) *slog.Logger {
	redact := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == "error" || attr.Key == "problem" {
			attr.Value = slog.StringValue(redactor.Text(attr.Value.String()))
		}
		return attr
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level, ReplaceAttr: redact}))
}

// runWorker takes work from the queue until ctx ends, and then lets the running steps finish.
func runWorker(ctx context.Context, rt *app.Runtime, flags workerFlags) error {
	log := newLogger(flags.logLevel, rt.Redactor)
	ctx, drain, err := startWorker(ctx, rt, flags, log)
	if err != nil {
		return err
	}
	self := rt.Worker.Describe()
	log.Info("working", "name", self.Name, "labels", self.Labels)
	<-ctx.Done()
	return drain()
}

// startWorker has this process take work from the queue. The caller must call drain, which stops
// that and waits for the running steps, for as long as --drain allows.
//
// The context that it returns also ends if the state folder is deleted. Then drain returns that error.
func startWorker(
	ctx context.Context, rt *app.Runtime, flags workerFlags, log *slog.Logger,
) (working context.Context, drain func() error, err error) {
	if err := flags.check(); err != nil {
		return nil, nil, badInput(err)
	}
	working, stop := context.WithCancelCause(ctx)
	children := &resumeProcesses{}
	err = rt.Worker.Serve(ctx, worker.ServeConfig{
		Name:        flags.name,
		Labels:      slices.Concat(flags.labels, installedAgents()),
		Slots:       flags.concurrency,
		Backlog:     flags.backlog,
		ResumeLocal: children.start,
		Prune:       rt.Executions.PruneIfDue,
		Alert:       rt.Executions.StartErrorWorkflows,
		OnGone:      stop,
		Log:         log,
	})
	if err != nil {
		stop(err)
		return nil, nil, err
	}
	stopWatching := agent.WatchHolds(ctx, rt.Store, rt.Vault.Read, log)
	drain = func() error {
		stopWatching()
		log.Info("draining", "running", rt.Worker.Running(), "limit", flags.drainTime.String())
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flags.drainTime)
		defer cancel()
		rt.Worker.Drain(ctx)
		children.wait(ctx)
		if cause := context.Cause(working); errors.Is(cause, store.ErrGone) {
			return cause
		}
		return nil
	}
	return working, drain, nil
}

// installedAgents returns the names of the agent CLIs on this machine.
func installedAgents() []string {
	var names []string
	for _, adapter := range agent.Adapters() {
		if _, err := adapter.Find(); err == nil {
			names = append(names, adapter.Binary)
		}
	}
	return names
}

// resumeProcesses runs `nightherd resume` for the local executions that come due. Each needs a process
// of its own, because it goes on in the folder where it began. Its outcome is in its own log.
type resumeProcesses struct{ running atomic.Int64 }

func (p *resumeProcesses) start(id string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "resume", "--if-due", id)
	// With this variable, the command would ask a server rather than run the execution.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, serverVariable+"=") })
	// In the server's process group, a Ctrl-C that is meant for the server would cancel the execution.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.running.Add(1)
	go func() {
		defer p.running.Add(-1)
		_ = cmd.Wait() // The exit code only repeats the execution's status.
	}()
	return nil
}

// wait returns when all the processes have ended, or ctx has. Those that are left go on by themselves.
func (p *resumeProcesses) wait(ctx context.Context) {
	for p.running.Load() > 0 && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
}

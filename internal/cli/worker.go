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
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// workerFlags are those of every command that takes work from the queue.
type workerFlags struct {
	worker.ServeConfig
	drain time.Duration
	level slog.Level
}

func (f *workerFlags) addTo(cmd *cobra.Command) {
	f.Backlog = 1000
	cmd.Flags().StringVar(&f.Name, "name", "", "the worker's name, which must stay the same across restarts (default: the host's)")
	cmd.Flags().StringSliceVar(&f.Labels, "label", nil, "a label that nodes can ask for with runsOn; the installed agents are labels already")
	cmd.Flags().IntVar(&f.Slots, "concurrency", 4, "how many steps run at a time for each agent, or other set of labels")
	cmd.Flags().DurationVar(&f.drain, "drain", 10*time.Minute, "after SIGTERM, how long running steps have to finish")
	cmd.Flags().TextVar(&f.level, "log-level", slog.LevelInfo, "the least `LEVEL` that is logged: debug, info, warn or error")
}

func (f *workerFlags) logger(redactor *secret.Redactor) *slog.Logger {
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: f.level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == "error" || a.Key == "problem" {
			a.Value = slog.StringValue(redactor.Text(a.Value.String()))
		}
		return a
	}}))
}

// startWorker has this process take work from the queue, until the caller calls drain.
func startWorker(ctx context.Context, rt *app.Runtime, f workerFlags, log *slog.Logger) (drain func(), _ error) {
	if f.Slots < 1 || f.Slots > 1000 {
		return nil, badInput(errors.New("--concurrency is from 1 to 1000"))
	}
	for _, label := range f.Labels {
		if err := workflow.CheckLabel(label); err != nil {
			return nil, badInput(fmt.Errorf("--label: %w", err))
		}
	}
	if err := workflow.CheckLabel(f.Name); err != nil && f.Name != "" {
		return nil, badInput(fmt.Errorf("--name: %w", err))
	}
	for _, a := range agent.Adapters() {
		if _, err := a.Find(); err == nil {
			f.Labels = append(f.Labels, a.Binary)
		}
	}
	resumers := &resumeProcesses{}
	f.ResumeLocal = resumers.start
	f.Prune = rt.Executions.PruneIfDue
	f.Log = log
	if err := rt.Worker.Serve(ctx, f.ServeConfig); err != nil {
		return nil, err
	}
	stopWatching := agent.WatchHolds(ctx, rt.Store, rt.Vault.Read, log)
	return func() {
		stopWatching()
		log.Info("draining", "running", rt.Worker.Running(), "limit", f.drain.String())
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), f.drain)
		defer cancel()
		rt.Worker.Drain(ctx)
		resumers.wait(ctx)
	}, nil
}

// resumeProcesses are the processes that resume local executions, each in its own current folder.
// What becomes of such an execution is in its log.
type resumeProcesses struct{ running atomic.Int64 }

func (a *resumeProcesses) start(id string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "resume", "--if-due", id)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, serverVariable+"=") })
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for the server, and would cancel it
	if err := cmd.Start(); err != nil {
		return err
	}
	a.running.Add(1)
	go func() {
		_ = cmd.Wait() // its exit code is its execution's
		a.running.Add(-1)
	}()
	return nil
}

// wait returns when all have ended, or ctx has. Those that are left go on by themselves.
func (a *resumeProcesses) wait(ctx context.Context) {
	for a.running.Load() > 0 && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
}

func workerCommand() *cobra.Command {
	var flags workerFlags
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run the steps that servers queue",
		Long: `Run the steps that servers queue in the same database.

SIGTERM lets the running steps finish, and hands their executions back to the queue.`,
		Example: "  nightherd worker --database postgres://nightherd@db/nightherd --label gpu",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			return withRuntime(ctx, func(rt *app.Runtime) error {
				log := flags.logger(rt.Redactor)
				drain, err := startWorker(ctx, rt, flags, log)
				if err != nil {
					return err
				}
				self := rt.Worker.Describe()
				log.Info("working", "name", self.Name, "labels", self.Labels)
				<-ctx.Done()
				drain()
				return nil
			})
		},
	}
	flags.addTo(cmd)
	return cmd
}

func workersCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "workers", Short: "List the workers and servers that are alive", Args: cobra.NoArgs,
		RunE: onBackend(func(ctx context.Context, b backend, _ []string) error {
			list, err := b.Workers(ctx)
			return printList(list, err, asJSON, "NAME\tRUNNING\tLABELS", func(w execution.Worker) []string {
				return []string{w.Name, fmt.Sprint(w.Running), strings.Join(w.Labels, " ")}
			})
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

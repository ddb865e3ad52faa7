package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// foregroundFlags are those of run, resume, approve and reject, which run an execution in this process.
type foregroundFlags struct {
	output outputFormat
	wait   bool
}

func (f *foregroundFlags) addTo(cmd *cobra.Command) {
	f.output.addTo(cmd)
	cmd.Flags().BoolVar(&f.wait, "wait", false, "stay through approvals and long waits, as on a terminal, in place of exiting with 3")
}

// foregroundOptions say how a command behaves while an execution runs in its process.
type foregroundOptions struct {
	// wait keeps the command running while the execution waits. On a terminal it does so anyway.
	wait bool
	// quiet shows only what the steps themselves report, and not that each has started and ended.
	quiet bool
}

// runWorkflow runs a new execution in the foreground. It also returns the service, from which the
// caller can read more of the execution.
func runWorkflow(
	ctx context.Context, a *app.App, w *definition.Workflow, input []value.Item, options foregroundOptions,
) (*service.Service, execution.Outcome, error) {
	rt, err := a.OpenRuntime()
	if err != nil {
		return nil, execution.Outcome{}, err
	}
	executions := rt.Executions
	request, err := executions.NewRequest(ctx, execution.FromCommandLine, w, input)
	if err != nil {
		return nil, execution.Outcome{}, err
	}
	outcome, err := runRequest(ctx, executions, request, options)
	return executions, outcome, err
}

// runRequest runs the execution that a request asks for in the foreground.
func runRequest(
	ctx context.Context, executions *service.Service, request service.Request, options foregroundOptions,
) (execution.Outcome, error) {
	waitForPruning := pruneInBackground(ctx, executions)
	defer waitForPruning()
	return inForeground(ctx, executions, options, func(ctx context.Context, o service.Options) (execution.Outcome, error) {
		return executions.Run(ctx, request, o)
	})
}

// runFunc is a call of the execution service that runs steps in this process.
type runFunc func(context.Context, service.Options) (execution.Outcome, error)

// inForeground calls run, shows the execution's progress, and puts its approvals to the person at
// the terminal. A signal cancels a running execution, and leaves a waiting one as it is.
func inForeground(ctx context.Context, executions *service.Service, options foregroundOptions, run runFunc) (execution.Outcome, error) {
	ctx, stop := cancelOnSignal(ctx)
	defer stop()
	display := progress.New(os.Stderr, stderrTerminal())
	defer display.Close()
	observe := display.Observe
	if options.quiet {
		observe = display.ObserveQuietly
	}

	callbacks := service.Options{Observe: observe, OnLog: printEventToStderr}
	if isInteractive() {
		callbacks.OnWait = newPrompter(executions).onWait
		return run(ctx, callbacks)
	}
	if options.wait {
		callbacks.OnWait = announceWait
	}
	return run(ctx, callbacks)
}

// announceWait says what an execution is waiting for, and has the command stay until that is over.
func announceWait(_ context.Context, e execution.Execution, _ *execution.Approval) (stay bool) {
	printNote(describeStatus(e))
	return true
}

// cancelOnSignal returns a context that SIGINT or SIGTERM ends. A second signal ends this process,
// and the steps with it.
func cancelOnSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// pruneInBackground applies the retention if that is due. It can take seconds, for which no step
// should have to wait. The caller must call wait before it closes the database.
func pruneInBackground(ctx context.Context, executions *service.Service) (wait func()) {
	pruned := make(chan error, 1)
	go func() { pruned <- executions.PruneIfDue(ctx) }()
	return func() {
		if err := <-pruned; err != nil {
			printWarning(err.Error())
		}
	}
}

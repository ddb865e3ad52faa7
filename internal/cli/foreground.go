package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"os/user"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// foregroundFlags are those of every command that runs an execution in the foreground.
type foregroundFlags struct {
	output string
	wait   bool
	// Only resume has these.
	here, ifDue bool
}

func (f *foregroundFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.output, "output", "items", "items for the last node's items, or full for the status and every node's")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"items", "full"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	cmd.Flags().BoolVar(&f.wait, "wait", false, "stay through approvals and long waits, as on a terminal, in place of exiting with 3")
}

func (f *foregroundFlags) check() error {
	if f.output != "items" && f.output != "full" {
		return badInput(fmt.Errorf("--output is items or full, not %q", f.output))
	}
	return nil
}

// untilSignal returns a context that a signal ends. A second one ends this process, and the
// steps with it.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// runFunc is a call of the execution service that runs steps in this process.
type runFunc func(context.Context, service.Options) (execution.Outcome, error)

// inForeground shows an execution's progress while run runs it. A signal cancels the execution. With
// wait or on a terminal, the command stays through its waits, and a signal during one leaves it waiting.
func inForeground(ctx context.Context, executions *service.Service, wait bool, run runFunc) (execution.Outcome, error) {
	ctx, stop := untilSignal(ctx)
	defer stop()
	display := progress.New(os.Stderr, terminal())
	defer display.Close()
	prompter := newPrompter(executions)
	options := service.Options{Observe: display.Observe, OnLog: logToStderr}
	if wait || prompter != nil {
		options.OnWait = func(ctx context.Context, e execution.Execution, question *execution.Approval) bool {
			if question != nil && prompter != nil {
				return prompter.ask(ctx, *question)
			}
			fmt.Fprintln(os.Stderr, describeWait(e))
			return true
		}
	}
	return run(ctx, options)
}

func logToStderr(event execution.Event) error { return printEvent(os.Stderr, event) }

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
}

func describeWait(e execution.Execution) string {
	if e.Status == execution.Waiting && strings.HasPrefix(e.Detail, "waiting ") {
		return progress.Clean(fmt.Sprintf("execution %s is %s", e.ID, e.Detail))
	}
	return progress.Clean(fmt.Sprintf("execution %s is %s: %s", e.ID, e.Status, e.Detail))
}

// follow shows an execution that another process is running, until it ends or waits. A signal ends
// only the showing.
func follow(ctx context.Context, b backend, id string) (execution.Outcome, error) {
	if err := b.Log(ctx, id, 0, true, logToStderr); err != nil {
		return execution.Outcome{}, err
	}
	r, err := b.Report(ctx, id)
	return r.Outcome(), err
}

// conclude prints how an execution stands, and returns the error that gives the exit code.
func conclude(ctx context.Context, b backend, o execution.Outcome, name, output string) (err error) {
	if output == "full" {
		r, err := b.Report(ctx, o.ID)
		if err != nil {
			return err
		}
		full := value.NewObject("id", r.ID, "status", string(r.Status), "error", nil, "nodes", r.Nodes.Value)
		if r.Error != nil {
			full.Set("error", *r.Error)
		}
		if r.Binary.Value != nil {
			full.Set("binary", r.Binary.Value)
		}
		err = printJSON(full)
		return errors.Join(verdict(o, name), err)
	} else if o.Status == execution.Success {
		return printJSON(value.Bare(o.Items))
	}
	return verdict(o, name)
}

// verdict returns nil for a success, and otherwise says what happened and how to go on.
func verdict(o execution.Outcome, name string) error {
	switch {
	case o.Status == execution.Success:
		return nil
	case o.Status == execution.Cancelled:
		return &exit{exitCancelled, errors.New(o.Detail)}
	case o.Status == execution.Error && o.Step == "":
		return fmt.Errorf("%s: %s", name, o.Detail)
	case o.Status == execution.Error:
		return fmt.Errorf("%s: %s\nTo go on from that step: nightherd resume %s", name, o.Detail, o.ID)
	case o.Status == execution.Interrupted:
		return fmt.Errorf("%s\nTo go on: nightherd resume %s", describeWait(o.Execution), o.ID)
	case o.WaitingFor == node.WaitForApproval:
		return &exit{exitWaiting, fmt.Errorf("%s\nTo decide: nightherd approve %s, or reject", describeWait(o.Execution), o.ID)}
	}
	return &exit{exitWaiting, fmt.Errorf("%s\nA server on this machine will go on with it, or else: nightherd resume %s", describeWait(o.Execution), o.ID)}
}

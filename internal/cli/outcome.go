package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// outputFormat is the value of --output, which says how much of an execution is printed.
type outputFormat string

const (
	// outputUsual is the same as outputItems, except when an execution of fix, verify or review is resumed.
	outputUsual outputFormat = ""
	outputItems outputFormat = "items"
	outputFull  outputFormat = "full"
)

func (f *outputFormat) addTo(cmd *cobra.Command) {
	const usage = "items for the last node's items (the default), or full for the status and every node's"
	cmd.Flags().StringVar((*string)(f), "output", string(outputUsual), usage)
	completeFlag(cmd, "output", string(outputItems), string(outputFull))
}

func (f outputFormat) check() error {
	if f != outputUsual && f != outputItems && f != outputFull {
		return badInput(fmt.Errorf("--output is items or full, not %q", f))
	}
	return nil
}

// readOutcome reads back how an execution stands.
func readOutcome(ctx context.Context, b backend, id string) (execution.Outcome, error) {
	report, err := b.Report(ctx, id)
	if err != nil {
		return execution.Outcome{}, err
	}
	return report.Outcome(), nil
}

// printOutcome prints the result of an execution that has ended or is waiting, and returns its
// [outcomeError]. Messages call the workflow by the given name.
func printOutcome(ctx context.Context, b backend, outcome execution.Outcome, name string, format outputFormat) error {
	if format == outputFull {
		report, err := b.Report(ctx, outcome.ID)
		if err != nil {
			return err
		}
		printErr := printJSON(fullOutput(report))
		return errors.Join(outcomeError(outcome, name), printErr)
	}
	if outcome.Status != execution.Success {
		return outcomeError(outcome, name)
	}
	return printJSON(value.Bare(outcome.Items))
}

// fullOutput returns what --output full prints.
func fullOutput(report execution.Report) *value.Object {
	full := value.NewObject("id", report.ID, "status", string(report.Status), "error", nil, "nodes", report.Nodes.Value)
	if report.Error != nil {
		full.Set("error", *report.Error)
	}
	if report.Binary.Value != nil {
		full.Set("binary", report.Binary.Value)
	}
	return full
}

// outcomeError returns nil for an execution that has succeeded. For any other, it returns an error
// that has the exit code, and says what happened and how to go on.
func outcomeError(outcome execution.Outcome, name string) error {
	e := outcome.Execution
	if mayBeOfCommand(e) {
		if err := projectError(outcome); err != nil {
			return err
		}
	}
	switch e.Status {
	case execution.Success:
		return nil
	case execution.Cancelled:
		return &exitError{code: exitCancelled, err: errors.New(e.Detail)}
	case execution.Error:
		if e.Step == "" {
			return fmt.Errorf("%s: %s", name, e.Detail)
		}
		return fmt.Errorf("%s: %s\nTo go on from that step: nightherd resume %s", name, e.Detail, e.ID)
	case execution.Interrupted:
		return fmt.Errorf("%s\nTo go on: nightherd resume %s", progress.Clean(describeStatus(e)), e.ID)
	default:
		return &exitError{code: exitWaiting, err: fmt.Errorf("%s\n%s", progress.Clean(describeStatus(e)), howToEndWait(e))}
	}
}

func howToEndWait(e execution.Execution) string {
	if e.WaitingFor == node.WaitForApproval {
		return fmt.Sprintf("To decide: nightherd approve %s, or reject", e.ID)
	}
	return "A server on this machine will go on with it, or else: nightherd resume " + e.ID
}

// describeStatus returns a sentence on an execution that has not ended.
func describeStatus(e execution.Execution) string {
	// A detail such as "waiting for approval" names the status already.
	if strings.HasPrefix(e.Detail, string(e.Status)+" ") {
		return fmt.Sprintf("execution %s is %s", e.ID, e.Detail)
	}
	return fmt.Sprintf("execution %s is %s: %s", e.ID, e.Status, e.Detail)
}

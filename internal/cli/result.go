package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// resultOptionsField is the field of a workflow's input in which a command leaves its [resultOptions].
const resultOptionsField = shipped.PrintedAsField

// resultOptions are the flags of fix, verify and review that say what to make of the result. They
// are recorded with the workflow's input, so that resume can end as the command would have.
type resultOptions struct {
	json   bool
	failOn string
}

func (o resultOptions) field() *value.Object {
	return value.NewObject("json", o.json, "fail_on", o.failOn)
}

// shippedResult is how an execution stands that fix, verify or review has begun.
type shippedResult struct {
	backend backend
	outcome execution.Outcome
	// name is that of the command, and of its workflow.
	name    string
	options resultOptions
	took    time.Duration
}

// mayBeOfCommand reports whether fix, verify or review could have begun an execution.
func mayBeOfCommand(e execution.Execution) bool {
	workflows := []string{shipped.Fix, shipped.Night, shipped.Verify, shipped.Review}
	return e.Origin == execution.FromCommandLine && slices.Contains(workflows, e.Workflow)
}

// readShippedResult returns nil unless fix, verify or review has begun the execution. The time is
// that of its steps, without the time in which nothing ran.
func readShippedResult(ctx context.Context, b backend, outcome execution.Outcome) (*shippedResult, error) {
	if !mayBeOfCommand(outcome.Execution) {
		return nil, nil
	}
	report, err := b.Report(ctx, outcome.ID)
	if err != nil {
		return nil, err
	}
	options := node.Args{Object: lastItemOf(report, shipped.StartNode)}.Nested(resultOptionsField)
	if options.Object == nil {
		return nil, nil
	}
	result := &shippedResult{
		backend: b,
		outcome: outcome,
		name:    outcome.Workflow,
		options: resultOptions{json: options.Bool("json"), failOn: options.String("fail_on")},
	}
	for _, step := range report.Steps {
		result.took += step.Finished.Sub(step.Started)
	}
	return result, nil
}

// lastItemOf returns the first item of the last run in which a node gave any, or nil.
func lastItemOf(report execution.Report, name string) *value.Object {
	nodes, _ := report.Nodes.Value.(*value.Object)
	for _, outputs := range slices.Backward(node.Args{Object: nodes}.List(name)) {
		// The indexes are those of the output and of the item.
		if item, found := (value.Path{"0", "0"}).Get(outputs); found {
			object, _ := item.(*value.Object)
			return object
		}
	}
	return nil
}

// print prints the result, and returns the error that gives the exit code.
func (r shippedResult) print(ctx context.Context) error {
	r.took = r.took.Round(100 * time.Millisecond)
	if r.foundNoCheck() {
		return noCheckError()
	}
	switch r.name {
	case shipped.Night:
		return r.printNight(ctx)
	case shipped.Fix:
		return r.printFix(ctx)
	case shipped.Verify:
		return r.printVerify(ctx)
	default:
		return r.printReview()
	}
}

// foundNoCheck goes by the error's text, since that is all that is stored of it. The text with
// which a workflow gives up may be an agent's.
func (r shippedResult) foundNoCheck() bool {
	hasFailed := r.outcome.Status == execution.Error && r.outcome.Step != shipped.GiveUpNode
	return hasFailed && isNoCheck(r.outcome.Detail)
}

func isNoCheck(detail string) bool { return strings.Contains(detail, discover.ErrNoCheck.Error()) }

func noCheckError() error {
	return badInput(fmt.Errorf(`%w in this project, so --verify is required: a command that passes once the work is done, `+
		`such as "make test". For a project in a subfolder, give -C`, discover.ErrNoCheck))
}

// printEither prints a result as JSON, or else its text.
func (r shippedResult) printEither(result any, text string) error {
	if r.options.json {
		return printStruct(result)
	}
	printLines(text)
	return nil
}

// judgedItem returns the item that the run has ended with. For one that has stopped short, that
// is the change with its verdict, or nil if it did not get so far.
func (r shippedResult) judgedItem(ctx context.Context, verdictNode string) *value.Object {
	if r.outcome.Status == execution.Success {
		return r.outcome.Items[0].JSON
	}
	report, err := r.backend.Report(ctx, r.outcome.ID)
	if err != nil {
		return nil
	}
	return lastItemOf(report, verdictNode)
}

// exitError returns nil if the change has passed and the run has reached its end.
func (r shippedResult) exitError(judgement shipped.Judgement) error {
	if r.outcome.Step == shipped.GiveUpNode {
		return errors.New(judgement.Reason)
	}
	return outcomeError(r.outcome, r.name)
}

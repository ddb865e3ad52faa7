package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/blob"
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// MaxSteps ends a loop that would otherwise fill the memory.
const MaxSteps = 100_000

// Options is what an execution needs besides its plan.
type Options struct {
	ID    string
	Input []value.Item
	// Dir is where steps keep files.
	Dir string
	// Blobs holds the content of binary data, including that of Input.
	Blobs blob.Store

	Journal     Journal
	Credentials Credentials
	Redactor    *secret.Redactor
	Expressions js.Limits
	// Observe takes events, without secrets, from any goroutine.
	Observe func(node.Event)
}

// Status is how an execution ended.
type Status string

// The statuses.
const (
	Success   Status = "success"
	Error     Status = "error"
	Cancelled Status = "cancelled"
)

// Result is the end of an execution.
type Result struct {
	Status Status
	Error  string // without secrets
	// Last is the last step that ran, if any did.
	Last *Step
}

type execution struct {
	Options
	plan      *Plan
	evaluator *expr.Evaluator
	history   map[string][]*Step
	last      *Step
	steps     int
	shared    node.Shared
}

// arrival is items waiting at a node's input.
type arrival struct {
	node   *planned
	source *Step
	output int
}

// Run runs the plan until nothing is left to do, a node fails or ctx ends. When
// it returns, nothing that it started is still running.
func (p *Plan) Run(ctx context.Context, options Options) Result {
	e := &execution{Options: options, plan: p, evaluator: expr.NewEvaluator(options.Expressions), history: map[string][]*Step{}}
	defer e.evaluator.Close()

	switch err := e.run(ctx); {
	case err == nil:
		return Result{Status: Success, Last: e.last}
	case ctx.Err() != nil && node.IsUnsettled(err):
		return Result{Status: Cancelled, Error: "the execution was cancelled: " + e.Redactor.Text(err.Error()), Last: e.last}
	case ctx.Err() != nil:
		return Result{Status: Cancelled, Error: "the execution was cancelled", Last: e.last}
	default:
		return Result{Status: Error, Error: e.Redactor.Text(err.Error()), Last: e.last}
	}
}

func (e *execution) run(ctx context.Context) error {
	if missing := e.plan.CheckCredentials(e.Credentials); len(missing) > 0 {
		return errors.New(missing[0].String()) // before earlier steps are paid for
	}
	if timeout := e.plan.workflow.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the execution took longer than its limit of %v (settings.executionTimeout)", timeout))
		defer cancel()
	}
	for waiting := []arrival{{node: e.plan.start}}; len(waiting) > 0; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var next arrival
		if e.plan.workflow.DepthFirst {
			next, waiting = waiting[len(waiting)-1], waiting[:len(waiting)-1]
		} else {
			next, waiting = waiting[0], waiting[1:]
		}
		if e.steps++; e.steps > MaxSteps {
			return fmt.Errorf("node %q: the execution has reached its limit of %d steps; is there a loop with no way out?", next.node.Name, MaxSteps)
		}
		step, err := e.step(ctx, next)
		if err != nil {
			return fmt.Errorf("node %q: %w", next.node.Name, err)
		}
		waiting = append(waiting, e.follow(next.node, step)...)
	}
	return nil
}

// follow returns where a step's items go, in the order to append them. An output
// with no items ends its branch.
func (e *execution) follow(n *planned, step *Step) []arrival {
	var next []arrival
	for output, items := range step.Outputs {
		if len(items) > 0 && output < len(n.wires) {
			for _, wire := range n.wires[output] {
				next = append(next, arrival{e.plan.nodes[wire.To.Name], step, output})
			}
		}
	}
	if e.plan.workflow.DepthFirst {
		// Highest on the canvas first, then leftmost, whichever the output.
		slices.SortStableFunc(next, func(a, b arrival) int {
			return cmp.Or(cmp.Compare(a.node.Y, b.node.Y), cmp.Compare(a.node.X, b.node.X))
		})
		slices.Reverse(next)
	}
	return next
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// maxSteps ends a loop that would otherwise fill the memory.
const maxSteps = 100_000

// Options is what an execution needs besides its plan.
type Options struct {
	ID string
	// Mode is n8n's word for how it came about, if that was not by hand.
	Mode string
	// Used is how long earlier legs have taken.
	Used time.Duration
	// Input is for the first node. Nil means one empty item, or the node's pinned
	// data.
	Input []value.Item
	// Dir is where steps keep files.
	Dir string
	// Blobs holds the content of binary data, including that of Input.
	Blobs blob.Store

	Journal     Journal
	Credentials Credentials
	Workflows   Workflows
	// Redactor knows the execution's secrets. SecretEnv lists the values in Variables that are secret.
	Redactor    *secret.Redactor
	SecretEnv   []string
	Expressions js.Limits
	Variables   expr.Variables
	// Evaluator, if set, is one that [Plan.Prepare] has made. The execution closes it.
	Evaluator *expr.Evaluator
	// Policy, if set, is that of restricted mode. Credentials must then hold only those
	// that it grants, and the limits of JavaScript must isolate it.
	Policy *policy.Policy
	// States may be nil, and then nothing outlasts the execution.
	States States
	// Observe takes events, without secrets, from any goroutine.
	Observe func(node.Event)
	// Wrote, if set, is told of each path that a step of an earlier leg could write.
	Wrote func(path string)
}

// Status is how a leg of an execution ended.
type Status string

// The statuses.
const (
	Success   Status = "success"
	Error     Status = "error"
	Cancelled Status = "cancelled"
	Paused    Status = "paused" // and another leg can go on with it
)

// Result is the end of an execution.
type Result struct {
	Status Status
	Error  string // without secrets
	Cause  error  // of an Error; it may hold secrets
	// FailedItem is what is known of the item that it has failed on, without secrets. It may be nil.
	FailedItem *value.Object
	// Last is the last step that ran, if any did. It may hold secrets.
	Last *Step
	// Items is what that step gave, on the outputs that can have a wire, without secrets.
	Items []value.Item
	Pause *node.Pause // for Paused
}

type execution struct {
	Options
	plan      *Plan
	evaluator *expr.Evaluator
	history   map[string][]*Step
	states    map[string]*value.Object
	marks     map[string]*taint.Marks // of all that each node has given
	last      *Step
	steps     int
	agenda

	// These place it among the executions that run each other.
	family   *family
	caller   *Step
	prefix   string // of its nodes' names, in events
	key      string // and of its steps' keys
	depth    int
	children int
	handling bool // it is part of the answer to a failure
}

func newExecution(p *Plan, options Options, f *family) *execution {
	evaluator := cmp.Or(options.Evaluator, expr.NewEvaluator(options.Expressions))
	options.Evaluator = nil // the workflows that this one runs get their own
	return &execution{
		Options: options, plan: p, evaluator: evaluator, family: f,
		history: map[string][]*Step{}, states: map[string]*value.Object{}, marks: map[string]*taint.Marks{},
	}
}

// Prepare starts JavaScript in the background, if an expression is going to need it, and returns
// the evaluator for one execution. Otherwise it returns nil.
func (p *Plan) Prepare(ctx context.Context, limits js.Limits) *expr.Evaluator {
	for n := range p.active {
		if n.binding.NeedsRuntime() {
			evaluator := expr.NewEvaluator(limits)
			evaluator.Prepare(ctx)
			return evaluator
		}
	}
	return nil
}

// Run runs the plan until nothing is left to do, a node fails or ctx ends. When
// it returns, nothing that it started is still running.
func (p *Plan) Run(ctx context.Context, options Options) Result {
	if p.pinned || options.States == nil {
		options.States = newDraft(options.States) // a dry run leaves no trace
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	e := newExecution(p, options, &family{custom: newDraft(nil), stop: stop, words: map[*value.Object][]string{}})
	defer e.evaluator.Close()
	e.family.root = e
	err := e.checkCredentials(p, map[*Plan]bool{}) // before earlier steps are paid for
	if err == nil {
		err = e.run(ctx)
	}
	switch {
	case e.family.pause != nil:
		return Result{Status: Paused, Last: e.last, Pause: e.family.pause}
	case err == nil:
		e.family.shared.Close() // after any other end it may be resumed
		return Result{Status: Success, Last: e.last, Items: e.maskedItems(e.last.Items())}
	case ctx.Err() != nil && node.IsUnsettled(err):
		return Result{Status: Cancelled, Error: "the execution was cancelled: " + e.errorRedactor().Text(err.Error()), Last: e.last}
	case ctx.Err() != nil:
		return Result{Status: Cancelled, Error: "the execution was cancelled", Last: e.last}
	default:
		return Result{Status: Error, Error: e.errorRedactor().Text(err.Error()), Cause: err, FailedItem: e.failedItem(err), Last: e.last}
	}
}

func (e *execution) failedItem(err error) *value.Object {
	failure, ok := errors.AsType[*node.Failure](err)
	if !ok || failure.Result == nil {
		return nil
	}
	return e.errorRedactor().Object(node.ErrorItem(0, failure).JSON)
}

// run takes the steps and, if one fails, runs the error workflow.
func (e *execution) run(ctx context.Context) error {
	defer e.evaluator.Close()
	err := e.takeSteps(ctx)
	if err != nil && ctx.Err() == nil {
		e.handle(ctx, e.last, err)
	}
	return err
}

func (e *execution) takeSteps(ctx context.Context) error {
	if timeout := e.plan.workflow.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout-e.Used, fmt.Errorf("the execution took longer than its limit of %v (settings.executionTimeout)", timeout))
		defer cancel()
	}
	for next, more := (arrival{node: e.plan.start, given: e.Input}), true; more; next, more = e.next() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if e.steps++; e.steps > maxSteps {
			return fmt.Errorf("node %q: the execution has reached its limit of %d steps; is there a loop with no way out?", next.node.Name, maxSteps)
		}
		if e.family.steps++; e.family.steps > maxFamilySteps {
			return errFamilySteps
		}
		step, err := e.step(ctx, next)
		if err != nil {
			return &stepError{next.node, err}
		}
		e.follow(next.node, step)
	}
	return nil
}

// stepError is the failure of a node.
type stepError struct {
	node *planned
	err  error
}

func (e *stepError) Error() string { return fmt.Sprintf("node %q: %v", e.node.Name, e.err) }
func (e *stepError) Unwrap() error { return e.err }

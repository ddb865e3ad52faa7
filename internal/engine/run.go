package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

const (
	// maxSteps ends a loop that would otherwise fill the memory.
	maxSteps = 100_000
	// maxTotalSteps is the same for an execution together with its sub-workflows. It ends workflows
	// that run each other without end, but never nest deeply.
	maxTotalSteps = 10 * maxSteps
)

var errTooManySteps = node.Fatal(fmt.Errorf("the execution and its sub-workflows have reached their limit of %d steps", maxTotalSteps))

// Options is what an execution needs besides its plan.
type Options struct {
	ID string
	// Mode is n8n's word for what started the execution, such as "webhook". It is empty for a local run.
	Mode string
	// Night is nil unless the execution does a task of a night.
	Night *node.Night
	// Queued is set if the execution comes from a server's queue.
	Queued bool
	// Used is how long earlier segments have taken.
	Used time.Duration
	// Input is for the first node. Nil means one empty item, or the node's pinned data.
	Input []value.Item
	// Dir is where steps keep files.
	Dir string
	// Blobs holds the content of binary data, including that of Input.
	Blobs blob.Store

	Journal     Journal
	Credentials credential.Set
	Workflows   Workflows
	// States may be nil, and then nothing outlasts the execution.
	States States

	// Redactor knows the execution's secrets.
	Redactor *secret.Redactor
	// SecretEnv lists the values in Variables that are secret.
	SecretEnv   []string
	Variables   expr.Variables
	Expressions js.Limits
	// Memory is shared by the executions of a process. If it is nil, their items have no limit.
	Memory *memory.Pool
	// Policy, if set, is that of restricted mode. Credentials must then hold only those that it
	// grants, and Expressions must isolate JavaScript.
	Policy *policy.Policy

	// Observe takes events, with their secrets masked, from any goroutine.
	Observe func(node.Event)
	// Wrote, if set, is told of each path that a step of an earlier segment could write.
	Wrote func(path string)
}

// Status is how a segment of an execution ended.
type Status string

// The statuses. After Paused, another segment can go on with the execution.
const (
	Success   Status = "success"
	Error     Status = "error"
	Cancelled Status = "cancelled"
	Paused    Status = "paused"
)

// Result is the end of a segment. Its secrets are masked, except where a field says otherwise.
type Result struct {
	Status Status
	// Items is what the last step gave, on the outputs that can have a wire. It is set for Success.
	Items []value.Item
	// Pause is set for Paused.
	Pause *node.Pause
	// Error is set for Error and Cancelled.
	Error string
	// FailedItem is what is known of the item that the execution has failed on, or nil.
	FailedItem *value.Object

	// Cause is the error behind an Error. It may hold secrets.
	Cause error
	// Last is the last step that ran, if any did. It may hold secrets.
	Last *Step
}

// execution is one run of one workflow. A sub-workflow or an error workflow has its own.
type execution struct {
	Options
	plan      *Plan
	evaluator *expr.Evaluator
	tree      *executionTree
	queue     stepQueue
	// memory is shared with its sub-workflows.
	memory *memory.Account

	stepCount int
	last      *Step
	// These are by the name of a node.
	history    map[string][]*Step
	nodeStates map[string]*value.Object // see [node.Call.State]
	nodeMarks  map[string]*taint.Marks  // of all the items that the node has given
	// searches has the answers that [execution.latestAmong] has found.
	searches map[searchKey]Place

	// These place the execution in its tree. They are zero for the outermost one.
	caller      *Step
	labelPrefix string // of its nodes' names, in events
	keyPrefix   string // of its steps' keys
	depth       int
	// inErrorWorkflow is set for an error workflow, and for the sub-workflows of one.
	inErrorWorkflow bool
	childCount      int
}

// executionTree is what the outermost execution shares with all those that it starts.
type executionTree struct {
	root      *execution
	stepCount int
	shared    node.Shared
	// customData has each execution's $execution.customData.
	customData *memoryStates
	// secretWords has, for the JSON of an item, the secrets in it that are ordinary words.
	secretWords map[*value.Object][]string

	// pause is why the segment is ending, if a step has paused. stop ends the segment's context.
	pause *node.Pause
	stop  context.CancelCauseFunc

	// untrusted is set once any step has met untrusted data, and untrustedFiles is where such data
	// may have been written.
	untrusted      *taint.Origin
	untrustedFiles taint.Places
	// writablePaths lists the paths that steps could write.
	writablePaths []string
}

// newRootExecution returns an execution with a tree of its own.
func newRootExecution(p *Plan, options Options) *execution {
	tree := &executionTree{customData: newMemoryStates(nil), secretWords: map[*value.Object][]string{}}
	tree.root = newExecution(p, options, tree)
	return tree.root
}

func newExecution(p *Plan, options Options, tree *executionTree) *execution {
	return &execution{
		Options:    options,
		plan:       p,
		evaluator:  expr.NewEvaluator(options.Expressions),
		tree:       tree,
		history:    map[string][]*Step{},
		nodeStates: map[string]*value.Object{},
		nodeMarks:  map[string]*taint.Marks{},
		searches:   map[searchKey]Place{},
	}
}

// Run runs the plan until nothing is left to do, a node fails or pauses, or ctx ends. When it
// returns, nothing that it started is still running.
func (p *Plan) Run(ctx context.Context, options Options) Result {
	if p.pinned || options.States == nil {
		options.States = newMemoryStates(options.States) // a dry run stores nothing
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	e := newRootExecution(p, options)
	e.tree.stop = stop
	e.memory = options.Memory.Open()
	defer e.memory.Release()
	err := e.run(ctx)

	result := Result{Last: e.last}
	switch {
	case e.tree.pause != nil:
		result.Status = Paused
		pause := *e.tree.pause
		pause.Detail = e.Redactor.Text(pause.Detail)
		pause.Alert = e.Redactor.Text(pause.Alert)
		result.Pause = &pause
	case err == nil:
		result.Status = Success
		result.Items = e.maskedItems(e.last.Items())
	case ctx.Err() != nil:
		result.Status = Cancelled
		result.Error = "the execution was cancelled"
		if node.IsUnsettled(err) {
			result.Error += ": " + e.errorRedactor().Text(err.Error())
		}
	default:
		result.Status = Error
		result.Error = e.errorRedactor().Text(err.Error())
		result.FailedItem = e.failedItem(err)
		result.Cause = err
	}
	return result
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
	if err := e.plan.foreseeFailure(); err != nil {
		return err
	}
	if err := e.requireCredentials(e.plan, map[*Plan]bool{}); err != nil {
		return err
	}
	err := e.takeSteps(ctx)
	if err != nil && ctx.Err() == nil {
		e.runErrorWorkflow(ctx, e.last, err)
	}
	return err
}

// timeout returns how long the execution may run, or 0 for no limit, and the setting that says so.
func (e *execution) timeout() (limit time.Duration, setting string) {
	limit = e.plan.workflow.Timeout
	if e.Policy != nil && e.Policy.RunningTime > 0 && (limit <= 0 || limit > e.Policy.RunningTime) {
		return e.Policy.RunningTime, "restricted.executionSeconds"
	}
	return limit, "settings.executionTimeout"
}

func (e *execution) takeSteps(ctx context.Context) error {
	if timeout, setting := e.timeout(); timeout > 0 {
		cause := fmt.Errorf("the execution took longer than its limit of %v (%s)", timeout, setting)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout-e.Used, cause)
		defer cancel()
	}
	next := readyStep{node: e.plan.start, items: e.Input}
	for more := true; more; next, more = e.nextStep() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := e.advance(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

// advance takes one step, or several that run together, and sends their items on.
func (e *execution) advance(ctx context.Context, next readyStep) error {
	if next.together != nil {
		return e.takeWave(ctx, next.together)
	}
	if err := e.countStep(next.node); err != nil {
		return err
	}
	step, err := e.takeStep(ctx, next)
	if err != nil {
		return &stepError{next.node, err}
	}
	e.sendOutputs(next.node, step)
	return nil
}

// countStep counts a step that is about to be taken, and refuses one too many.
func (e *execution) countStep(n *planNode) error {
	e.stepCount++
	if e.stepCount > maxSteps {
		return fmt.Errorf("node %q: the execution has reached its limit of %d steps; is there a loop with no way out?", n.Name, maxSteps)
	}
	e.tree.stepCount++
	if e.tree.stepCount > maxTotalSteps {
		return errTooManySteps
	}
	if err := e.memory.Take(stepBytes); err != nil {
		return &stepError{n, err}
	}
	return nil
}

// notePause reports whether the segment is pausing, now that a step has returned err. A pause ends
// the context, so that the steps which run the workflow as a sub-workflow do not take it for a
// failure that they may go on after.
func (t *executionTree) notePause(err error) bool {
	if pause, ok := errors.AsType[*node.Pause](err); ok && t.pause == nil {
		t.pause = pause
		t.stop(pause)
	}
	return t.pause != nil
}

// stepError is the failure of a node.
type stepError struct {
	node *planNode
	err  error
}

func (e *stepError) Error() string { return e.node.DescribeFailure(e.err.Error()) }
func (e *stepError) Unwrap() error { return e.err }

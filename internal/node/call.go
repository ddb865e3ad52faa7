package node

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// maxWarnings is how many different warnings one step gives.
const maxWarnings = 20

// Call is one step: a node, run on its input. The engine builds it.
type Call struct {
	Node    *workflow.Node
	Binding *Binding
	// Execution and Workflow are the outermost ones, for a step of a sub-workflow too.
	Execution string
	Workflow  *workflow.Workflow
	// Attempt counts from 1 how often the step has been started. See [Checkpoint].
	Attempt int
	// HasSideEffects means that the step reaches outside, so that a finished item must not be repeated.
	HasSideEffects bool
	// HandlesErrors means that the node has an error output, and that a wire leads from it.
	HandlesErrors bool
	// Input holds the items of all the node's inputs, one input after the other.
	// It is what the indexes in [value.Item.From] count.
	Input []value.Item
	// Inputs holds the same items, for each input.
	Inputs [][]value.Item

	// Run counts the node's earlier steps, and State is what they have left for
	// this one. Scripts see it as the node's context.
	Run   int
	State *value.Object
	// Recall returns the input of an earlier run, and the index by which
	// [value.Item.From] names the first of those items in this one.
	Recall func(run int) (input []value.Item, first int)
	// RunWorkflow runs another workflow on input, and returns what its last node
	// gave. The origins of those items are indexes into input. Each
	// item of input must have its own origin set.
	RunWorkflow func(ctx context.Context, ref WorkflowRef, input []value.Item) (Outputs, error)
	// Zone is the workflow's time zone.
	Zone *time.Location

	Evaluator  *expr.Evaluator
	Scope      expr.Scope
	Inspector  Inspector
	Checkpoint Checkpoint

	// Redactor masks the execution's secrets, and those that the step has been given. The engine
	// applies it to all that it shows or stores. A node needs it only for the files that it writes
	// for people, and before it shortens a text for a message, since half a secret is not found.
	Redactor *secret.Redactor
	// MaskedScope is Scope with the secrets in its data masked. See [Permissions.Outbound]. It is
	// nil if there is no secret to mask.
	MaskedScope expr.Scope
	// GatewayCredential is Scope.Credential for a key that stays outside the step, in the gateway.
	// The step does not count as having been given it.
	GatewayCredential func(typ string) (*value.Object, error)

	// Dir is where the step may keep files. It is not created beforehand.
	Dir string
	// ExecutionDir is the folder that it has in common with every step of the execution,
	// those of sub-workflows included.
	ExecutionDir string
	// Blobs holds the content of binary data.
	Blobs blob.Store
	// Shared is the same for every step of the execution.
	Shared *Shared
	// Report takes events, from any goroutine.
	Report func(Event)

	mu     sync.Mutex
	warned map[string]bool

	findMasking  sync.Once
	foundMasking masking
}

// Event is something that happened, for whoever is watching.
type Event struct {
	Kind EventKind
	Node string
	Item int // the index of the input item, for Activity
	Text string

	Tokens     int64         // used so far by the item, for Activity
	Items      int           // received or given, for Started and Finished
	Duration   time.Duration // for Finished and Failed
	Part, Call string        // for Transcript, as in [transcript.Part]
}

// Tell reports a part of the conversation that an agent has about an item.
func (c *Call) Tell(item int, part transcript.Part) {
	c.Report(Event{Kind: Transcript, Item: item, Part: part.Kind, Call: part.Call, Text: part.Text})
}

// EventKind says what an event is about.
type EventKind int

// The kinds of event.
const (
	Started EventKind = iota
	Finished
	Failed
	Activity // what the step is doing now
	Log      // a line that a script printed
	Warning
	Paused     // in place of Finished or Failed
	Transcript // a part of an agent's conversation
)

func (k EventKind) String() string {
	return [...]string{"started", "finished", "failed", "activity", "log", "warning", "paused", "transcript"}[k]
}

// Args returns the parameters for the input item with the given index. It must
// not be called concurrently.
func (c *Call) Args(ctx context.Context, index int) (Args, error) {
	return c.Binding.resolve(ctx, c, index)
}

// Warn reports something that does not fail the step, once.
func (c *Call) Warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.warned == nil {
		c.warned = map[string]bool{}
	}
	if !c.warned[text] && len(c.warned) < maxWarnings {
		c.warned[text] = true
		c.Report(Event{Kind: Warning, Text: text})
	}
}

// ContinuesAfter reports whether a failure becomes an item, rather than the end of the
// execution. A pause never does, and a guard's refusal only if an error output will handle it.
func (c *Call) ContinuesAfter(ctx context.Context, err error) bool {
	if c.Node.OnError == workflow.Stop || ctx.Err() != nil || IsPause(err) {
		return false
	}
	return c.HandlesErrors || !guard.IsRefusal(err)
}

// Each calls f for every input item. If f fails and the node continues, failed is
// told instead.
func (c *Call) Each(ctx context.Context, f func(index int, args Args) error, failed func(index int, err error)) error {
	for i := range c.Input {
		args, err := c.Args(ctx, i)
		if err == nil {
			err = f(i, args)
		}
		if err == nil {
			continue
		}
		if !c.ContinuesAfter(ctx, err) {
			return c.itemError(i, err)
		}
		// A node that only computes may drop a failed item, as a filter does. So it fails as a
		// whole, and the engine sends its items to the error output.
		if guard.IsRefusal(err) && !c.HasSideEffects {
			return c.itemError(i, err)
		}
		failed(i, err)
	}
	return nil
}

// Map is Each for a node with one output, which turns each item into some. It sets
// their origin.
func (c *Call) Map(ctx context.Context, f func(index int, args Args) ([]value.Item, error)) (Outputs, error) {
	items := make([]value.Item, 0, len(c.Input))
	err := c.Each(ctx, func(i int, args Args) error {
		made, err := c.once(ctx, i, len(c.Input), func() ([]value.Item, error) { return f(i, args) })
		items = appendMade(items, made, i)
		return err
	}, func(i int, err error) { items = append(items, ErrorItem(i, err)) })
	return Outputs{items}, err
}

// once does the work for one of count items, unless an earlier attempt has. The result of
// an only item is left to the step's own record.
func (c *Call) once(ctx context.Context, index, count int, work func() ([]value.Item, error)) ([]value.Item, error) {
	if !c.HasSideEffects {
		return work()
	} else if items, done := c.Checkpoint.Done(index); done {
		return items, nil
	} else if err := c.Checkpoint.Proceed(); err != nil {
		return nil, err
	}
	items, err := work()
	if err != nil && c.ContinuesAfter(ctx, err) { // it is finished, and may be paid for
		items, err = []value.Item{ErrorItem(index, err)}, nil
	}
	if err == nil && count > 1 && ctx.Err() == nil { // a command that was killed has a result too
		err = c.Checkpoint.Finish(context.WithoutCancel(ctx), index, items)
	}
	return items, err
}

// appendMade adds what was made of the input item with an index.
func appendMade(items, made []value.Item, index int) []value.Item {
	for _, item := range made {
		item.From = []int{index}
		items = append(items, item)
	}
	return items
}

func (c *Call) itemError(index int, err error) error {
	if len(c.Input) == 1 {
		return err
	}
	return fmt.Errorf("item %d: %w", index, err)
}

// Indexes returns count indexes from first on, as the origin of an item that was
// made from all those items.
func Indexes(first, count int) []int {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = first + i
	}
	return indexes
}

// PassOn is the Run of a node that gives its input unchanged.
func PassOn(_ context.Context, call *Call) (Outputs, error) {
	return Outputs{Passed(call.Input, 0)}, nil
}

// Passed returns a stretch of the input, from the index first on, as output items.
func Passed(input []value.Item, first int) []value.Item {
	items := make([]value.Item, len(input))
	for i, item := range input {
		items[i] = item.Passed(first + i)
	}
	return items
}

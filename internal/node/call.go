package node

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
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
	// Execution is the execution's id. In a sub-workflow, it and Workflow are still the outermost ones.
	Execution string
	Workflow  *workflow.Workflow
	// Night is nil unless the execution does a task of a night.
	Night *Night
	// Queued is set if the execution comes from a server's queue, so its input may be another person's.
	Queued bool
	// Attempt counts from 1 how often the step has been started. See [Checkpoint].
	Attempt int
	// HasSideEffects means that the step reaches outside, so a finished item must not be repeated.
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
	Tracer     Tracer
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
	// Credentials holds all that the execution may use, for a node that chooses one by a server's address.
	// The node must give the secret that it takes to its Redactor.
	Credentials credential.Set
	// Restricted means that the workflow's author is not trusted with the logins of this machine's user.
	Restricted bool

	// Dir is where the step may keep files. It is not created beforehand.
	Dir string
	// ExecutionDir is the folder that it has in common with every step of the execution,
	// those of sub-workflows included.
	ExecutionDir string
	// Blobs holds the content of binary data.
	Blobs blob.Store
	// Shared is the same for every step of the execution.
	Shared *Shared
	// Memory counts what the step holds while it runs. [Call.Args], [Call.Map] and [Call.Work] count by
	// themselves. A node that otherwise makes much more than it was given calls [Call.Hold] as it goes.
	Memory *memory.Account
	// Report takes events, from any goroutine.
	Report func(Event)

	// WhileOthersRun, if it is set, calls work while the steps that are parallel to this one go on.
	WhileOthersRun func(work func())

	// argsMemory is the part of Memory that the results of expressions take.
	argsMemory *memory.Account

	mu     sync.Mutex
	warned map[string]bool
}

// Args returns the parameters for the input item with the given index. It must
// not be called concurrently.
func (c *Call) Args(ctx context.Context, index int) (Args, error) {
	return c.Binding.resolve(ctx, c, index)
}

// Hold counts an item that the step has made, and fails if the execution has no room for it.
func (c *Call) Hold(item value.Item) error { return c.Memory.Take(item.Size(c.Memory.Limit())) }

// holdParts counts what the expressions of a parameter have given, before that is joined into one text.
func (c *Call) holdParts(parts expr.Parts) error {
	if c.argsMemory == nil {
		c.argsMemory = c.Memory.Part()
	}
	for _, part := range parts {
		size := value.Size(part.Value, c.Memory.Limit())
		if text, isText := part.Value.(string); isText {
			size = value.ParsedSize(text) // Many parameters take JSON as text.
		}
		if err := c.argsMemory.Take(size); err != nil {
			return err
		}
	}
	return nil
}

// Warn reports something that does not fail the step. The same text is reported only once.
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

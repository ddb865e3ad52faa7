package expr

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// Default stands for an output or run that a script did not name.
const Default = -1

// Scope is what the scripts of one step can see. They get data in no other way.
type Scope interface {
	// Input returns the step's input items.
	Input() []value.Item
	// Items returns what another node gave on one output of one run.
	Items(node string, output, run int) ([]value.Item, error)
	// Ancestor returns the item of another node that an input item descends from.
	Ancestor(node string, index int) (value.Item, error)
	// Variable returns the value that one of the short form's variables has for an input item.
	Variable(name string, index int) any
	// Runs returns how often a node has run.
	Runs(node string) (int, error)
	// Parameters returns a node's parameters, with their expressions as text.
	Parameters(node string) (*value.Object, error)
	// Context returns what a node keeps between its steps, such as a loop's position.
	Context(node string) (*value.Object, error)
	// Facts returns the variables that describe the step, such as $workflow, by name. It also has
	// "node", which is the name of the step's node, and "timezone".
	Facts() *value.Object

	// Credential returns the fields of the step's credential of a type.
	Credential(typ string) (*value.Object, error)
	// Env returns a variable of the environment, or nil if it is not set. It fails
	// for one that the operator has not allowed.
	Env(name string) (any, error)
	// Vars returns the operator's $vars.
	Vars() (*value.Object, error)
	// ResumeURL returns the address at which a request ends the execution's wait for one.
	ResumeURL(ctx context.Context) (string, error)

	// State returns what is stored in one place, or nil if nothing is.
	State(ctx context.Context, place Place) (*value.Object, error)
	// UpdateState replaces what is stored by the result of update. No other execution can change
	// it meanwhile. If update fails, nothing changes.
	UpdateState(ctx context.Context, place Place, update func(old *value.Object) (*value.Object, error)) error
	// UpdateSeenHistory is UpdateState for the history of removeDuplicates, whose member "keys" lists
	// hashes. update may add any of the given ones. It need not be shown the stored ones that are not among
	// those, which stay unless its result has no such member.
	UpdateSeenHistory(ctx context.Context, place Place, hashes []string, update func(old *value.Object) (*value.Object, error)) error
	// SaveState stores the keys that differ between a large state, as State gave it, and what a script has made of it.
	SaveState(ctx context.Context, place Place, before, after *value.Object) error

	// Blobs returns the content of the items' binary data.
	Blobs() blob.Store
	// Log takes a line that a script printed.
	Log(line string)
}

// Place is where a step can leave something for later ones, other than in its items.
type Place string

// The places. All but CustomData outlast the execution. Scripts cannot use the last two.
const (
	WorkflowData Place = "global"    // $getWorkflowStaticData("global")
	NodeData     Place = "node"      // $getWorkflowStaticData("node")
	CustomData   Place = "execution" // $execution.customData
	WorkflowSeen Place = "seen"      // what the removeDuplicates nodes have seen together
	NodeSeen     Place = "seen-node" // what one removeDuplicates node has seen
)

// Package workflow reads workflow documents: n8n's export format, in JSON or
// YAML, and the shorter forms of it that people write by hand. It checks a
// document's structure and knows nothing of node types.
package workflow

import (
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Workflow is a graph of nodes.
type Workflow struct {
	ID, Name string
	Nodes    []*Node

	// Listed is set when the document has no connections. Its nodes then run one after another,
	// in the order that they are listed.
	Listed bool

	// DepthFirst is n8n's execution order "v1", which finishes one branch
	// before the next. Otherwise nodes run level by level.
	DepthFirst bool

	// InListedOrder is the execution order [ListedOrder]. DepthFirst is set along with it.
	InListedOrder bool

	// Timeout bounds a whole execution. Zero means no bound.
	Timeout time.Duration

	// Budget bounds what the agents of an execution spend, those of sub-workflows included.
	Budget budget.Limit

	// Concurrency limits how many of its executions a server runs at a time.
	Concurrency Concurrency

	// Zone is the time zone of the workflow's schedules and dates.
	Zone *time.Location

	// ErrorWorkflow is the id of the workflow to run when this one fails.
	ErrorWorkflow string

	// StaticData is the static data that the workflow starts with, until it has stored its own.
	StaticData *value.Object

	// pins is the document's pinData, which only [Workflow.Pins] reads.
	pins        any
	hasSettings bool
}

// ListedOrder is the execution order of a graph that was compiled from the short form. The next node
// to run is always the first in the document that items are waiting for.
const ListedOrder = "listed"

// Concurrency is a limit on executions that run at the same time.
type Concurrency struct {
	// Limit is 0 for no limit. With a Key, it applies to each value of the key separately.
	Limit int
	// Key is a template, evaluated on the trigger's item.
	Key string
}

// Under returns the workflow as it runs as a sub-workflow of caller. If it has no settings of its
// own, it takes the caller's execution order and time zone.
func (w *Workflow) Under(caller *Workflow) *Workflow {
	sub := *w
	if !w.hasSettings {
		sub.DepthFirst = caller.DepthFirst
		sub.Zone = caller.Zone
	}
	return &sub
}

// Node is one node of a workflow, as the document gives it.
type Node struct {
	Name, Type string
	// FromN8n marks a node that is held to n8n's rules. What n8n ignores in it, or fails only on
	// reaching the node, gives a warning and not an error.
	FromN8n bool
	// IsMissing marks a node that the document lacks, but that a node from n8n has a wire to.
	IsMissing bool
	// Version is the version of the type, or 0 for the newest.
	Version float64
	// X and Y are the node's position in n8n's editor.
	X, Y       float64
	Parameters *value.Object
	// Credentials maps a type of credential to the name of the one to use.
	Credentials map[string]string
	// CredentialIsOptional is set for a node that some runs never reach, and that names no
	// credential. The workflow can then start without the one that the node needs.
	CredentialIsOptional bool
	// defaultCredentials is the workflow's settings.credentials.
	defaultCredentials map[string]string

	// Expressions, unless it is nil, lists the only fields that are evaluated, as in
	// "parameters.args[0]". All other text is data, whatever it looks like.
	Expressions []string

	// ID and WebhookID are given by n8n's editor, and may be empty.
	ID, WebhookID string

	// Source is nil unless the node was compiled from the short form.
	Source *Source

	// Wires lists where each output leads.
	Wires [][]Wire
	// Serves lists the nodes that have this one as their model, tool or memory.
	Serves []*Node

	Disabled         bool
	ExecuteOnce      bool
	AlwaysOutputData bool
	OnError          OnError
	// Tries is how often the node is tried in all. It is 1 unless retryOnFail is set.
	Tries        int
	BetweenTries time.Duration
	// RunsOn lists the labels that a worker must have to run the node.
	RunsOn []string
}

// Wire leads to one input of a node.
type Wire struct {
	To    *Node
	Input int
}

// OnError says what a node's failure does to the execution.
type OnError string

// The values of a node's onError setting.
const (
	Stop                OnError = "stopWorkflow"
	ContinueRegular     OnError = "continueRegularOutput"
	ContinueErrorOutput OnError = "continueErrorOutput"
)

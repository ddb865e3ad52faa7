// Package workflow reads workflow documents: n8n's export format, in JSON or
// YAML, and the shorter forms of it that people write by hand. It checks a
// document's structure and knows nothing of node types.
package workflow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Workflow is a graph of nodes.
type Workflow struct {
	ID, Name string
	Nodes    []*Node

	// Listed is set when the document has no connections, and so means its
	// nodes to run in the order given.
	Listed bool

	// DepthFirst is n8n's execution order "v1", which finishes one branch
	// before the next. Otherwise nodes run level by level.
	DepthFirst bool

	// Timeout bounds a whole execution. Zero means no bound.
	Timeout time.Duration

	// Budget bounds what the agents of an execution spend, those of sub-workflows included.
	Budget budget.Limit

	// Concurrency limits how many of its executions a server runs at a time.
	Concurrency Concurrency

	// Zone is where the workflow's clocks are.
	Zone *time.Location

	// ErrorWorkflow is the id of the workflow to run when this one fails.
	ErrorWorkflow string

	// StaticData is what the workflow remembers until it has stored something else.
	StaticData *value.Object

	pins        any // pinData, which is read only on request
	hasSettings bool
}

// Concurrency is a limit on executions that run at the same time.
type Concurrency struct {
	// Limit is 0 for none. With a Key, it holds for each value of that.
	Limit int
	// Key is a template, evaluated on the trigger's item.
	Key string
}

// Under returns the workflow as it runs inside another, whose order and time zone
// it takes if it has no settings.
func (w *Workflow) Under(caller *Workflow) *Workflow {
	under := *w
	if !w.hasSettings {
		under.DepthFirst, under.Zone = caller.DepthFirst, caller.Zone
	}
	return &under
}

// Node is one node of a workflow, as the document gives it.
type Node struct {
	Name, Type  string
	Version     float64 // 0 means the newest
	X, Y        float64
	Parameters  *value.Object
	Credentials map[string]string // credential type to name

	// Expressions, unless it is nil, lists the only fields that are evaluated, as in
	// "parameters.args[0]". All other text is data, whatever it looks like.
	Expressions []string

	// ID and WebhookID are given by n8n's editor, and may be empty.
	ID, WebhookID string

	// Wires lists where each output leads.
	Wires [][]Wire
	// Serves lists the nodes that have this one as their model, tool or memory.
	Serves []*Node

	Disabled         bool
	ExecuteOnce      bool
	AlwaysOutputData bool
	OnError          OnError
	Tries            int // 1 unless retryOnFail is set
	BetweenTries     time.Duration
	// RunsOn lists labels that the worker which runs it must have.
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

// Problem is one thing that is wrong with a workflow.
type Problem struct {
	Node, Field string // either may be empty
	Message     string
	Warning     bool // the workflow can run all the same
}

func (p Problem) String() string {
	var parts []string
	if p.Node != "" {
		parts = append(parts, fmt.Sprintf("node %q", p.Node))
	}
	if p.Field != "" {
		parts = append(parts, p.Field)
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// Problems collects everything that is wrong, so that it is reported together.
type Problems []Problem

// Errorf adds a problem that keeps the workflow from running.
func (ps *Problems) Errorf(node, field, format string, args ...any) {
	*ps = append(*ps, Problem{Node: node, Field: field, Message: fmt.Sprintf(format, args...)})
}

// Warnf adds a problem that does not.
func (ps *Problems) Warnf(node, field, format string, args ...any) {
	*ps = append(*ps, Problem{Node: node, Field: field, Message: fmt.Sprintf(format, args...), Warning: true})
}

// Fatal reports whether any problem keeps the workflow from running.
func (ps *Problems) Fatal() bool {
	return slices.ContainsFunc(*ps, func(p Problem) bool { return !p.Warning })
}

// Package node is the contract between the engine and the node types.
//
// A [Type] describes a kind of node once. Checking a workflow, converting parameters, the command
// `nightherd nodes` and the node reference all come from that description. When a workflow is
// loaded, [Bind] checks each node's parameters against its type. When the engine runs a node, it
// hands the type's Run function a [Call], which has the input items and evaluates the parameters
// for each of them.
package node

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/schedule"
)

// Type is a kind of node.
type Type struct {
	// Name is the full name, as in "n8n-nodes-base.set".
	Name string
	// Summary is one sentence, and Doc is further Markdown.
	Summary  string
	Doc      string
	Versions []float64
	// AnyScope marks a community package that has been published under several of npm's scopes.
	// A workflow names it in full, with any scope in front.
	AnyScope bool
	// Forks lists further names that such a package's node has been published under.
	Forks []string
	Role  Role
	// Occasion is what a Trigger waits for.
	Occasion Occasion

	Params []Param
	// Credentials lists the types of credential that a node may name.
	Credentials []string
	// Outputs has the names of the outputs. Nil means that there is one.
	Outputs []string
	// Fields documents the items that the node gives.
	Fields []Field

	// N8n says how n8n's node of the same name goes beyond this type.
	N8n Original
	// Form is set for a type that our package for n8n offers.
	Form *Form
	// Evaluated is set when n8n has already evaluated the expressions. Given an expression as it is
	// written, it returns what that gave for an input item.
	Evaluated func(index int, expression string) (expr.Parts, error)

	// Ports is for a type that has several inputs, or whose outputs depend on its version or
	// parameters. It is given [Binding.Constants].
	Ports func(version float64, args Args) Ports

	// Operations is for a type that can do several things, each with parameters of its own.
	Operations []Operation
	// OperationsPage is the page of the docs that describes the operations, if there are too many
	// for the node reference.
	OperationsPage string
	// NeedsCredential means that a node which names no credential uses the only stored one of the
	// first type in Credentials.
	NeedsCredential bool
	// ServingCredentials means that the credentials only serve to check incoming requests, so
	// running the workflow needs none of them.
	ServingCredentials bool

	// Effects marks a type whose work reaches outside and may cost money. Its parameters may hold
	// {{ $json.x }} with no leading "=", an expression that throws fails the step, and a retry
	// repeats only the items that failed. Its Run must go through [Call.Work] or [Call.WorkItems].
	Effects bool
	// N8nExpressions keeps n8n's rules for expressions in a type with Effects: an expression needs
	// a leading "=", and one that throws gives no value.
	N8nExpressions bool

	// Concurrent means that its tasks use neither the Call's Scope nor its Evaluator, so that parallel
	// steps may run meanwhile.
	Concurrent bool
	// Joins means that an item of the type continues all the items that it was made from, so the short
	// form's variables are looked for behind each of them. Otherwise it continues only the first.
	Joins bool

	// Requires lists the labels that a worker needs to run the type, such as the agent "claude".
	Requires []string
	// Repeatable reports whether a step may simply be run again after a crash, because it costs no money
	// and doing it twice does no more than doing it once. It is given the parameters as [Binding.Sketch]
	// has them. Nil means that it may not.
	Repeatable func(args Args) bool
	// NeverRepeats keeps retryOnFail from repeating a step whose outcome a crash has left unknown.
	NeverRepeats bool
	// CallsBegin marks a type that calls [Checkpoint.Begin] itself, before its first side effect.
	// It can then get ready while its start is being stored.
	CallsBegin bool

	// Flow says what the type's items are made of, and Permissions what it may touch. Before a run,
	// Permissions is given the parameters as [Binding.Sketch] has them.
	Flow        Flow
	Permissions func(args Args) Permissions

	// Check refuses parameters that do not go together. It is given [Binding.Constants].
	Check func(args Args, refuse func(field, message string))
	// Lint warns of parameters that are valid but probably not meant. It is given the same.
	Lint func(args Args, warn func(field, message string))

	// Calls returns the sub-workflow that a node will run. It is given [Binding.Constants].
	Calls func(args Args) WorkflowRef

	// Inputs is for a trigger that takes only certain inputs. It is given [Binding.Constants].
	Inputs func(args Args) []Param

	// Listen and Timetable tell a server when a trigger starts an execution. They are given
	// [Binding.Constants].
	Listen    func(workflowID string, n *workflow.Node, args Args) (*Endpoint, error)
	Timetable func(args Args) (schedule.Timetable, error)

	// Run does the work of one step.
	Run func(ctx context.Context, call *Call) (Outputs, error)
}

// Recheck applies a [Type.Check] to parameters whose expressions have been evaluated. It returns
// the first refusal.
func Recheck(check func(Args, func(field, message string)), args Args) (err error) {
	check(args, func(field, message string) {
		if err == nil {
			err = fmt.Errorf("parameters.%s: %s", field, message)
		}
	})
	return err
}

// AlwaysRepeatable is the [Type.Repeatable] of a type whose parameters make no difference to that.
func AlwaysRepeatable(Args) bool { return true }

// Role is a type's place in a workflow.
type Role int

// The roles.
const (
	Step    Role = iota
	Trigger      // where an execution starts
	Note         // never runs
)

// Ports is the number of a node's inputs and of its regular outputs.
type Ports struct {
	Inputs, Outputs int
	// NeedsBoth keeps the node from running without its first two inputs, where
	// it would otherwise run with those that have arrived.
	NeedsBoth bool
}

// WorkflowRef names another workflow, in one of three ways.
type WorkflowRef struct {
	ID, Path string
	Document any // the workflow itself, decoded
}

// ReturnsAllRuns is a key of [Call.State]. A sub-workflow's trigger sets it to true if the
// sub-workflow is to return the items of every run of its last node, and not only of the last run.
const ReturnsAllRuns = "returnsAllRuns"

// Field documents one field of a node's items.
type Field struct{ Name, Type, Doc string }

// Outputs holds the items of each output of a node. Nil means that the node had
// nothing to do, and that the step does not count as one of its runs.
type Outputs [][]value.Item

// ShortName returns the name without its package, as in "set".
func (t *Type) ShortName() string {
	if t.AnyScope {
		return t.Name
	}
	return t.Name[strings.LastIndexByte(t.Name, '.')+1:]
}

func (t *Type) strictExpressions() bool { return t.Effects && !t.N8nExpressions }

// Version returns the version that a node means: the newest, if it names none.
func (t *Type) Version(named float64) float64 {
	if named == 0 && len(t.Versions) > 0 {
		return slices.Max(t.Versions)
	}
	return named
}

// OutputCount returns the number of regular outputs, unless the type has Ports.
func (t *Type) OutputCount() int { return max(1, len(t.Outputs)) }

// Types is a set of node types.
type Types []*Type

// Find returns the type with the given full or short name, or nil.
func (ts Types) Find(name string) *Type {
	for _, t := range ts {
		if t.isNamed(name) {
			return t
		}
	}
	return nil
}

func (t *Type) isNamed(name string) bool {
	if name == t.Name || name == t.ShortName() {
		return true
	}
	unscoped := name[strings.LastIndexByte(name, '/')+1:]
	if t.AnyScope && (unscoped == t.Name || slices.Contains(t.Forks, unscoped)) {
		return true
	}
	return t.Form != nil && name == Package+"."+t.ShortName()
}

// ShortNames lists the short name of each type.
func (ts Types) ShortNames() []string {
	names := make([]string, len(ts))
	for i, t := range ts {
		names[i] = t.ShortName()
	}
	return names
}

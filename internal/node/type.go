// Package node is the contract between the engine and the node types.
//
// A type describes itself once. Checking a workflow, converting parameters,
// `nightherd nodes` and the node reference all come from that description.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/schedule"
)

// Type is a kind of node.
type Type struct {
	Name     string // in full, as in "n8n-nodes-base.set"
	Summary  string // one sentence
	Doc      string // Markdown
	Versions []float64
	// AnyScope marks a community package that has been published under several of npm's
	// scopes. It goes only by its whole name.
	AnyScope bool
	Role     Role
	Occasion Occasion // that a Trigger waits for

	Params      []Param
	Credentials []string // the types that a node may name
	Outputs     []string // their names; nil means one
	Fields      []Field  // of the items that it gives

	// Form is set for a type that [Package] offers.
	Form *Form
	// Evaluated is set where another engine has evaluated the expressions. It returns what
	// one of them, as it is written, gave for an input item.
	Evaluated func(index int, expression string) (expr.Parts, error)

	// Ports is for a type that has several inputs, or whose outputs depend on its
	// version or parameters. It is given those that hold no expression.
	Ports func(version float64, args Args) Ports

	// Operations, if there are any, each have parameters of their own.
	Operations []Operation
	// OperationsPage is the page of the docs that describes them, where they are
	// too many for the node reference.
	OperationsPage string
	// NeedsCredential means that a node which names none uses the only stored one
	// of the first type in Credentials.
	NeedsCredential bool
	// ServingCredentials means that its credentials matter only to a server that
	// takes requests, so that a run needs none of them.
	ServingCredentials bool

	// Effects marks a type whose work reaches outside and may cost money. Its
	// parameters may hold {{ $json.x }} with no leading "=", an expression that
	// throws fails the step, and a retry repeats only the items that failed. Its
	// Run must go through [Call.Work] or [Call.WorkItems].
	Effects bool
	// N8nExpressions gives a type with effects the expressions of n8n all the
	// same: only after a leading "=", and with no value where one throws.
	N8nExpressions bool

	// Requires lists the labels of a worker that can run it, such as the agent "claude".
	Requires []string
	// NeverRepeats keeps retryOnFail from repeating a step that a crash has left in doubt.
	NeverRepeats bool
	// CallsBegin marks a type that calls [Checkpoint.Begin] before it does anything that counts.
	// It can then get ready while its start is being stored.
	CallsBegin bool

	// Flow and Permissions say what the type does with data, and what it may touch. Before a
	// run, Permissions is given the parameters as [Binding.Sketch] has them.
	Flow        Flow
	Permissions func(args Args) Permissions

	// Check refuses parameters that do not go together. It is given those that
	// hold no expression.
	Check func(args Args, refuse func(field, message string))
	// Lint warns of parameters that are valid but probably not meant. It is
	// given those that hold no expression.
	Lint func(args Args, warn func(field, message string))

	// Calls returns the workflow that a node will run. What an expression gives is
	// [Unknown] in it.
	Calls func(args Args) WorkflowRef

	// Listen and Timetable tell a server when a trigger starts an execution. What an
	// expression gives is [Unknown] in their parameters.
	Listen    func(workflowID string, n *workflow.Node, args Args) (*Endpoint, error)
	Timetable func(args Args) (schedule.Timetable, error)

	Run func(ctx context.Context, call *Call) (Outputs, error)
}

// Recheck applies a [Type.Check] to parameters whose expressions have been evaluated.
func Recheck(check func(Args, func(field, message string)), args Args) (err error) {
	check(args, func(field, message string) { err = cmp.Or(err, fmt.Errorf("parameters.%s: %s", field, message)) })
	return err
}

// Role is a type's place in a workflow.
type Role int

// The roles.
const (
	Step    Role = iota
	Trigger      // where an execution starts
	Note         // never runs
)

// Occasion is what makes a trigger start an execution.
type Occasion int

// The occasions. Of several triggers, a run by hand prefers the earlier kind.
const (
	ByHand    Occasion = iota
	OnRequest          // its input is a request, with the payload as "body"
	OnSchedule
	OnCall    // from another workflow
	OnFailure // of an execution
)

// Ports is the number of a node's inputs and of its regular outputs.
type Ports struct {
	Inputs, Outputs int
	// NeedsBoth keeps the node from running without its first two inputs, where
	// it would otherwise make do with those that have come.
	NeedsBoth bool
}

// WorkflowRef names another workflow, in one of three ways.
type WorkflowRef struct {
	ID, Path string
	Document any // the workflow itself, decoded
}

// ReturnsAllRuns is the key of [Call.State] with which the trigger of a
// sub-workflow has it answer with every run of its last node, and not only the last.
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
		if t.Name == name || t.ShortName() == name || t.AnyScope && strings.HasSuffix(name, "/"+t.Name) || t.Form != nil && name == Package+"."+t.ShortName() {
			return t
		}
	}
	return nil
}

// ShortNames lists the short name of each type.
func (ts Types) ShortNames() []string {
	names := make([]string, len(ts))
	for i, t := range ts {
		names[i] = t.ShortName()
	}
	return names
}

// Failure is an error that says more than its text.
type Failure struct {
	Err error
	// Permanent means that trying again cannot help.
	Permanent bool
	// Unsettled means that the work may still be going on, somewhere else. It is
	// not tried again, and it is reported even if the execution was cancelled.
	Unsettled bool
	// Result holds what is known all the same. It joins the error's item when
	// the workflow goes on.
	Result *value.Object
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Permanent marks err as one that trying again cannot help.
func Permanent(err error) error { return &Failure{Err: err, Permanent: true} }

// IsPermanent reports whether trying again cannot help with err.
func IsPermanent(err error) bool {
	f, ok := errors.AsType[*Failure](err)
	return ok && (f.Permanent || f.Unsettled) || IsPause(err) || guard.IsRefusal(err)
}

// IsUnsettled reports whether err is about work that may still be going on.
func IsUnsettled(err error) bool {
	f, ok := errors.AsType[*Failure](err)
	return ok && f.Unsettled
}

// ErrorItem returns the item that stands for the failure of an input item.
func ErrorItem(index int, err error) value.Item {
	json := &value.Object{}
	if f, ok := errors.AsType[*Failure](err); ok {
		json = f.Result.Clone()
	}
	json.Set("error", err.Error())
	item := value.Derive(index, json)
	item.Failed = true
	return item
}

// Package short compiles the short form of a workflow, which is a list of steps, to a graph of nodes.
//
// The graph is an ordinary workflow document. It is what an execution freezes and what the engine
// runs, so nothing after this package knows of steps, except that each node has a [workflow.Source].
// That says which line the node came from, and where its expressions find names such as steps.check.
//
// Compiling has three passes:
//
//   - step.go reads the steps into a tree, and inputs.go the inputs.
//   - blocks.go and actions.go add the nodes for each step, with the help of graph.go. agent.go and
//     change.go have the actions that lead to a proved change, and triggers.go has what starts a run.
//   - names.go checks the names that expressions read, and gives each node its variables.
package short

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Is reports whether a decoded document is in the short form. One whose key "steps" is misspelt
// counts too, so that the error is about that key.
func Is(document any) bool {
	o, _ := document.(*value.Object)
	if o.Has("nodes") || o.Has("type") {
		return false
	}
	return slices.ContainsFunc([]string{"steps", "step", "inputs", "on", "workspace"}, o.Has)
}

// Compile returns the graph for a document in the short form, and any other document as it is.
// It goes on after a problem, so that the checks of the graph can report theirs too.
func Compile(document any, types node.Types) (graph any, problems workflow.Problems) {
	if !Is(document) {
		return document, nil
	}
	c := &compiler{
		types:     types,
		top:       &step{action: groupAction, fields: document.(*value.Object), result: &workflow.Variable{}},
		ids:       map[string]*step{},
		taken:     map[string]bool{},
		nextCount: map[string]int{},
		inputs:    &value.Object{},
		inputKeys: map[string]workflow.Key{},
	}
	c.readWorkflow()
	c.addWorkflow()
	for _, n := range c.nodes {
		c.resolveNames(n)
	}
	graph = c.document()
	return graph, c.problems
}

// JoinProblems puts those of [Compile] and those of its graph in the order of the file's lines. It
// leaves out what the graph has to say of a key that is known to be wrong, or of the compiler's own wiring.
func JoinProblems(ofSteps, ofGraph workflow.Problems) workflow.Problems {
	var all workflow.Problems
	seen := map[string]bool{}
	wrongKeys := map[[2]string]bool{}
	for _, p := range ofSteps {
		if !seen[p.String()] {
			all = append(all, p)
		}
		seen[p.String()] = true
		if !p.Warning {
			wrongKeys[[2]string{p.Step, p.Field}] = true
		}
	}
	isBroken := ofSteps.Fatal()
	for _, p := range ofGraph {
		isKnown := wrongKeys[[2]string{p.Step, p.Field}]
		isAboutWiring := p.Field == "" || p.Field == "connections" || p.Field == "nodes"
		if !isKnown && (!isBroken || !isAboutWiring) {
			all = append(all, p)
		}
	}
	slices.SortStableFunc(all, func(a, b workflow.Problem) int { return cmp.Compare(a.Line, b.Line) })
	return all
}

// compiler holds what is known of one workflow.
type compiler struct {
	types    node.Types
	problems workflow.Problems

	// top stands for the whole file, as a group of steps.
	top      *step
	triggers []*step
	ids      map[string]*step
	// named lists the steps in the order in which they are written.
	named []*step
	// position counts the beginnings and ends of steps.
	position int

	// inputs has the declaration of each input, and inputKeys where in the file those are.
	inputs    *value.Object
	inputKeys map[string]workflow.Key

	// nodes are in the order in which they run.
	nodes []*graphNode
	// taken has the names of the nodes, and nextCount the number to try next after a name that is taken.
	taken     map[string]bool
	nextCount map[string]int
}

// errorf reports a problem with a key of a step, or with the whole step if the key is "".
func (c *compiler) errorf(s *step, key, format string, args ...any) {
	c.problems = append(c.problems, s.problem(key, fmt.Sprintf(format, args...)))
}

func (c *compiler) warnf(s *step, key, format string, args ...any) {
	p := s.problem(key, fmt.Sprintf(format, args...))
	p.Warning = true
	c.problems = append(c.problems, p)
}

func (c *compiler) refuseUnknownKeys(s *step, known []string) {
	for key := range s.fields.All() {
		if !slices.Contains(known, key) {
			c.errorf(s, key, "unknown key%s", suggest.Hint(key, known))
		}
	}
}

// readWorkflow is the first pass.
func (c *compiler) readWorkflow() {
	c.refuseUnknownKeys(c.top, append(names(workflowKeys()), "$schema"))
	c.readInputs()
	c.readTriggers()
	c.readChildren(c.top)
	c.nameSteps()
	for _, s := range append([]*step{c.top}, c.named...) {
		c.declareParameterInputs(s)
	}
	for _, s := range c.named {
		c.noteWatchedSteps(s)
	}
}

// document returns the graph in n8n's format.
func (c *compiler) document() *value.Object {
	document := &value.Object{}
	for _, key := range []string{"id", "name"} {
		if c.top.fields.Has(key) {
			document.Set(key, c.top.fields.Get(key))
		}
	}
	settings := read(c, c.top, "settings", value.AsObject).Clone()
	if settings.Has("executionOrder") {
		c.errorf(c.top, "settings", "steps run in the order that they are written; leave executionOrder out")
	}
	settings.Set("executionOrder", workflow.ListedOrder)
	connections := &value.Object{}
	for _, n := range c.nodes {
		connections.Set(n.name, n.connections())
	}
	document.Merge(value.NewObject("settings", settings, "nodes", value.List(c.nodes, (*graphNode).document), "connections", connections))
	return document
}

// read converts a key of a step. It returns the zero value if the key is absent or wrong.
func read[T any](c *compiler, s *step, key string, convert func(any) (T, error)) (zero T) {
	raw := s.fields.Get(key)
	if raw == nil {
		return zero
	}
	v, err := convert(raw)
	if err != nil {
		c.errorf(s, key, "%v", err)
		return zero
	}
	return v
}

func names(params []node.Param) []string {
	list := make([]string, len(params))
	for i, p := range params {
		list[i] = p.Name
	}
	return list
}

package short

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/nodes/control"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// graphNode is a node of the graph that is being built.
type graphNode struct {
	name, typ  string
	parameters *value.Object
	// settings has the members that stand beside the parameters, such as onError.
	settings *value.Object
	source   workflow.Source
	// wires has the targets of each output.
	wires [][]any

	// step is the one that the node is for. Its expressions have the variables, and can read the
	// steps that are visible from reader.
	step      *step
	variables map[string]*workflow.Variable
	reader    reader
}

// end is an output that does not lead anywhere yet.
type end struct {
	node   *graphNode
	output int
	// isChange means that its items are the latest word on the workspace's change, such as an
	// agent's turn or a verdict. The nodes that judge and publish a change need that as their input.
	isChange bool
}

// flow is all the outputs that lead to whatever comes next.
type flow []end

func (n *graphNode) output(index int) flow { return flow{{node: n, output: index}} }

func (n *graphNode) at(index int) workflow.Output { return workflow.Output{Node: n.name, Index: index} }

// passing returns an output of a node that passes on the items of in.
func (n *graphNode) passing(index int, in flow) flow {
	return flow{{node: n, output: index, isChange: in.isChange()}}
}

func (f flow) isChange() bool {
	return !slices.ContainsFunc(f, func(e end) bool { return !e.isChange })
}

// into wires the flow to an input of a node.
func (f flow) into(to *graphNode, input int) {
	for _, e := range f {
		for len(e.node.wires) <= e.output {
			e.node.wires = append(e.node.wires, []any{})
		}
		e.node.wires[e.output] = append(e.node.wires[e.output], value.NewObject("node", to.name, "index", value.Int(input)))
	}
}

// scope is what the steps around a step mean for it. It is passed by value, so a block's changes
// hold only within that block.
type scope struct {
	variables map[string]*workflow.Variable
	// skips lists the outputs that an item takes if it does not come here.
	skips []workflow.Output
	// elements lists the outputs at which the work on one element of an enclosing list begins.
	elements []workflow.Output
	// loops lists the enclosing loops, the outermost first.
	loops []*loop
	// space is nil if the steps have no workspace.
	space *space
	// turns is every turn of an agent so far.
	turns *workflow.Variable

	// failures gathers the items that have failed. If it is nil, a failure ends the run.
	failures *flow
	// catchesErrors means that failures also takes the errors of nodes, and not only failed checks and rejections.
	catchesErrors bool
	// stops gathers the items that a stop step has ended. It is nil where there can be none.
	stops *flow

	// isParallel is set within a parallel step.
	isParallel bool
	// sharedSpace is the workspace, if any, in which other work goes on at the same time.
	sharedSpace *space
	// concurrency is that of the enclosing each step, or nil.
	concurrency any
}

func (sc scope) sharesSpace() bool { return sc.space != nil && sc.space == sc.sharedSpace }

// with returns the scope with another variable.
func (sc scope) with(name string, v *workflow.Variable) scope {
	sc.variables = maps.Clone(sc.variables)
	sc.variables[name] = v
	return sc
}

// skippedBy returns the scope of steps that do not run for the items of an output.
func (sc scope) skippedBy(output workflow.Output) scope {
	sc.skips = append(slices.Clone(sc.skips), output)
	return sc
}

// newName returns a name that no other node has.
func (c *compiler) newName(wanted string) string {
	name := wanted
	for c.taken[name] {
		c.nextCount[wanted] = max(2, c.nextCount[wanted]+1)
		name = fmt.Sprint(wanted, " ", c.nextCount[wanted])
	}
	c.taken[name] = true
	return name
}

// newNode returns a node for a step. It is not part of the graph until it is added.
func (sc scope) newNode(s *step, name, typ string) *graphNode {
	return &graphNode{
		name:       name,
		typ:        typ,
		parameters: &value.Object{},
		settings:   &value.Object{},
		source: workflow.Source{
			Step: cmp.Or(s.name, name), Line: s.line, Keys: map[string]workflow.Key{},
			Parallel: sc.isParallel, SharesWorkspace: sc.sharesSpace(),
		},
		step:      s,
		variables: sc.variables,
		reader:    reader{within: s.parent, position: s.first},
	}
}

// helper returns a node that only connects the user's steps.
func (c *compiler) helper(sc scope, s *step, name, typ string) *graphNode {
	n := sc.newNode(s, c.newName(name), typ)
	n.source.Quiet = true
	return n
}

// set gives the node a parameter, and notes which key of its step that is.
func (n *graphNode) set(parameter, key string, v any) {
	n.parameters.Set(parameter, v)
	n.source.Keys["parameters."+parameter] = n.step.key(key)
}

func (n *graphNode) setDefault(parameter string, v any) {
	if !n.parameters.Has(parameter) {
		n.parameters.Set(parameter, v)
	}
}

// use gives the node's own expressions a further variable.
func (n *graphNode) use(name string, v *workflow.Variable) {
	n.variables = scope{variables: n.variables}.with(name, v).variables
}

// add puts a node into the graph, after all that are there, and wires in to it.
func (c *compiler) add(n *graphNode, in flow) {
	c.nodes = append(c.nodes, n)
	in.into(n, 0)
}

// addInScope is [compiler.add] for a node that can fail. Its errors go where the scope wants them.
func (c *compiler) addInScope(sc scope, n *graphNode, in flow) {
	c.add(n, in)
	t := c.types.Find(n.typ)
	if t == nil {
		return
	}
	if sc.catchesErrors && !n.settings.Has("onError") {
		n.settings.Set("onError", string(workflow.ContinueErrorOutput))
		*sc.failures = append(*sc.failures, end{node: n, output: c.outputCount(n)})
	}
}

// values adds a node that gives the fields, which are names and values in turn.
func (c *compiler) values(sc scope, s *step, name string, in flow, fields ...any) *graphNode {
	n := c.helper(sc, s, name, "values")
	n.parameters.Set("values", value.NewObject(fields...))
	c.addInScope(sc, n, in)
	return n
}

// branch adds a node that sends items one of two ways. The key is the one that has the condition.
func (c *compiler) branch(sc scope, s *step, name, key, condition string, in flow) (n *graphNode, yes, no flow) {
	n = c.helper(sc, s, name, "branch")
	n.set("condition", key, braces(condition))
	c.addInScope(sc, n, in)
	return n, n.passing(control.WhenTrue, in), n.passing(control.WhenFalse, in)
}

func (n *graphNode) document() any {
	document := value.NewObject("name", n.name, "type", n.typ, "parameters", n.parameters)
	document.Merge(n.settings)
	document.Set("source", n.source.Document())
	return document
}

func (n *graphNode) connections() any {
	return value.NewObject("main", value.List(n.wires, func(targets []any) any { return targets }))
}

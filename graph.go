package nightherd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A Graph is a workflow that is written in Go. [Runner.Build] makes it ready to run.
//
// Each node receives a list of items, which are JSON objects, and gives items to those that it
// leads to. An execution starts at the node that no edge leads to, or if there is none, at the first.
type Graph struct {
	// Name is how its executions are listed, and what its static data goes by.
	Name  string
	Nodes []Node
	// Edges may form cycles. With none, each node's first output leads to the next in the list.
	Edges []Edge
	// Settings are those of a workflow file, such as "executionTimeout" or "budget".
	Settings Params
}

// A Node is a step of a [Graph]. [Agent.Node], [Command.Node] and [If] make the usual ones.
type Node struct {
	// Name is how edges, events and results refer to it. The default is its type.
	Name string
	// Type is one of [Options.Types], or a built-in type such as "httpRequest" or "approval".
	// `nightherd nodes` lists those, with their parameters.
	Type   string
	Params Params
	// Credentials are names that were given to `nightherd credentials set`.
	Credentials []string
	// Settings are what stands beside the parameters in a workflow file, such as "retryOnFail"
	// or "onError".
	Settings Params

	// wording has pairs: what a message says of the parameters, and what it should say to someone
	// who has set a field or an argument instead.
	wording []string
}

// An Edge takes the items of one node to another.
type Edge struct {
	From, To string
	// Output chooses among those of From, and Input among those of To. Both count from 0.
	Output, Input int
}

// If returns a node that sends each item to its output 0 if the condition is true, and otherwise
// to its output 1. A condition that throws is false, with a warning. One that gives neither a
// boolean nor null fails the step.
func If(name string, condition Expr) Node {
	test := Params{"leftValue": condition, "operator": Params{"type": "boolean", "operation": "true"}}
	return Node{Name: name, Type: "n8n-nodes-base.if", Params: Params{"conditions": Params{"conditions": []Params{test}}}, wording: []string{
		"parameters.conditions.conditions[0].leftValue", "the condition",
		"parameters.conditions.conditions[0]: leftValue", "the condition",
		"convert it, or set looseTypeValidation", "compare it with something",
	}}
}

// maxOutput bounds what an edge can make a document hold.
const maxOutput = 1000

// document returns the graph as a workflow file would have it, or what stands in the way.
func (g Graph) document(stored credential.Set) (*value.Object, []error) {
	errs := []error{checkText("its name", g.Name)}
	nodes, edges := []any{}, g.Edges
	if start, needed := g.start(); needed {
		nodes = append(nodes, value.NewObject("name", start.From, "type", "n8n-nodes-base.manualTrigger"))
		edges = append(slices.Clip(edges), start)
	}
	for _, n := range g.Nodes {
		o, err := n.document(stored)
		if nodes = append(nodes, o); err != nil {
			errs = append(errs, fmt.Errorf("node %q: %w", n.name(), err))
		}
	}
	settings, err := convertSettings("settings", g.Settings)
	document := value.NewObject("name", g.Name, "nodes", nodes, "settings", settings)
	if errs = append(errs, err); len(edges) > 0 {
		wires, err := connections(edges)
		document.Set("connections", wires)
		errs = append(errs, err)
	}
	return document, slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

// start returns the edge from a trigger to the first node, which is needed if that is in a cycle.
func (g Graph) start() (edge Edge, needed bool) {
	reached := map[string]bool{}
	for _, e := range g.Edges {
		reached[e.To] = true
	}
	if len(g.Nodes) == 0 || slices.ContainsFunc(g.Nodes, func(n Node) bool { return !reached[n.name()] }) {
		return edge, false
	}
	edge = Edge{From: "start", To: g.Nodes[0].name()}
	for reached[edge.From] {
		edge.From += "'"
	}
	return edge, true
}

func connections(edges []Edge) (*value.Object, error) {
	outputs := map[string][][]any{}
	for i, e := range edges {
		if e.Output < 0 || e.Output > maxOutput {
			return nil, fmt.Errorf("edge %d: node %q has no output %d", i, e.From, e.Output)
		}
		for len(outputs[e.From]) <= e.Output {
			outputs[e.From] = append(outputs[e.From], []any{})
		}
		outputs[e.From][e.Output] = append(outputs[e.From][e.Output], value.NewObject("node", e.To, "type", "main", "index", value.Int(e.Input)))
	}
	all := &value.Object{}
	for _, from := range slices.Sorted(maps.Keys(outputs)) {
		all.Set(from, value.NewObject("main", value.List(outputs[from], func(wires []any) any { return wires })))
	}
	return all, nil
}

func (n Node) name() string {
	if n.Name == "" {
		return n.Type
	}
	return n.Name
}

func (n Node) document(stored credential.Set) (*value.Object, error) {
	if err := checkText("its name", n.Name); err != nil {
		return nil, err
	}
	o, err := convertSettings("settings", n.Settings)
	if err != nil {
		return nil, err
	}
	parameters, expressions, err := convertParams("parameters", n.Params)
	if err != nil {
		return nil, err
	}
	credentials := &value.Object{}
	for _, name := range n.Credentials {
		i := slices.IndexFunc(stored, func(c credential.Credential) bool { return c.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no credential named %q that it may use; see `nightherd credentials list`", name)
		} else if credentials.Has(stored[i].Type) {
			return nil, fmt.Errorf("it has two credentials of the type %s", stored[i].Type)
		}
		credentials.Set(stored[i].Type, value.NewObject("name", name))
	}
	own := value.NewObject("name", n.name(), "type", n.Type, "parameters", parameters, "credentials", credentials, "expressions", value.Strings(expressions))
	for key := range own.All() {
		if o.Has(key) {
			return nil, fmt.Errorf("%q is no setting", key)
		}
	}
	own.Merge(o)
	return own, nil
}

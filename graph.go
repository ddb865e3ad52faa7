package nightherd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A Graph is a workflow that is written in Go. [Runner.Build] makes it ready to run.
//
// Each node receives a list of items, which are JSON objects, and gives items to those that it
// leads to. An execution starts at the node that no edge leads to, or if there is none, at the first.
type Graph struct {
	// Name is the name under which its executions are listed and its static data is kept.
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

	// replacements are pairs of old and new text, for messages about the node. They put the field or
	// the argument that the caller has set in place of the parameter that it became.
	replacements []string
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
	isTrue := Params{"leftValue": condition, "operator": Params{"type": "boolean", "operation": "true"}}
	return Node{
		Name:   name,
		Type:   "n8n-nodes-base.if",
		Params: Params{"conditions": Params{"conditions": []Params{isTrue}}},
		replacements: []string{
			"parameters.conditions.conditions[0].leftValue", "the condition",
			"parameters.conditions.conditions[0]: leftValue", "the condition",
			"convert it, or set looseTypeValidation", "compare it with something",
		},
	}
}

// maxOutput is the highest output that an edge may leave from. A document lists every output up to
// the last one that is used, so a huge number would take huge memory.
const maxOutput = 1000

func (g Graph) name() string { return cmp.Or(g.Name, "unnamed") }

// document returns the graph as a workflow file would have it, or else all its errors.
func (g Graph) document(stored credential.Set) (*value.Object, []error) {
	var errs []error
	if err := checkText("its name", g.Name); err != nil {
		errs = append(errs, err)
	}

	nodes := []any{}
	edges := g.Edges
	if g.lacksStart() {
		trigger := g.unusedTriggerName()
		nodes = append(nodes, value.NewObject("name", trigger, "type", "manualTrigger"))
		edges = slices.Concat(edges, []Edge{{From: trigger, To: g.Nodes[0].name()}})
	}
	for _, n := range g.Nodes {
		converted, err := n.document(stored)
		if err != nil {
			errs = append(errs, fmt.Errorf("node %q: %w", n.name(), err))
			continue
		}
		nodes = append(nodes, converted)
	}

	settings, err := convertSettings("settings", g.Settings)
	if err != nil {
		errs = append(errs, err)
	}
	connections, err := convertEdges(edges)
	if err != nil {
		errs = append(errs, err)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	document := value.NewObject("name", g.name(), "nodes", nodes, "settings", settings)
	// A document without connections runs its nodes in the order of the list.
	if len(edges) > 0 {
		document.Set("connections", connections)
	}
	return document, nil
}

// lacksStart reports whether an edge leads to every node. The graph then needs a trigger before its first node.
func (g Graph) lacksStart() bool {
	targets := g.edgeTargets()
	for _, n := range g.Nodes {
		if !targets[n.name()] {
			return false
		}
	}
	return len(g.Nodes) > 0
}

// unusedTriggerName returns a name for the trigger of a graph that lacks a start.
func (g Graph) unusedTriggerName() string {
	taken := g.edgeTargets() // In such a graph, those are all the nodes.
	name := "start"
	for taken[name] {
		name += "'"
	}
	return name
}

func (g Graph) edgeTargets() map[string]bool {
	targets := map[string]bool{}
	for _, edge := range g.Edges {
		targets[edge.To] = true
	}
	return targets
}

// convertEdges returns the "connections" of a workflow file, which list for each output of each
// node the inputs that it leads to.
func convertEdges(edges []Edge) (*value.Object, error) {
	outputsByNode := map[string][][]any{}
	for i, edge := range edges {
		if edge.Output < 0 || edge.Output > maxOutput {
			return nil, fmt.Errorf("edge %d: node %q has no output %d", i, edge.From, edge.Output)
		}
		outputs := outputsByNode[edge.From]
		for len(outputs) <= edge.Output {
			outputs = append(outputs, []any{})
		}
		target := value.NewObject("node", edge.To, "type", "main", "index", value.Int(edge.Input))
		outputs[edge.Output] = append(outputs[edge.Output], target)
		outputsByNode[edge.From] = outputs
	}
	connections := &value.Object{}
	for _, name := range slices.Sorted(maps.Keys(outputsByNode)) {
		outputs := value.List(outputsByNode[name], func(targets []any) any { return targets })
		connections.Set(name, value.NewObject("main", outputs))
	}
	return connections, nil
}

func (n Node) name() string { return cmp.Or(n.Name, n.Type) }

// document returns the node as a workflow file would have it.
func (n Node) document(stored credential.Set) (*value.Object, error) {
	if err := checkText("its name", n.Name); err != nil {
		return nil, err
	}
	settings, err := convertSettings("settings", n.Settings)
	if err != nil {
		return nil, err
	}
	parameters, expressions, err := convertParams("parameters", n.Params)
	if err != nil {
		return nil, err
	}
	credentials, err := convertCredentials(n.Credentials, stored)
	if err != nil {
		return nil, err
	}
	document := value.NewObject(
		"name", n.name(),
		// By its full name, a node would be held to n8n's rules, and a mistake in it would be only a warning.
		"type", strings.TrimPrefix(n.Type, "n8n-nodes-base."),
		"parameters", parameters,
		"credentials", credentials,
		"expressions", value.Strings(expressions),
	)
	// In a file the settings stand beside these keys, and they must not replace one.
	for key := range document.All() {
		if settings.Has(key) {
			return nil, fmt.Errorf("%q is no setting", key)
		}
	}
	document.Merge(settings)
	return document, nil
}

// convertCredentials returns the "credentials" of a node in a workflow file, which go by their types.
func convertCredentials(names []string, stored credential.Set) (*value.Object, error) {
	byType := &value.Object{}
	for _, name := range names {
		i := slices.IndexFunc(stored, func(c credential.Credential) bool { return c.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no credential named %q that it may use; see `nightherd credentials list`", name)
		}
		typeName := stored[i].Type
		if byType.Has(typeName) {
			return nil, fmt.Errorf("it has two credentials of the type %s", typeName)
		}
		byType.Set(typeName, value.NewObject("name", name))
	}
	return byType, nil
}

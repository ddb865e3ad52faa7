package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// nodesByName finds the nodes that connections name.
type nodesByName map[string]*Node

// parseConnections reads n8n's connections. They list, for each node, for each kind of connection
// and for each output, the nodes that it leads to:
//
//	{"First": {"main": [[{"node": "Second", "type": "main", "index": 0}]]}}
func (w *Workflow) parseConnections(connections *fields) {
	nodes := nodesByName{}
	for _, n := range w.Nodes {
		nodes[n.Name] = n
	}
	connections.fromN8n = w.isExport()
	for name := range connections.object.All() {
		source := nodes[name]
		kinds := connections.child(name)
		if source == nil || source.IsMissing {
			connections.reportIgnorable(name, "%s", nodes.describeMissing(name))
			if connections.fromN8n {
				continue
			}
		}
		kinds.fromN8n = source != nil && source.FromN8n
		w.connect(nodes, source, kinds)
	}
}

func (nodes nodesByName) describeMissing(name string) string {
	return fmt.Sprintf("there is no node named %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(nodes))))
}

// findTarget returns the node that a wire leads to, or nil after reporting that there is none. Under
// n8n's rules that must not stop a run which never takes the wire, so the node is added as a missing one.
func (w *Workflow) findTarget(nodes nodesByName, target *fields) *Node {
	name := target.text("node")
	if n := nodes[name]; n != nil {
		return n
	}
	if !target.fromN8n || len(w.Nodes) >= MaxNodes {
		target.errorf("node", "%s", nodes.describeMissing(name))
		return nil
	}
	target.problems.WarnFailing("", target.prefix+"node", nodes.describeMissing(name))
	missing := &Node{Name: name, FromN8n: true, IsMissing: true, OnError: Stop, Tries: 1}
	nodes[name] = missing
	w.Nodes = append(w.Nodes, missing)
	return missing
}

// connect reads the connections from one node. If source is nil, it only reports their problems.
func (w *Workflow) connect(nodes nodesByName, source *Node, kinds *fields) {
	var wires [][]Wire
	for output, targets := range kinds.list("main") {
		wires = append(wires, w.parseOutput(nodes, kinds, fmt.Sprintf("main[%d]", output), targets))
	}
	if source != nil {
		source.Wires = wires
		for _, kind := range kinds.unknown() {
			if strings.HasPrefix(kind, "ai_") {
				source.Serves = append(source.Serves, nodes.served(kinds.list(kind))...)
			}
		}
	}
	kinds.refuseUnknown()
}

// parseOutput reads the targets of one output, which are at the given key of kinds.
func (w *Workflow) parseOutput(nodes nodesByName, kinds *fields, key string, targets any) []Wire {
	list, ok := targets.([]any)
	if !ok && targets != nil {
		kinds.errorf(key, `expected a list of targets for each output, as in [[{"node": "Next"}]], got %s`, value.Describe(targets))
	}
	var wires []Wire
	for i, target := range list {
		o, _ := target.(*value.Object)
		f := &fields{object: o, prefix: fmt.Sprintf("%s%s[%d].", kinds.prefix, key, i), problems: kinds.problems, fromN8n: kinds.fromN8n}
		if o.Get("node") == nil {
			f.errorf("node", `expected a target such as {"node": "Next"}`)
			continue
		}
		if to := w.findTarget(nodes, f); to != nil {
			wires = append(wires, Wire{To: to, Input: int(f.number("index", "0"))})
		}
		f.choice("type", "main")
		f.ignore("index")
		f.refuseUnknown()
	}
	return wires
}

// served returns the targets of a connection that carries no items, such as that from a model to its agent.
func (nodes nodesByName) served(outputs []any) []*Node {
	var served []*Node
	for _, targets := range outputs {
		list, _ := targets.([]any)
		for _, target := range list {
			o, _ := target.(*value.Object)
			if n := nodes[value.Text(o.Get("node"))]; n != nil {
				served = append(served, n)
			}
		}
	}
	return served
}

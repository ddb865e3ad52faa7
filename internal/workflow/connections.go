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
	for name := range connections.object.All() {
		source := nodes.find(connections, name, name)
		nodes.connect(source, connections.child(name))
	}
}

// find returns the node with a name. If there is none, it reports that at the given key of f.
func (nodes nodesByName) find(f *fields, key, name string) *Node {
	n := nodes[name]
	if n == nil {
		f.errorf(key, "there is no node named %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(nodes))))
	}
	return n
}

// connect reads the connections from one node. If source is nil, it only reports their problems.
func (nodes nodesByName) connect(source *Node, kinds *fields) {
	var wires [][]Wire
	for output, targets := range kinds.list("main") {
		wires = append(wires, nodes.parseOutput(kinds, fmt.Sprintf("main[%d]", output), targets))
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
func (nodes nodesByName) parseOutput(kinds *fields, key string, targets any) []Wire {
	list, ok := targets.([]any)
	if !ok && targets != nil {
		kinds.errorf(key, `expected a list of targets for each output, as in [[{"node": "Next"}]], got %s`, value.Describe(targets))
	}
	var wires []Wire
	for i, target := range list {
		o, _ := target.(*value.Object)
		f := &fields{object: o, prefix: fmt.Sprintf("%s%s[%d].", kinds.prefix, key, i), problems: kinds.problems}
		if o.Get("node") == nil {
			f.errorf("node", `expected a target such as {"node": "Next"}`)
			continue
		}
		if to := nodes.find(f, "node", f.text("node")); to != nil {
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

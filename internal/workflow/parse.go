package workflow

import (
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// MaxNodes is the most nodes that a workflow may have.
const MaxNodes = 5000

// Parse reads a workflow from a decoded document. It goes on after a problem,
// and returns what it could read so that later checks can report theirs.
func Parse(document any, problems *Problems) *Workflow {
	w := &Workflow{Zone: time.UTC}
	root := normalize(document, problems)
	if root == nil {
		return w
	}
	f := &fields{object: root, problems: problems}
	w.ID = f.text("id")
	w.Name = f.text("name")
	w.parseNodes(f.list("nodes"), problems)
	w.Listed = root.Get("connections") == nil
	w.parseConnections(f.child("connections"))
	w.parseSettings(f.child("settings"))
	w.StaticData = f.nested("staticData")
	w.pins = root.Get("pinData")
	f.ignore("pinData")
	f.ignore(IgnoredInWorkflow...)
	f.refuseTypos("nodes", "connections", "settings")
	return w
}

// normalize turns one node, or a list of nodes, into a whole workflow document.
// It returns nil if document is none of these.
func normalize(document any, problems *Problems) *value.Object {
	switch d := document.(type) {
	case *value.Object:
		if isNode(d) {
			return value.NewObject("nodes", []any{d})
		}
		return d
	case []any:
		if len(d) == 0 || isNode(d[0]) {
			return value.NewObject("nodes", d)
		}
		if first, _ := d[0].(*value.Object); !first.Has("nodes") {
			problems.Errorf("", "", `the file is a list, but not of nodes, which have a "type"; put a list of steps under "steps:"`)
			return nil
		}
		if len(d) == 1 { // n8n's export:workflow command writes a list of workflows.
			return normalize(d[0], problems)
		}
		problems.Errorf("", "", "the file holds %d workflows; export each to its own file", len(d))
	case nil:
		problems.Errorf("", "", "the file is empty")
	default:
		problems.Errorf("", "", `expected a workflow with "nodes", or one node with a "type", got %s`, value.Describe(d))
	}
	return nil
}

// isExport reports whether the workflow has a node that is held to n8n's rules.
func (w *Workflow) isExport() bool {
	return slices.ContainsFunc(w.Nodes, func(n *Node) bool { return n.FromN8n })
}

func isNode(v any) bool {
	o, _ := v.(*value.Object)
	return o.Has("type") && !o.Has("nodes")
}

func (w *Workflow) parseNodes(list []any, problems *Problems) {
	if len(list) == 0 || len(list) > MaxNodes {
		problems.Errorf("", "nodes", "a workflow has from 1 to %d nodes; this one has %d", MaxNodes, len(list))
		return
	}
	taken := map[string]bool{}
	for i, raw := range list {
		o, ok := raw.(*value.Object)
		if !ok {
			problems.Errorf("", fmt.Sprintf("nodes[%d]", i), "expected a node, got %s", value.Describe(raw))
			continue
		}
		n := parseNode(o, defaultName(o, i, taken), problems)
		if taken[n.Name] {
			problems.Errorf(n.Name, "name", "another node has this name")
		}
		taken[n.Name] = true
		w.Nodes = append(w.Nodes, n)
	}
}

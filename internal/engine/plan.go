// Package engine runs workflows: in which order nodes run, where their items go,
// and what a failure does. It knows no node type, and nothing of storage.
package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Plan is a workflow whose nodes have been checked against their types. It can
// be run any number of times.
type Plan struct {
	workflow *workflow.Workflow
	nodes    map[string]*planned
	start    *planned
}

type planned struct {
	*workflow.Node
	typ     *node.Type
	binding *node.Binding
	wires   [][]workflow.Wire
}

// outputCount includes the error output, which comes last.
func (n *planned) outputCount() int {
	if n.OnError == workflow.ContinueErrorOutput {
		return n.typ.OutputCount() + 1
	}
	return n.typ.OutputCount()
}

// Load checks a decoded workflow document. The plan may be run only if no
// problem is fatal.
func Load(document any, types node.Types) (*Plan, workflow.Problems) {
	var problems workflow.Problems
	p := &Plan{workflow: workflow.Parse(document, &problems), nodes: map[string]*planned{}}
	var steps []*planned
	for _, n := range p.workflow.Nodes {
		pn := &planned{Node: n, typ: findType(n, types, &problems), wires: n.Wires}
		p.nodes[n.Name] = pn
		if pn.typ == nil {
			pn.typ = &node.Type{} // so that the wiring can still be checked
		} else if !n.Disabled {
			pn.binding = node.Bind(pn.typ, n, &problems)
			checkCredentials(pn, &problems)
		}
		if pn.typ.Role != node.Note {
			steps = append(steps, pn)
		}
	}
	if len(p.workflow.Nodes) == 0 {
		return p, problems
	}
	if p.workflow.Listed {
		for i := 1; i < len(steps); i++ {
			steps[i-1].wires = [][]workflow.Wire{{{To: steps[i].Node}}}
		}
	}
	p.checkWires(steps, &problems)
	if !problems.Fatal() {
		p.findStart(steps, &problems)
	}
	return p, problems
}

func findType(n *workflow.Node, types node.Types, problems *workflow.Problems) *node.Type {
	t := types.Find(n.Type)
	switch {
	case n.Type == "":
	case t == nil:
		short := n.Type[strings.LastIndexByte(n.Type, '.')+1:]
		problems.Errorf(n.Name, "type", "unknown node type %q%s", n.Type, suggest.Hint(short, types.ShortNames()))
	case n.Version != 0 && !slices.Contains(t.Versions, n.Version):
		problems.Errorf(n.Name, "typeVersion", "version %v of %s is not supported; the supported ones are %s",
			n.Version, t.ShortName(), strings.Trim(fmt.Sprint(t.Versions), "[]"))
		return nil
	}
	return t
}

func checkCredentials(n *planned, problems *workflow.Problems) {
	for _, typ := range slices.Sorted(maps.Keys(n.Credentials)) {
		if !slices.Contains(n.typ.Credentials, typ) {
			problems.Errorf(n.Name, "credentials."+typ, "%s takes no credential of this type%s", n.typ.ShortName(), suggest.Hint(typ, n.typ.Credentials))
		}
	}
}

func (p *Plan) checkWires(steps []*planned, problems *workflow.Problems) {
	for _, n := range steps {
		for output, wires := range n.wires {
			for _, wire := range wires {
				switch to := p.nodes[wire.To.Name].typ; {
				case n.typ.Name != "" && output >= n.outputCount():
					problems.Errorf(n.Name, "connections", `it has no output %d (they count from 0, and "onError": "continueErrorOutput" adds one)`, output)
				case to.Role != node.Step:
					problems.Errorf(wire.To.Name, "connections", "it takes no input, so it cannot follow %q", n.Name)
				case to.Name != "" && wire.Input != 0:
					problems.Errorf(wire.To.Name, "connections", "it has no input %d", wire.Input)
				}
			}
		}
	}
}

// findStart chooses the trigger, or else the one node that nothing leads to.
func (p *Plan) findStart(steps []*planned, problems *workflow.Problems) {
	starts := slices.DeleteFunc(slices.Clone(steps), func(n *planned) bool { return n.typ.Role != node.Trigger || n.Disabled })
	if len(starts) == 0 {
		led := map[*workflow.Node]bool{}
		for _, n := range steps {
			for _, wire := range slices.Concat(n.wires...) {
				led[wire.To] = true
			}
		}
		starts = slices.DeleteFunc(slices.Clone(steps), func(n *planned) bool { return led[n.Node] })
	}
	if len(starts) != 1 {
		problems.Errorf("", "nodes", "%d nodes could start the workflow; give it one manualTrigger and connect that", len(starts))
		return
	}
	p.start = starts[0]

	reached := map[*planned]bool{p.start: true}
	for queue := []*planned{p.start}; len(queue) > 0; queue = queue[1:] {
		for _, wire := range slices.Concat(queue[0].wires...) {
			if to := p.nodes[wire.To.Name]; !reached[to] {
				reached[to], queue = true, append(queue, to)
			}
		}
	}
	for _, n := range steps {
		if !reached[n] && !n.Disabled {
			problems.Warnf(n.Name, "", "nothing leads to it from %q, so it never runs", p.start.Name)
			n.binding = nil
		}
	}
}

// CheckSyntax reports each expression that does not parse. As in n8n, running
// finds that out only on reaching the node.
func (p *Plan) CheckSyntax(ctx context.Context, limits js.Limits) (problems workflow.Problems) {
	evaluator := expr.NewEvaluator(limits)
	defer evaluator.Close()
	for n := range p.active {
		n.binding.CheckSyntax(ctx, evaluator, func(field string, err error) { problems.Errorf(n.Name, field, "%v", err) })
	}
	return problems
}

// Credentials finds stored credentials.
type Credentials interface {
	// Find returns the fields of the named credential. With no name, it is the
	// only one of the type.
	Find(typ, name string) (*value.Object, error)
}

// CheckCredentials warns of each credential that a node names or needs, and that
// is not stored.
func (p *Plan) CheckCredentials(stored Credentials) (problems workflow.Problems) {
	for n := range p.active {
		types := slices.Sorted(maps.Keys(n.Credentials))
		if types == nil && n.typ.NeedsCredential {
			types = n.typ.Credentials[:1]
		}
		for _, typ := range types {
			if _, err := stored.Find(typ, n.Credentials[typ]); err != nil {
				problems.Warnf(n.Name, "credentials."+typ, "%v", err)
			}
		}
	}
	return problems
}

// active yields the nodes that can run, in the document's order.
func (p *Plan) active(yield func(*planned) bool) {
	for _, n := range p.workflow.Nodes {
		if pn := p.nodes[n.Name]; pn.binding != nil && !yield(pn) {
			return
		}
	}
}

// Package engine runs workflows: in which order nodes run, where their items go,
// and what a failure does. It knows no node type, and nothing of storage.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Plan is a workflow whose nodes have been checked against their types. It can
// be run any number of times.
type Plan struct {
	untrusted map[string]string // see [Plan.Untrusted]

	// File is where the workflow came from, for [Workflows] to go by.
	File string

	workflow *workflow.Workflow
	nodes    map[string]*planned
	steps    []*planned // all but the notes, in the document's order
	start    *planned
	pinned   bool

	placements func() map[*planned]Placement
}

type planned struct {
	*workflow.Node
	typ     *node.Type
	binding *node.Binding
	ports   node.Ports // zero if they cannot be told
	wires   [][]workflow.Wire
	feeds   [][]feed // what leads to each input, up to the last that has a wire

	// pins, if not nil, are what the node gives without being run.
	pins []value.Item
}

// feed is the end of a wire that items come from.
type feed struct {
	node   *planned
	output int
}

// outputCount includes the error output, which comes last.
func (n *planned) outputCount() int {
	if n.OnError == workflow.ContinueErrorOutput {
		return n.ports.Outputs + 1
	}
	return n.ports.Outputs
}

// Workflow returns what the plan was made from, which must not be changed.
func (p *Plan) Workflow() *workflow.Workflow { return p.workflow }

// Types is where a workflow's node types are found, such as in a [node.Types].
type Types interface {
	Find(name string) *node.Type
	ShortNames() []string
}

// Load checks a decoded workflow document. The plan may be run only if no
// problem is fatal.
func Load(document any, types Types) (*Plan, workflow.Problems) {
	return load(document, types, false)
}

// LoadPinned is [Load] for a run in which the nodes that have pinData give that,
// and are not run.
func LoadPinned(document any, types Types) (*Plan, workflow.Problems) {
	return load(document, types, true)
}

func load(document any, types Types, pinned bool) (*Plan, workflow.Problems) {
	var problems workflow.Problems
	p := &Plan{workflow: workflow.Parse(document, &problems), nodes: map[string]*planned{}, pinned: pinned}
	p.placements = sync.OnceValue(p.place)
	var pins map[string][]value.Item
	if pinned {
		pins = p.workflow.Pins(&problems)
	}
	for _, n := range p.workflow.Nodes {
		pn := &planned{Node: n, wires: n.Wires}
		if !n.Disabled {
			pn.pins = pins[n.Name]
		}
		p.nodes[n.Name] = pn
	}
	for _, n := range p.workflow.Nodes {
		pn := p.nodes[n.Name]
		if n.Serves != nil && p.stubbed(pn, map[*planned]bool{}) {
			pn.typ = &node.Type{Role: node.Note}
		} else {
			pn.bind(types, &problems)
		}
		if pn.typ.Role != node.Note {
			p.steps = append(p.steps, pn)
		}
	}
	if len(p.workflow.Nodes) == 0 {
		return p, problems
	}
	if p.workflow.Listed {
		for i := 1; i < len(p.steps); i++ {
			p.steps[i-1].wires = [][]workflow.Wire{{{To: p.steps[i].Node}}}
		}
	}
	p.connect(&problems)
	if !problems.Fatal() {
		p.findStart(&problems)
	}
	return p, problems
}

// stubbed reports whether n is never run, or serves only nodes that are not.
func (p *Plan) stubbed(n *planned, seen map[*planned]bool) bool {
	if n.pins != nil || n.Disabled || seen[n] {
		return true
	}
	seen[n] = true
	return n.Serves != nil && !slices.ContainsFunc(n.Serves, func(to *workflow.Node) bool { return !p.stubbed(p.nodes[to.Name], seen) })
}

// bind finds the node's type and checks it against that. Nothing can be wrong
// with a node that is not going to run.
func (n *planned) bind(types Types, problems *workflow.Problems) {
	var found workflow.Problems
	if n.typ = findType(n.Node, types, &found); n.typ == nil {
		n.typ = &node.Type{} // so that the wiring can still be checked
	} else {
		n.Version = n.typ.Version(n.Version)
		n.binding = node.Bind(n.typ, n.Node, &found)
		if !found.Fatal() {
			n.ports = n.binding.Ports()
		} else if n.typ.Ports == nil {
			n.ports = node.Ports{Inputs: 1, Outputs: n.typ.OutputCount()}
		}
		checkCredentials(n, &found)
		if n.Serves != nil {
			found.Errorf(n.Name, "connections", "a node cannot be the tool, model or memory of %q", n.Serves[0].Name)
		}
	}
	if !n.Disabled && n.pins == nil {
		*problems = append(*problems, found...)
	} else if n.Disabled || found.Fatal() {
		n.binding = nil
	}
}

func findType(n *workflow.Node, types Types, problems *workflow.Problems) *node.Type {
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
	if n.typ.Form != nil {
		delete(n.Credentials, node.FormCredential) // the node runs here
	}
	for _, typ := range slices.Sorted(maps.Keys(n.Credentials)) {
		if !slices.Contains(n.typ.Credentials, typ) {
			problems.Errorf(n.Name, "credentials."+typ, "%s takes no credential of this type%s", n.typ.ShortName(), suggest.Hint(typ, n.typ.Credentials))
		}
	}
}

// connect checks the wires, and tells each node what leads to it.
func (p *Plan) connect(problems *workflow.Problems) {
	for _, n := range p.steps {
		for output, wires := range n.wires {
			for _, wire := range wires {
				switch to := p.nodes[wire.To.Name]; {
				case n.ports.Inputs > 0 && output >= n.outputCount():
					problems.Errorf(n.Name, "connections", `it has no output %d (they count from 0, and "onError": "continueErrorOutput" adds one)`, output)
				case to.typ.Role != node.Step:
					problems.Errorf(to.Name, "connections", "it takes no input, so it cannot follow %q", n.Name)
				case wire.Input < 0 || wire.Input >= cmp.Or(to.ports.Inputs, maxInputs):
					problems.Errorf(to.Name, "connections", "it has no input %d", wire.Input)
				default:
					to.feeds = append(to.feeds, make([][]feed, max(0, wire.Input+1-len(to.feeds)))...)
					to.feeds[wire.Input] = append(to.feeds[wire.Input], feed{n, output})
				}
			}
		}
	}
}

// maxInputs bounds the inputs of a node whose ports are not known.
const maxInputs = 100

// upstream lists the nodes from which a way leads to n, following each way to its
// end before the next.
func (n *planned) upstream() (nodes []*planned) {
	seen := map[*planned]bool{n: true}
	var visit func(*planned)
	visit = func(at *planned) {
		for _, f := range slices.Concat(at.feeds...) {
			if !seen[f.node] {
				seen[f.node], nodes = true, append(nodes, f.node)
				visit(f.node)
			}
		}
	}
	visit(n)
	return nodes
}

// outputOf returns the output of the named node that has the shortest way to n,
// or 0 if none has one.
func (n *planned) outputOf(name string) int {
	seen := map[*planned]bool{n: true}
	for queue := []*planned{n}; len(queue) > 0; queue = queue[1:] {
		for _, f := range slices.Concat(queue[0].feeds...) {
			if f.node.Name == name {
				return f.output
			} else if !seen[f.node] {
				seen[f.node], queue = true, append(queue, f.node)
			}
		}
	}
	return 0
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
		if n.typ.ServingCredentials {
			continue
		}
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
		if pn := p.nodes[n.Name]; pn.binding != nil && pn.pins == nil && !yield(pn) {
			return
		}
	}
}

// handlesErrors reports whether the node has an error output with a wire.
func (n *planned) handlesErrors() bool {
	errorOutput := n.ports.Outputs
	return n.OnError == workflow.ContinueErrorOutput && errorOutput < len(n.wires) && len(n.wires[errorOutput]) > 0
}

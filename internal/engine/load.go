package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// maxInputs bounds the inputs of a node whose ports are not known.
const maxInputs = 100

// Load checks a decoded workflow document. The plan may be run only if no problem is fatal.
func Load(document any, types node.Types) (*Plan, workflow.Problems) {
	return load(document, types, false)
}

// LoadPinned is [Load] for a dry run, in which the nodes that have pinData give that and are not run.
func LoadPinned(document any, types node.Types) (*Plan, workflow.Problems) {
	return load(document, types, true)
}

func load(document any, types node.Types, pinned bool) (*Plan, workflow.Problems) {
	var problems workflow.Problems
	p := &Plan{workflow: workflow.Parse(document, &problems), nodes: map[string]*planNode{}, pinned: pinned}
	p.placements = sync.OnceValue(p.findPlacements)
	p.addNodes(&problems)
	if len(p.nodes) == 0 {
		return p, problems
	}
	p.bindNodes(types, &problems)
	if p.workflow.Listed {
		p.wireInOrder()
	}
	p.connect(&problems)
	if !problems.Fatal() {
		p.findStart(&problems)
	}
	return p, problems
}

func (p *Plan) addNodes(problems *workflow.Problems) {
	var pins map[string][]value.Item
	if p.pinned {
		pins = p.workflow.Pins(problems)
	}
	for _, written := range p.workflow.Nodes {
		n := &planNode{Node: written, wires: written.Wires}
		if !n.Disabled {
			n.pins = pins[n.Name]
		}
		p.nodes[n.Name] = n
	}
}

func (p *Plan) bindNodes(types node.Types, problems *workflow.Problems) {
	for _, written := range p.workflow.Nodes {
		n := p.nodes[written.Name]
		// We cannot run n8n's tools, models and memories. One that nothing uses does no harm.
		if n.Serves != nil && p.isUnused(n, map[*planNode]bool{}) {
			n.typ = &node.Type{Role: node.Note}
			continue
		}
		n.bind(types, problems)
		if n.typ.Role != node.Note {
			p.ordered = append(p.ordered, n)
		}
	}
}

// isUnused reports whether n is never run, or serves only nodes that are never run.
func (p *Plan) isUnused(n *planNode, seen map[*planNode]bool) bool {
	if n.pins != nil || n.Disabled || seen[n] {
		return true
	}
	seen[n] = true
	for _, served := range n.Serves {
		if !p.isUnused(p.nodes[served.Name], seen) {
			return false
		}
	}
	return n.Serves != nil
}

// bind finds the node's type and checks the node against it. It reports no problem for a disabled
// or pinned node, since that is not going to run.
func (n *planNode) bind(types node.Types, problems *workflow.Problems) {
	var found workflow.Problems
	n.typ = findType(n.Node, types, &found)
	if n.typ == nil {
		n.typ = &node.Type{} // so that the wires can still be checked
	} else {
		n.bindParameters(&found)
	}
	if !n.Disabled && n.pins == nil {
		*problems = append(*problems, found...)
		return
	}
	if n.Disabled || found.Fatal() {
		n.binding = nil
	}
}

func (n *planNode) bindParameters(problems *workflow.Problems) {
	n.Version = n.typ.Version(n.Version)
	n.UseDefaultCredentials(n.typ.Credentials)
	n.binding = node.Bind(n.typ, n.Node, problems)
	switch {
	case !problems.Fatal():
		n.ports = n.binding.Ports()
	case n.typ.Ports == nil:
		n.ports = node.Ports{Inputs: 1, Outputs: n.typ.OutputCount()}
	}
	n.checkCredentialTypes(problems)
	if n.Serves != nil {
		problems.Errorf(n.Name, "connections", "a node cannot be the tool, model or memory of %q", n.Serves[0].Name)
	}
}

// findType returns nil if the node's type or its version is unknown.
func findType(n *workflow.Node, types node.Types, problems *workflow.Problems) *node.Type {
	t := types.Find(n.Type)
	if n.Type == "" { // parsing has reported that
		return t
	}
	if t == nil {
		short := n.Type[strings.LastIndexByte(n.Type, '.')+1:]
		problems.Errorf(n.Name, "type", "unknown node type %q%s", n.Type, suggest.Hint(short, types.ShortNames()))
		return nil
	}
	if n.Version != 0 && !slices.Contains(t.Versions, n.Version) {
		supported := strings.Trim(fmt.Sprint(t.Versions), "[]")
		const message = "version %v of %s is not supported; the supported ones are %s"
		problems.Errorf(n.Name, "typeVersion", message, n.Version, t.ShortName(), supported)
		return nil
	}
	return t
}

func (n *planNode) checkCredentialTypes(problems *workflow.Problems) {
	if n.typ.Form != nil {
		delete(n.Credentials, node.FormCredential) // it only tells n8n which server to ask
	}
	for _, typ := range slices.Sorted(maps.Keys(n.Credentials)) {
		if !slices.Contains(n.typ.Credentials, typ) {
			hint := suggest.Hint(typ, n.typ.Credentials)
			problems.Errorf(n.Name, "credentials."+typ, "%s takes no credential of this type%s", n.typ.ShortName(), hint)
		}
	}
}

// wireInOrder connects each node to the next, for a workflow that is written as a plain list.
func (p *Plan) wireInOrder() {
	for i := 1; i < len(p.ordered); i++ {
		p.ordered[i-1].wires = [][]workflow.Wire{{{To: p.ordered[i].Node}}}
	}
}

// connect checks the wires, and tells each node what leads to it.
func (p *Plan) connect(problems *workflow.Problems) {
	for _, n := range p.ordered {
		for output, wires := range n.wires {
			for _, wire := range wires {
				p.nodes[wire.To.Name].addSender(wire.Input, sender{n, output}, problems)
			}
		}
	}
}

func (n *planNode) addSender(input int, from sender, problems *workflow.Problems) {
	const noOutput = `it has no output %d (they count from 0, and "onError": "continueErrorOutput" adds one)`
	switch {
	case from.node.hasKnownPorts() && from.output >= from.node.outputCount():
		problems.Errorf(from.node.Name, "connections", noOutput, from.output)
	case n.typ.Role != node.Step:
		problems.Errorf(n.Name, "connections", "it takes no input, so it cannot follow %q", from.node.Name)
	case input < 0 || input >= cmp.Or(n.ports.Inputs, maxInputs):
		problems.Errorf(n.Name, "connections", "it has no input %d", input)
	default:
		for len(n.senders) <= input {
			n.senders = append(n.senders, nil)
		}
		n.senders[input] = append(n.senders[input], from)
	}
}

func (n *planNode) hasKnownPorts() bool { return n.ports.Inputs > 0 }

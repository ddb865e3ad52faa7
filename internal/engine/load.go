package engine

import (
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

// maxInputs bounds the inputs that wires may lead to.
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
	// A mistake in the wires, or a node that may be a trigger, would make any start a guess.
	hasWrongWire := slices.ContainsFunc(problems, func(p workflow.Problem) bool {
		return !p.Warning && strings.HasPrefix(p.Field, "connections")
	})
	p.bindNodes(types)
	if p.workflow.Listed {
		p.wireInOrder()
	}
	var wireProblems workflow.Problems
	p.connect(&wireProblems)
	p.excuseIdleNodes()
	for _, written := range p.workflow.Nodes {
		problems = append(problems, p.nodes[written.Name].problems...)
	}
	problems = append(problems, wireProblems...)
	if !hasWrongWire && !wireProblems.Fatal() && !slices.ContainsFunc(p.ordered, (*planNode).mayBeTrigger) {
		p.findStart(&problems)
	}
	return p, problems
}

// mayBeTrigger reports whether nothing leads to a node that is refused for its type.
func (n *planNode) mayBeTrigger() bool {
	return !n.hasKnownType() && n.senders == nil && (n.Type == "" || n.problems.Fatal())
}

func (p *Plan) addNodes(problems *workflow.Problems) {
	var pins map[string][]value.Item
	if p.pinned {
		pins = p.workflow.Pins(problems)
	}
	for i, written := range p.workflow.Nodes {
		n := &planNode{Node: written, wires: written.Wires, position: i}
		if !n.Disabled {
			n.pins = pins[n.Name]
		}
		p.nodes[n.Name] = n
	}
}

func (p *Plan) bindNodes(types node.Types) {
	for _, written := range p.workflow.Nodes {
		n := p.nodes[written.Name]
		// We cannot run n8n's tools, models and memories. One that nothing uses does no harm.
		if n.Serves != nil && p.isUnused(n, map[*planNode]bool{}) {
			n.typ = &node.Type{Role: node.Note}
			continue
		}
		n.bind(types)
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
func (n *planNode) bind(types node.Types) {
	if n.IsMissing {
		n.standInForMissing()
		return
	}
	var found workflow.Problems
	n.typ = findType(n.Node, types, &found)
	if n.typ == nil {
		n.typ = &node.Type{} // so that the wires can still be checked
	} else {
		n.bindParameters(&found)
	}
	if !n.Disabled && n.pins == nil {
		n.problems = found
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
	if defect := n.binding.Defect(); defect != nil && !problems.Fatal() {
		n.failOnArrival(defect)
	}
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
	if n.Version == 0 || slices.Contains(t.Versions, n.Version) {
		return t
	}
	if n.FromN8n && t.N8n.AnyVersion {
		nearest := nearestVersion(t.Versions, n.Version)
		problems.Warnf(n.Name, "typeVersion", "version %v of %s is not known, so it runs as version %v", n.Version, t.ShortName(), nearest)
		n.Version = nearest
		return t
	}
	supported := strings.Trim(fmt.Sprint(t.Versions), "[]")
	const message = "version %v of %s is not supported; the supported ones are %s"
	problems.Errorf(n.Name, "typeVersion", message, n.Version, t.ShortName(), supported)
	return nil
}

func (n *planNode) checkCredentialTypes(problems *workflow.Problems) {
	if n.typ.Form != nil {
		delete(n.Credentials, node.FormCredential) // it only tells n8n which server to ask
	}
	for _, typ := range slices.Sorted(maps.Keys(n.Credentials)) {
		if slices.Contains(n.typ.Credentials, typ) {
			continue
		}
		message := n.typ.ShortName() + " takes no credential of this type" + suggest.Hint(typ, n.typ.Credentials)
		if !n.FromN8n {
			problems.Errorf(n.Name, "credentials."+typ, "%s", message)
			continue
		}
		problems.WarnIgnored(n.Name, "credentials."+typ, message)
		delete(n.Credentials, typ)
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
	lacksOutput := from.node.hasKnownPorts() && from.output >= from.node.outputCount()
	lacksInput := n.hasKnownPorts() && input >= n.ports.Inputs
	switch {
	case lacksOutput && !from.node.FromN8n:
		problems.Errorf(from.node.Name, "connections", noOutput, from.output)
		return
	case n.typ.Role != node.Step:
		problems.Errorf(n.Name, "connections", "it takes no input, so it cannot follow %q", from.node.Name)
		return
	case input < 0 || input >= maxInputs || lacksInput && !n.FromN8n:
		problems.Errorf(n.Name, "connections", "it has no input %d", input)
		return
	}
	if lacksOutput {
		problems.Warnf(from.node.Name, "connections", noOutput, from.output)
	}
	if lacksInput {
		const message = "it has no input %d; as in n8n, it drops the items that %q sends there"
		problems.Warnf(n.Name, "connections", message, input, from.node.Name)
	}
	for len(n.senders) <= input {
		n.senders = append(n.senders, nil)
	}
	n.senders[input] = append(n.senders[input], from)
}

func (n *planNode) hasKnownPorts() bool { return n.ports.Inputs > 0 }

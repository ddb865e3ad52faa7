package engine

import (
	"cmp"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// CheckTaint follows untrusted data through workflows that may run each other, from every trigger
// and along every wire, without running anything. It returns, for each plan, what a run would refuse
// and what deserves a warning. It passes over a node that has a fatal problem.
func CheckTaint(plans []*Plan, workflows Workflows) []workflow.Problems {
	a := &taintAnalysis{workflows: workflows, nodes: map[*planNode]*nodeTaint{}}
	analysed := make([]*planTaint, len(plans))
	for i, p := range plans {
		analysed[i] = a.addPlan(p)
	}
	// Marks only ever grow, so this ends.
	for a.changed = true; a.changed; {
		a.changed = false
		for _, p := range analysed {
			a.propagatePlan(p)
		}
	}
	problems := make([]workflow.Problems, len(plans))
	for i, p := range analysed {
		plans[i].untrusted = p.untrustedNodes()
		for _, n := range p.nodes {
			problems[i] = append(problems[i], n.problems()...)
		}
	}
	return problems
}

// Untrusted returns the nodes that untrusted data may leave, each with a source of that data. It is
// empty until [CheckTaint] has seen the plan.
func (p *Plan) Untrusted() map[string]string { return p.untrusted }

// taintAnalysis is the work of [CheckTaint]. It passes over all the nodes until nothing changes.
type taintAnalysis struct {
	workflows Workflows
	nodes     map[*planNode]*nodeTaint
	changed   bool
}

// planTaint is what the analysis knows of one workflow.
type planTaint struct {
	plan *Plan
	// nodes are those that a start leads to, the nearest first.
	nodes []*nodeTaint
	// state is the origin of untrusted data that the workflow may remember.
	state *taint.Origin
}

// nodeTaint is what the analysis knows of one node.
type nodeTaint struct {
	taintView
	permissions node.Permissions
	// fromCallers is what other workflows may hand to a trigger.
	fromCallers taintSet
	// output is what may leave by the regular outputs, and errorOutput by the error output.
	output, errorOutput taintSet
}

// taintSet is the untrusted data that may be present at one point of a workflow, in items and in files.
type taintSet struct {
	marks *taint.Marks
	files taint.Places
}

// add adds other to the set, and reports whether that has changed it.
func (s *taintSet) add(other taintSet) (changed bool) {
	before := *s
	s.marks = s.marks.Union(other.marks)
	s.files = s.files.Union(other.files)
	return s.marks != before.marks || len(s.files) != len(before.files)
}

// grow adds other to a set, and notes if another pass is needed.
func (a *taintAnalysis) grow(set *taintSet, other taintSet) {
	if set.add(other) {
		a.changed = true
	}
}

func (a *taintAnalysis) addPlan(p *Plan) *planTaint {
	added := &planTaint{plan: p}
	nodeMarks := map[string]*taint.Marks{}
	for queue := p.starts(); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if a.nodes[n] != nil {
			continue
		}
		a.nodes[n] = &nodeTaint{taintView: taintView{node: n, nodeMarks: nodeMarks}}
		added.nodes = append(added.nodes, a.nodes[n])
		for _, wire := range n.allWires() {
			queue = append(queue, p.nodes[wire.To.Name])
		}
	}
	return added
}

func (a *taintAnalysis) propagatePlan(p *planTaint) {
	usesState := func(r expr.Reference) bool { return r.Kind == expr.ToState }
	for _, n := range p.nodes {
		n.state = p.state
		a.propagateNode(p.plan, n)
		if p.state != nil || !n.node.refersTo(usesState) {
			continue
		}
		// A node that can reach the workflow's stored data may put there whatever it has read.
		p.state = n.throughNode(n.inputOrigin(anyItem, n.permissions)).Then(storedDataStop)
		if p.state != nil {
			a.changed = true
		}
	}
}

// propagateNode works out what may leave a node from what is known to reach it.
func (a *taintAnalysis) propagateNode(p *Plan, n *nodeTaint) {
	in := a.inputOf(n)
	n.inputMarks = in.marks
	n.files = in.files
	if !n.node.problems.Fatal() {
		n.permissions = n.expectedPermissions()
	}

	out := a.outputOf(p, n, in)
	a.grow(&n.output, out)
	out.add(in) // an error item has the fields of its input item
	a.grow(&n.errorOutput, out)
	if n.output.marks != nil {
		n.nodeMarks[n.node.Name] = n.output.marks
	}
}

func (a *taintAnalysis) inputOf(n *nodeTaint) taintSet {
	in := n.fromCallers
	for _, from := range n.node.allSenders() {
		earlier := a.nodes[from.node]
		if earlier == nil { // no start leads to it
			continue
		}
		if from.node.isErrorOutput(from.output) {
			in.add(earlier.errorOutput)
		} else {
			in.add(earlier.output)
		}
	}
	return in
}

func (a *taintAnalysis) outputOf(p *Plan, n *nodeTaint, in taintSet) taintSet {
	if n.node.Disabled || n.node.problems.Fatal() {
		return in
	}
	flow := n.node.typ.Flow
	if flow == node.Delegates {
		return a.callSubworkflow(p, n.node, taintSet{marks: n.movedMarks(), files: in.files})
	}
	out := taintSet{files: n.withWrittenFiles(in.files, anyItem, n.permissions)}
	switch {
	case flow == node.Moves && n.permissions.Source == "":
		out.marks = n.movedMarks()
	case n.permissions.Keeps:
		out.marks = n.workMarks().Union(in.marks)
	default:
		out.marks = n.workMarks()
	}
	return out
}

// movedMarks returns the marks of the items of a node that moves and assigns fields.
func (n *nodeTaint) movedMarks() *taint.Marks {
	if n.permissions.Assigns == nil {
		return n.inputMarks
	}
	assigned := map[string]*taint.Origin{}
	for name, parameters := range n.permissions.Assigns {
		assigned[name] = n.assignedOrigin(anyItem, name, parameters)
	}
	return n.keptMarks().With(assigned).Union(taint.Mark(assigned[node.AnyField], nil))
}

// keptMarks returns the marks of the input's fields that the node's items still have.
func (n *nodeTaint) keptMarks() *taint.Marks {
	if !n.permissions.Keeps {
		return nil
	}
	if n.permissions.TakesInput { // it may have moved anything anywhere
		return taint.Mark(n.throughNode(n.inputMarks.Of("")), nil)
	}
	return n.inputMarks
}

// workMarks returns the marks of what the node's work gives. It names the untrusted fields where it
// can, so that a merge with trusted ones does not count as untrusted as a whole.
func (n *nodeTaint) workMarks() *taint.Marks {
	origin := n.outputOrigin(anyItem, n.permissions)
	if n.permissions.Own == nil || n.node.typ.Operations != nil {
		return outputMarks(origin, n.permissions)
	}
	fields := map[string]*taint.Origin{"error": origin, taint.Files: origin}
	for _, field := range n.node.typ.Fields {
		if !slices.Contains(n.permissions.Own, field.Name) {
			fields[field.Name] = origin
		}
	}
	return taint.Mark(nil, fields)
}

// callSubworkflow hands untrusted data to a node's sub-workflow, and returns what may come back. That
// is what any of its nodes gives on an output that has no wire.
func (a *taintAnalysis) callSubworkflow(p *Plan, caller *planNode, in taintSet) taintSet {
	sub := a.findSubworkflow(p, caller)
	if sub == nil || a.nodes[sub.start] == nil {
		return in
	}
	a.grow(&a.nodes[sub.start].fromCallers, in)
	out := taintSet{files: in.files}
	for _, n := range sub.ordered {
		if analysed := a.nodes[n]; analysed != nil && n.hasUnwiredOutput() {
			out.add(analysed.output)
		}
	}
	return out
}

// findSubworkflow returns nil if the workflow is not known before the run, or if something is wrong
// with it, which is reported elsewhere.
func (a *taintAnalysis) findSubworkflow(p *Plan, caller *planNode) *Plan {
	if caller.binding == nil {
		return nil
	}
	call := caller.call()
	if !call.Known() {
		return nil
	}
	opened, err := a.workflows.Open(p, call.Ref)
	if err != nil {
		return nil
	}
	sub, _ := opened.AsSubworkflow()
	return sub
}

func (n *planNode) hasUnwiredOutput() bool {
	if len(n.wires) < max(1, n.outputCount()) {
		return true
	}
	return slices.ContainsFunc(n.wires, func(wires []workflow.Wire) bool { return len(wires) == 0 })
}

func (p *planTaint) untrustedNodes() map[string]string {
	sources := map[string]string{}
	for _, n := range p.nodes {
		if origin := n.output.marks.Of(""); origin != nil {
			sources[n.node.Name] = origin.Source()
		}
	}
	return sources
}

// problems returns what a run would refuse at the node, or else a warning if it deserves one.
func (n *nodeTaint) problems() workflow.Problems {
	if !n.node.isRunnable() || n.node.problems.Fatal() {
		return nil
	}
	problems := n.refusals(anyItem, n.permissions)
	origin := cmp.Or(n.inputOrigin(anyItem, n.permissions), n.files.Of(n.permissions.Reads))
	if problems != nil || origin == nil {
		return problems
	}
	if warning := n.warning(); warning != "" {
		problems.Warnf(n.node.Name, "", "%s. The input comes from %s", warning, origin)
	}
	return problems
}

// warning returns what is risky about giving the node untrusted data, or "".
func (n *nodeTaint) warning() string {
	readsSecret := func(r expr.Reference) bool { return r.Kind == expr.ToCredential || r.Kind == expr.ToEnv }
	if n.permissions.Open && (n.permissions.Secrets || n.node.refersTo(readsSecret)) {
		return "it has untrusted input, a secret that it can read and an open network together, " +
			"so that input could have it send the secret away; take one of the three from it"
	}
	if n.node.binding.Trusting() {
		return ""
	}
	return n.permissions.Caution
}

package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// CheckRestricted refuses what the policy will not grant to any run of the workflow. What
// only an expression says is checked when it does.
func (p *Plan) CheckRestricted(grants *policy.Policy) (problems workflow.Problems) {
	for n := range p.active {
		if n.ports.Inputs == 0 { // its parameters are wrong already
			continue
		}
		needs := (&sight{node: n}).reach().Needs
		for _, typ := range slices.Sorted(maps.Keys(n.Credentials)) {
			if need := policy.Credential(n.Credentials[typ]); !n.typ.ServingCredentials {
				need.Field = "credentials." + typ
				needs = append(needs, need)
			}
		}
		if n.typ.NeedsCredential && len(n.Credentials) == 0 {
			needs = append(needs, policy.Credential(""))
		}
		for _, use := range n.binding.Uses() {
			for _, r := range use.References {
				if parameter := strings.TrimPrefix(use.Field, "parameters."); r.Kind == expr.ToEnv {
					needs = append(needs, policy.Env(r.Name).In(parameter))
				} else if r.Kind == expr.ToCredential {
					needs = append(needs, policy.Credential(n.Credentials[r.Name]).In(parameter))
				}
			}
		}
		for _, need := range slices.Compact(needs) {
			if err := grants.Check(need); err != nil {
				problems.Errorf(n.Name, need.Field, "%v", err)
			}
		}
	}
	return problems
}

// prospect is the untrusted data that may ever leave a node, or be handed to a trigger.
type prospect struct {
	marks *taint.Marks
	files taint.Places
}

// widen adds other to p, and reports whether that was news.
func (p *prospect) widen(other prospect) bool {
	before := *p
	p.marks, p.files = p.marks.Union(other.marks), p.files.Union(other.files)
	return p.marks != before.marks || len(p.files) != len(before.files)
}

// outlook is what is foreseen of one node.
type outlook struct {
	sight
	reach          node.Permissions
	handed         prospect // by other workflows
	regular, fault prospect // on its own outputs, and on the error output
}

type foresight struct {
	workflows Workflows
	nodes     map[*planned]*outlook
	changed   bool
}

// CheckTaint follows untrusted data through workflows that may run each other, from every
// trigger and along every wire. It returns, for each plan, what a run would refuse and
// what deserves a warning. No plan may have a fatal problem.
func CheckTaint(plans []*Plan, workflows Workflows) []workflow.Problems {
	f := &foresight{workflows: workflows, nodes: map[*planned]*outlook{}, changed: true}
	orders, states := make([][]*outlook, len(plans)), make([]*taint.Origin, len(plans))
	for i, p := range plans {
		marks := map[string]*taint.Marks{}
		for queue := p.starts(); len(queue) > 0; queue = queue[1:] {
			if n := queue[0]; f.nodes[n] == nil {
				f.nodes[n] = &outlook{sight: sight{node: n, nodes: marks}}
				orders[i] = append(orders[i], f.nodes[n])
				for _, wire := range slices.Concat(n.wires...) {
					queue = append(queue, p.nodes[wire.To.Name])
				}
			}
		}
	}
	// Marks only ever grow, so this ends.
	for f.changed {
		f.changed = false
		for i, p := range plans {
			for _, o := range orders[i] {
				o.state = states[i]
				if f.advance(p, o); states[i] == nil && o.refersTo(expr.ToState) {
					states[i] = o.through(o.sight.handed(-1, o.reach)).Then("the workflow's stored data")
					f.changed = f.changed || states[i] != nil
				}
			}
		}
	}
	problems := make([]workflow.Problems, len(plans))
	for i := range plans {
		plans[i].untrusted = map[string]string{}
		for _, o := range orders[i] {
			problems[i] = append(problems[i], o.problems()...)
			if origin := o.regular.marks.Of(""); origin != nil {
				plans[i].untrusted[o.node.Name] = origin.Source()
			}
		}
	}
	return problems
}

// Untrusted returns the nodes that untrusted data may leave, each with a source of that data.
// It is empty until [CheckTaint] has seen the plan.
func (p *Plan) Untrusted() map[string]string { return p.untrusted }

// advance works out what leaves a node from what is known to reach it.
func (f *foresight) advance(p *Plan, o *outlook) {
	n, in := o.node, o.handed
	for _, feed := range slices.Concat(n.feeds...) {
		if from := f.nodes[feed.node]; from != nil && feed.output == feed.node.ports.Outputs && feed.node.OnError == workflow.ContinueErrorOutput {
			in.widen(from.fault)
		} else if from != nil {
			in.widen(from.regular)
		}
	}
	o.input, o.files = in.marks, in.files
	o.reach = o.sight.reach()

	out := prospect{files: o.wrote(in.files, -1, o.reach)}
	switch flow := n.typ.Flow; {
	case n.Disabled:
		out = in
	case flow == node.Moves && o.reach.Source == "":
		out.marks = o.moved()
	case flow == node.Delegates:
		out = f.call(p, n, prospect{o.moved(), in.files})
	default:
		if out.marks = o.made(); o.reach.Keeps {
			out.marks = out.marks.Union(in.marks)
		}
	}
	f.changed = o.regular.widen(out) || f.changed
	out.widen(in)
	f.changed = o.fault.widen(out) || f.changed
	if o.regular.marks != nil {
		o.nodes[n.Name] = o.regular.marks
	}
}

func (o *outlook) moved() *taint.Marks {
	if o.reach.Assigns == nil {
		return o.input
	}
	kept, fields := o.input, map[string]*taint.Origin{}
	if !o.reach.Keeps {
		kept = nil
	} else if o.reach.TakesInput {
		kept = taint.Mark(o.through(kept.Of("")), nil)
	}
	for name, parameters := range o.reach.Assigns {
		fields[name] = o.assigned(-1, name, parameters)
	}
	return kept.With(fields).Union(taint.Mark(fields[node.AnyField], nil))
}

// made names the untrusted fields where it can, so that a merge with trusted ones is not
// taken for untrusted as a whole.
func (o *outlook) made() *taint.Marks {
	origin := o.product(-1, o.reach)
	if o.reach.Own == nil || o.node.typ.Operations != nil {
		return ownMarks(origin, o.reach)
	}
	fields := map[string]*taint.Origin{"error": origin, taint.Files: origin}
	for _, field := range o.node.typ.Fields {
		for name := range strings.SplitSeq(field.Name, ", ") {
			if !slices.Contains(o.reach.Own, name) {
				fields[name] = origin
			}
		}
	}
	return taint.Mark(nil, fields)
}

// call hands items to a node's sub-workflow, and returns what may come back: what any
// node gives on an output that has no wire.
func (f *foresight) call(p *Plan, n *planned, items prospect) prospect {
	var sub *Plan
	if n.binding != nil {
		if call := (Call{Ref: n.typ.Calls(n.binding.Constants())}); call.Known() {
			sub, _ = f.workflows.Open(p, call.Ref) // what is wrong with it is reported elsewhere
		}
	}
	if sub != nil {
		sub, _ = sub.AsSubworkflow()
	}
	if sub == nil || f.nodes[sub.start] == nil {
		return items
	}
	f.changed = f.nodes[sub.start].handed.widen(items) || f.changed
	answer := prospect{files: items.files}
	for _, last := range sub.steps {
		ends := len(last.wires) < max(1, last.outputCount()) || slices.ContainsFunc(last.wires, func(w []workflow.Wire) bool { return len(w) == 0 })
		if o := f.nodes[last]; o != nil && ends {
			answer.widen(o.regular)
		}
	}
	return answer
}

func (o *outlook) refersTo(kinds ...expr.ReferenceKind) bool {
	return o.node.binding != nil && slices.ContainsFunc(o.node.binding.Uses(), func(u node.Use) bool {
		return slices.ContainsFunc(u.References, func(r expr.Reference) bool { return slices.Contains(kinds, r.Kind) })
	})
}

func (o *outlook) problems() workflow.Problems {
	if o.node.binding == nil || o.node.pins != nil {
		return nil
	}
	problems := o.refusals(-1, o.reach)
	origin := cmp.Or(o.sight.handed(-1, o.reach), o.files.Of(o.reach.Reads))
	if problems != nil || origin == nil {
		return problems
	}
	if o.reach.Open && (o.reach.Secrets || o.refersTo(expr.ToCredential, expr.ToEnv)) {
		problems.Warnf(o.node.Name, "", "it has untrusted input, a secret that it can read and an open network together, so that input could "+
			"have it send the secret away; take one of the three from it. The input comes from %s", origin)
	} else if o.reach.Caution != "" && !o.node.binding.Trusting() {
		problems.Warnf(o.node.Name, "", "%s. The input comes from %s", o.reach.Caution, origin)
	}
	return problems
}

package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Flow says what a type's items are made of. The engine goes by it to carry the mark
// on untrusted data, so that no node has to.
type Flow int

// The flows. In each, what untrusted parameters give is untrusted.
const (
	// Undeclared gives only untrusted items, and is refused in restricted mode.
	Undeclared Flow = iota
	// Moves gives fields of the input under the names that they had.
	Moves
	// Mixes may put anything of its input anywhere.
	Mixes
	// Makes gives new items, in which the input has no part.
	Makes
	// Delegates gives the items of a sub-workflow, which have their marks.
	Delegates
)

// Permissions says what a node may touch, given its parameters. Restricted mode and the
// rules for untrusted data come from it, both before a run and for each item.
type Permissions struct {
	// Needs lists what restricted mode must grant.
	Needs []policy.Need
	// Guards holds each parameter that must not be untrusted.
	Guards map[string]Guard

	// Source, if set, makes what the node gives untrusted. It is how a message
	// begins that ends with the node's name, such as "the reply to".
	Source string
	// Own lists the fields that the engine makes itself, which are always trusted. A
	// type that has some lists all its fields in [Type.Fields].
	Own []string
	// Assigns maps a top-level field of the node's items to the parameters that
	// give it.
	Assigns map[string][]string
	// Keeps means that the node's items also have fields of their input items, and
	// TakesInput that its work is handed those items whole.
	Keeps, TakesInput bool
	// Reads and Writes list the real paths that its work can read and write.
	Reads, Writes []string

	// Outbound lists the parameters that go to a model, a commit, a pull request or a chat message.
	// Their expressions see the data with its secrets masked, and so is what they give.
	Outbound []string
	// AgentInput lists the parameters of a command that starts an agent, any of which may become
	// its prompt. Their expressions see masked data too, but can still hand the command a secret
	// from $credentials or $env.
	AgentInput []string

	// Requires adds to [Type.Requires].
	Requires []string

	// Open means that the work can reach any host, and Secrets that it can read some
	// without a parameter naming them.
	Open, Secrets bool
	// Caution is a warning, for a node that is given untrusted data.
	Caution string
}

// Guard says what untrusted data would be taken as, such as "a mount", and what to do
// instead.
type Guard struct{ As, Instead string }

// Guard adds a guard to some parameters.
func (r *Permissions) Guard(g Guard, parameters ...string) {
	if r.Guards == nil {
		r.Guards = map[string]Guard{}
	}
	for _, parameter := range parameters {
		r.Guards[parameter] = g
	}
}

// These are names that are no parameter's and no field's.
const (
	// Kept stands, among parameters, for what the input item has: in [Permissions.Assigns] the
	// field of the same name, and in [Permissions.Guards] all of it.
	Kept = "\x00input"
	// AnyField stands, in [Permissions.Assigns], for fields whose names are not known.
	AnyField = "\x00any"
	// AllParameters stands, in [Permissions.Outbound], for every parameter.
	AllParameters = "\x00all"
)

// Gives returns the Permissions function of a type whose items all come from outside.
func Gives(source string, own ...string) func(Args) Permissions {
	return func(Args) Permissions { return Permissions{Source: source, Own: own} }
}

// TrustInput is the parameter, of every node, that lifts the rules for untrusted data.
const TrustInput = "trustInput"

// Inspector is shown the parameters of each item before a node gets them.
type Inspector interface {
	// Origin returns where untrusted data in what a script reads came from.
	Origin(references []expr.Reference, index int) *taint.Origin
	// Inspect refuses what the parameters must not do, for a type that has a Permissions.
	Inspect(index int, args Args) error
}

// Use is a parameter that holds JavaScript, with what that may read.
type Use struct {
	Field      string // as in "parameters.a.b[0]"
	References []expr.Reference
}

// Uses lists every such parameter.
func (b *Binding) Uses() []Use { return b.uses }

func (b *Binding) findUses() {
	for _, s := range b.slots {
		b.uses = append(b.uses, Use{s.field, slices.Concat(s.references...)})
	}
	for _, p := range b.typ.Params {
		if code, ok := b.tree.Get(p.Name).(string); ok && p.Script {
			b.uses = append(b.uses, Use{"parameters." + p.Name, append(expr.References(code), expr.Reference{Kind: expr.ToInput})})
		}
	}
}

// Overlaps reports whether the use is a parameter, a part of it, or what holds it.
// The parameter is named as in "a.b".
func (u Use) Overlaps(parameter string) bool {
	inside := func(outer, inner string) bool {
		rest, ok := strings.CutPrefix(inner, outer)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	}
	field := strings.TrimPrefix(u.Field, "parameters.")
	return inside(parameter, field) || inside(field, parameter)
}

// Trusting reports whether the node has [TrustInput] set.
func (b *Binding) Trusting() bool { return b.trusting }

// takeTrustInput notes that parameter, and returns the others.
func (b *Binding) takeTrustInput(parameters *value.Object, report func(field string, err error)) *value.Object {
	others := parameters
	for name, given := range parameters.All() {
		if !strings.EqualFold(strings.ReplaceAll(name, "_", ""), TrustInput) {
			continue
		}
		err := fmt.Errorf("unknown parameter; did you mean %q?", TrustInput)
		if name == TrustInput {
			b.trusting, err = value.AsBool(given)
		}
		if err != nil {
			report("parameters."+name, err)
		}
		others = others.Clone()
		others.Delete(name)
	}
	return others
}

// markParts says which of a slot's parts are untrusted.
func (b *Binding) markParts(s *slot, parts expr.Parts, origin func([]expr.Reference) *taint.Origin) {
	for i, references := range s.references {
		parts[i].Untrusted = parts[i].Evaluated && !b.trusting && origin(references) != nil
	}
}

// Sketch is [Binding.Constants], but a parameter that has Pieces keeps its text, with
// a digit for each expression, and those that origin knows marked as untrusted.
func (b *Binding) Sketch(origin func([]expr.Reference) *taint.Origin) Args {
	filled, _ := fill(b.tree, func(s *slot) any {
		if !s.param.Pieces {
			return Unknown
		}
		parts := s.template.Sketch("1")
		b.markParts(s, parts, origin)
		return parts
	})
	return Args{filled.(*value.Object)}
}

// Permissions returns what a node of the type may touch with the given parameters.
func (b *Binding) Permissions(args Args) (r Permissions) {
	if b.typ.Permissions != nil {
		r = b.typ.Permissions(args)
	}
	if b.typ.Flow == Undeclared {
		r.Source = cmp.Or(r.Source, "the output of")
		r.Needs = append(r.Needs, policy.Node(b.typ.ShortName(), "it does not say what it can reach"))
	}
	return r
}

package node

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Use is a parameter that holds an expression or a script, together with the data that it may read.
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
		if code, ok := b.converted.Get(p.Name).(string); ok && p.Script {
			// A script is handed all of the input, whether it names that or not.
			references := append(expr.References(code), expr.Reference{Kind: expr.ToInput})
			b.uses = append(b.uses, Use{"parameters." + p.Name, references})
		}
	}
}

// Overlaps reports whether the use is the given parameter, lies within it, or contains it.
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

// takeTrustInput reads the parameter [TrustInput], and returns the others. It reports a misspelling
// of that name, which the type's own parameters would give no hint for.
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

// markUntrustedParts marks those of a slot's parts that have read untrusted data.
func (b *Binding) markUntrustedParts(s *slot, parts expr.Parts, origin func([]expr.Reference) *taint.Origin) {
	for i, references := range s.references {
		parts[i].Untrusted = parts[i].Evaluated && !b.trusting && origin(references) != nil
	}
}

// Sketch returns the parameters as far as they are known before a run. It is like
// [Binding.Constants], but a parameter that has Pieces keeps the text around its expressions. Each
// expression gives a digit, which is marked as untrusted if origin returns an origin for it.
func (b *Binding) Sketch(origin func([]expr.Reference) *taint.Origin) Args {
	return b.fillSlots(func(s *slot) any {
		if !s.param.Pieces {
			return Unknown
		}
		parts := s.template.Sketch("1")
		b.markUntrustedParts(s, parts, origin)
		return parts
	})
}

// Repeatable returns what [Type.Repeatable] says of the node.
func (b *Binding) Repeatable() bool {
	trusted := func([]expr.Reference) *taint.Origin { return nil }
	return b.typ.Repeatable != nil && b.typ.Repeatable(b.Sketch(trusted))
}

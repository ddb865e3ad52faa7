package node

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// masking lists the parameters of a node that leave for a model or for people, as [Permissions] does.
// Its zero value masks nothing.
type masking struct {
	outbound, partlyOutbound []string
}

// findMasking goes by the parameters as they are written, since what to mask must be known before
// any expression is evaluated.
func (b *Binding) findMasking() masking {
	trusted := func([]expr.Reference) *taint.Origin { return nil }
	permissions := b.Permissions(b.Sketch(trusted))
	return masking{outbound: permissions.Outbound, partlyOutbound: permissions.PartlyOutbound}
}

// masking returns what the step has to mask, which is nothing if the execution has no secrets.
func (c *Call) masking() masking {
	if c.MaskedScope == nil {
		return masking{}
	}
	return c.Binding.masking()
}

// scopeFor returns what the expressions in a field can see.
func (c *Call) scopeFor(field string) expr.Scope {
	m := c.masking()
	overlaps := func(parameter string) bool {
		return parameter == AllParameters || Use{Field: field}.Overlaps(parameter)
	}
	if slices.ContainsFunc(m.outbound, overlaps) || slices.ContainsFunc(m.partlyOutbound, overlaps) {
		return c.MaskedScope
	}
	return c.Scope
}

// CommandInput returns the input items for a command's stdin. They are masked if the command
// starts an agent.
func (c *Call) CommandInput() []value.Item {
	if slices.Contains(c.masking().partlyOutbound, Kept) {
		return c.MaskedScope.Input()[:len(c.Input)]
	}
	return c.Input
}

// maskOutbound masks the secrets that outbound parameters still have after their expressions have
// been evaluated: those that are written in the workflow, or that an expression has read itself.
func (c *Call) maskOutbound(args Args) Args {
	outbound := c.masking().outbound
	if outbound == nil {
		return args
	}
	// An ordinary word stays, also if the step has it as its own password.
	redactor := c.Redactor.Parent()
	masked := args.Clone()
	for name, v := range args.All() {
		if slices.Contains(outbound, AllParameters) || slices.Contains(outbound, name) {
			masked.Set(name, c.maskParameter(redactor, name, v))
		}
	}
	return Args{masked}
}

// maskParameter masks the value of a parameter, or each of its pieces.
func (c *Call) maskParameter(redactor *secret.Redactor, name string, v any) any {
	parts, inPieces := v.(expr.Parts)
	if !inPieces {
		v = redactor.Value(v)
		c.warnIfMasked(name, v)
		return v
	}
	parts = slices.Clone(parts)
	for i := range parts {
		parts[i].Value = c.maskParameter(redactor, name, parts[i].Value)
	}
	return parts
}

// warnIfMasked tells the workflow's author why a parameter is not what they may expect.
func (c *Call) warnIfMasked(parameter string, v any) {
	value.MapStrings(v, func(text string) string {
		if strings.Contains(text, secret.Mask) {
			c.Warn("parameters.%s is sent with %s in place of a secret", parameter, secret.Mask)
		}
		return text
	})
}

package node

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

var errUnknownParameter = errors.New("unknown parameter")

// requiredError says that a parameter has no value, and needs one.
type requiredError struct{ param *Param }

func (requiredError) Error() string { return "it is required" }

// Conform checks settings that hold no expressions against their descriptions, converts them and
// fills in defaults. v may be nil.
func Conform(params []Param, v any, report func(field string, err error)) Args {
	o, err := value.AsObject(v)
	if err != nil && v != nil {
		report("the top level", err)
	}
	c := converter{report: func(field string, err error) { report(strings.TrimPrefix(field, "."), err) }}
	return Args{c.object(params, "", o)}
}

// converter checks values against their descriptions, converts them and fills in defaults.
type converter struct {
	// version chooses among the parameters.
	version float64
	report  func(field string, err error)
	// tolerate, if set, reports whether a value may stay although it is wrong.
	tolerate func(field string, err error) bool
	// reportMisplaced, if set, is told of each parameter that only other versions have. Such a
	// parameter is left out.
	reportMisplaced func(field string)

	// compile, if set, may replace a text with a slot, which is converted once it has been
	// evaluated. It is not set for what an expression gave, so data is never evaluated.
	compile func(p *Param, field, text string) *slot
	// expressionFields, unless it is nil, lists the only fields that may hold an expression.
	expressionFields []string
	// opaqueText keeps compile from looking into a text that holds JSON.
	opaqueText bool
}

// value returns v converted, or a slot if it has expressions, or nil after reporting an error.
func (c converter) value(p *Param, field string, v any) any {
	if p.Literal || p.Ignored {
		c.compile = nil
	}
	if text, isText := v.(string); isText && c.mayCompile(field) {
		if s := c.compile(p, field, text); s != nil {
			return s
		}
		if c.opaqueText {
			c.compile = nil
		}
	}
	converted, err := c.toKind(p, field, v)
	if err == nil && p.Check != nil && !hasSlot(converted) {
		err = p.Check(converted)
	}
	if err == nil {
		return converted
	}
	// A text that is not among the choices is still a text.
	if _, isText := v.(string); isText && p.Kind == String {
		converted = v
	}
	if converted != nil && c.tolerate != nil && c.tolerate(field, err) {
		return converted
	}
	c.report(field, err)
	return nil
}

func (c converter) mayCompile(field string) bool {
	return c.compile != nil && (c.expressionFields == nil || slices.Contains(c.expressionFields, field))
}

func (c converter) toKind(p *Param, field string, v any) (any, error) {
	switch p.Kind {
	case String:
		return toText(p, v)
	case Number, Integer:
		return toNumber(p, v)
	case Boolean:
		return value.AsBool(v)
	case List:
		list, err := value.AsList(v)
		return c.list(p.Of, field, list), err
	case Map:
		o, err := value.AsObject(v)
		return c.members(p.Of, field, o), err
	case Object:
		o, err := value.AsObject(v)
		if err != nil {
			return nil, err
		}
		return c.object(p.Fields, field, o), nil
	}
	return c.anything(field, v), nil
}

// anything returns a value of any kind as it is, but for the expressions in it.
func (c converter) anything(field string, v any) any {
	if c.compile == nil {
		return v
	}
	element := &Param{Kind: Any}
	switch v := v.(type) {
	case []any:
		return c.list(element, field, v)
	case *value.Object:
		return c.members(element, field, v)
	}
	return v
}

func toText(p *Param, v any) (string, error) {
	text, err := value.AsText(v)
	if err != nil {
		return "", err
	}
	if p.Choices != nil && !slices.Contains(p.Choices, text) {
		return "", fmt.Errorf("%s is not allowed%s", value.Describe(text), suggest.Hint(text, p.Choices))
	}
	return text, nil
}

func toNumber(p *Param, v any) (any, error) {
	n, err := value.AsNumber(v)
	if err != nil {
		return nil, err
	}
	f := n.Float()
	if p.Kind == Integer && f != math.Trunc(f) {
		return nil, fmt.Errorf("expected a whole number, got %s", n)
	}
	if p.Max != 0 && (f < p.Min || f > p.Max) {
		return nil, fmt.Errorf("expected a number from %s to %s, got %s", value.Float(p.Min), value.Float(p.Max), n)
	}
	return n, nil
}

func (c converter) list(element *Param, field string, list []any) []any {
	converted := make([]any, len(list))
	for i, v := range list {
		converted[i] = c.value(element, fmt.Sprintf("%s[%d]", field, i), v)
	}
	return converted
}

func (c converter) members(member *Param, field string, o *value.Object) *value.Object {
	converted := &value.Object{}
	for key, v := range o.All() {
		converted.Set(key, c.value(member, field+"."+key, v))
	}
	return converted
}

// object converts the members of o that params describe, and reports any others.
func (c converter) object(params []Param, field string, o *value.Object) *value.Object {
	converted := &value.Object{}
	names := make([]string, 0, len(params))
	for i := range params {
		p := &params[i]
		if !p.In(c.version) {
			continue
		}
		names = append(names, p.Name)
		path := field + "." + p.Name
		v, isSet := lookUp(p, o)
		if isSet && p.Rewrite != nil {
			v = p.Rewrite(v, o)
		}
		if !isSet && p.Required {
			c.reportMissing(p, path)
			continue
		}
		if !isSet {
			v, isSet = defaultOf(p)
		}
		if isSet {
			converted.Set(p.Name, c.value(p, path, v))
		}
	}
	for key := range o.All() {
		if !slices.Contains(names, key) {
			c.reportUnknown(params, field, key, names)
		}
	}
	return converted
}

func (c converter) reportMissing(p *Param, field string) {
	_, mayBeEmpty := defaultOf(p)
	if mayBeEmpty && c.tolerate != nil && c.tolerate(field, requiredError{p}) {
		return
	}
	c.report(field, requiredError{p})
}

// lookUp returns the value that o has for a parameter. Null and blank text count as no value,
// since forms save "" for an empty field.
func lookUp(p *Param, o *value.Object) (v any, isSet bool) {
	v, present := o.Lookup(p.Name)
	if p.Kind == Any && present {
		return v, true
	}
	if text, isText := v.(string); isText {
		return v, p.KeepBlank || strings.TrimSpace(text) != ""
	}
	return v, v != nil
}

// defaultOf returns what stands in for a parameter that is not set. For an object that is an empty
// one, so that its fields get their own defaults.
func defaultOf(p *Param) (v any, exists bool) {
	if p.Default != nil {
		return p.Default, true
	}
	if p.Kind == Object && !slices.ContainsFunc(p.Fields, func(f Param) bool { return f.Required }) {
		return &value.Object{}, true
	}
	return nil, false
}

func (c converter) reportUnknown(params []Param, field, key string, known []string) {
	inOtherVersion := slices.ContainsFunc(params, func(p Param) bool { return p.Name == key })
	if inOtherVersion && c.reportMisplaced != nil {
		c.reportMisplaced(field + "." + key)
		return
	}
	c.report(field+"."+key, fmt.Errorf("%w%s", errUnknownParameter, suggest.Hint(key, known)))
}

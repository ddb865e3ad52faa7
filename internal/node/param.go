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

// Kind is the type of a parameter.
type Kind string

// The kinds of parameter.
const (
	String  Kind = "string"
	Number  Kind = "number"
	Integer Kind = "integer"
	Boolean Kind = "boolean"
	List    Kind = "list"   // of Param.Of
	Map     Kind = "map"    // from any name to Param.Of
	Object  Kind = "object" // with Param.Fields
	Any     Kind = "any"
)

// Param describes a parameter, or a part of one.
type Param struct {
	Name     string
	Kind     Kind
	Doc      string
	Required bool
	Default  any // a JSON value

	Choices  []string // for a String
	Min, Max float64  // for a Number or an Integer, if Max is not 0
	Of       *Param
	Fields   []Param

	// Since and Before bound the versions of the type that have the parameter;
	// zero leaves a side open. A name may be described once for each range, with
	// another default or shape.
	Since, Before float64

	// Check refuses a converted value for a reason of the type's own.
	Check func(v any) error

	// Literal means that the value is never an expression.
	Literal bool
	// Script marks a Literal that is JavaScript, which can read all of the input.
	Script bool
	// Pieces keeps text and expressions apart; read it with [Args.Parts].
	Pieces bool
	// Deferred leaves an expression, in a parameter of kind Any, for
	// [Call.Evaluate].
	Deferred bool
	// MayBeEmpty lets an expression give nothing, which then counts as unset. In
	// a type with effects that is otherwise an error: a missing working
	// directory must not turn into the default one.
	MayBeEmpty bool
	// KeepBlank makes empty text, and text that is only spaces, a value like any
	// other. Otherwise it counts as unset.
	KeepBlank bool
	// HoldsWorkflow marks text whose expressions are another workflow's.
	HoldsWorkflow bool
	// Ignored marks what only n8n's editor uses. It is left out of the docs.
	Ignored bool
}

// Ignored describes a parameter that only n8n's editor uses.
func Ignored(name string) Param { return Param{Name: name, Kind: Any, Ignored: true} }

// In reports whether a version of the type has the parameter.
func (p *Param) In(version float64) bool {
	return version >= p.Since && (p.Before == 0 || version < p.Before)
}

// Versioned returns params as ones that only a range of versions has.
func Versioned(since, before float64, params ...Param) []Param {
	for i := range params {
		params[i].Since, params[i].Before = since, before
	}
	return params
}

// Conform checks settings that hold no expressions. v may be nil.
func Conform(params []Param, v any, report func(field string, err error)) Args {
	o, err := value.AsObject(v)
	if err != nil && v != nil {
		report("the top level", err)
	}
	c := conformer{report: func(field string, err error) { report(strings.TrimPrefix(field, "."), err) }}
	return Args{c.object(params, "", o)}
}

// conformer checks values against their descriptions, converts them and fills
// in defaults.
type conformer struct {
	report func(field string, err error)
	// version chooses among the parameters. misplaced, if set, is told of those
	// that only other versions have, which are left out.
	version   float64
	misplaced func(field string)
	// compile, if set, may replace a text by a slot, to be conformed once it has
	// been evaluated. It is not set for what an expression gave, so data is
	// never evaluated.
	compile func(p *Param, field, text string) *slot
	// only, unless it is nil, lists the fields that compile is asked about.
	only []string
	// opaqueText keeps compile from looking into text that holds JSON.
	opaqueText bool
}

func (c conformer) conform(p *Param, field string, v any) any {
	if p.Literal || p.Ignored {
		c.compile = nil
	}
	if text, ok := v.(string); ok && c.compile != nil && (c.only == nil || slices.Contains(c.only, field)) {
		if s := c.compile(p, field, text); s != nil {
			return s
		} else if c.opaqueText {
			c.compile = nil
		}
	}
	v, err := c.convert(p, field, v)
	if err == nil && p.Check != nil && !hasSlot(v) {
		err = p.Check(v)
	}
	if err != nil {
		c.report(field, err)
		return nil
	}
	return v
}

func (c conformer) convert(p *Param, field string, v any) (any, error) {
	switch p.Kind {
	case String:
		text, err := value.AsText(v)
		if err == nil && p.Choices != nil && !slices.Contains(p.Choices, text) {
			err = fmt.Errorf("%s is not allowed%s", value.Describe(text), suggest.Hint(text, p.Choices))
		}
		return text, err
	case Number, Integer:
		return convertNumber(p, v)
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
	anything := &Param{Kind: Any}
	switch v := v.(type) {
	case []any:
		if c.compile != nil {
			return c.list(anything, field, v), nil
		}
	case *value.Object:
		if c.compile != nil {
			return c.members(anything, field, v), nil
		}
	}
	return v, nil
}

func convertNumber(p *Param, v any) (any, error) {
	n, err := value.AsNumber(v)
	switch f := n.Float(); {
	case err != nil:
		return nil, err
	case p.Kind == Integer && f != math.Trunc(f):
		return nil, fmt.Errorf("expected a whole number, got %s", n)
	case p.Max != 0 && (f < p.Min || f > p.Max):
		return nil, fmt.Errorf("expected a number from %s to %s, got %s", value.Float(p.Min), value.Float(p.Max), n)
	}
	return n, nil
}

func (c conformer) list(of *Param, field string, list []any) []any {
	out := make([]any, len(list))
	for i, e := range list {
		out[i] = c.conform(of, fmt.Sprintf("%s[%d]", field, i), e)
	}
	return out
}

func (c conformer) members(of *Param, field string, o *value.Object) *value.Object {
	out := &value.Object{}
	for key, v := range o.All() {
		out.Set(key, c.conform(of, field+"."+key, v))
	}
	return out
}

func (c conformer) object(params []Param, field string, o *value.Object) *value.Object {
	out, names := &value.Object{}, make([]string, 0, len(params))
	for i := range params {
		if !params[i].In(c.version) {
			continue
		}
		p, path := &params[i], field+"."+params[i].Name
		names = append(names, p.Name)
		v, given := o.Lookup(p.Name)
		switch text, isText := v.(string); {
		case p.Kind == Any && given:
		case v != nil && (!isText || p.KeepBlank || strings.TrimSpace(text) != ""): // forms save "" for an empty field
		case p.Required:
			c.report(path, errors.New("it is required"))
			continue
		case p.Default != nil:
			v = p.Default
		case p.Kind == Object && !slices.ContainsFunc(p.Fields, func(f Param) bool { return f.Required }):
			v = &value.Object{} // for the defaults of its fields
		default:
			continue
		}
		out.Set(p.Name, c.conform(p, path, v))
	}
	for key := range o.All() {
		switch {
		case slices.Contains(names, key):
		case c.misplaced != nil && slices.ContainsFunc(params, func(p Param) bool { return p.Name == key }):
			c.misplaced(field + "." + key)
		default:
			c.report(field+"."+key, fmt.Errorf("unknown parameter%s", suggest.Hint(key, names)))
		}
	}
	return out
}

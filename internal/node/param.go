package node

import "github.com/nightherd-dev/nightherd/internal/value"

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

	// Rewrite changes a member of an object, as the workflow has written it, before it is converted.
	// It is not given what an expression gives.
	Rewrite func(v any, siblings *value.Object) any

	// Literal means that the value is never an expression.
	Literal bool
	// Script marks a Literal that is JavaScript, which can read all of the input.
	Script bool
	// Pieces keeps text and expressions apart; read it with [Args.Parts].
	Pieces bool
	// ShellLine marks Pieces in which the strings that an expression joins with + or in a template
	// string count as text, and not as part of a value.
	ShellLine bool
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

// isElement reports whether p describes the elements of a list or a map, which have no name.
func (p *Param) isElement() bool { return p.Name == "" }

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

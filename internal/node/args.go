package node

import (
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Args holds a node's parameters for one item, converted and with defaults. A
// parameter that is unset reads as its zero value.
type Args struct{ *value.Object }

// Has reports whether a parameter is set.
func (a Args) Has(name string) bool { return !value.Missing(a.Get(name)) }

// String returns a String parameter.
func (a Args) String(name string) string { return value.Text(a.Get(name)) }

// Bool returns a Boolean parameter.
func (a Args) Bool(name string) bool { return a.Get(name) == true }

// Float returns a Number parameter.
func (a Args) Float(name string) float64 {
	n, _ := a.Get(name).(value.Number)
	return n.Float()
}

// Int returns an Integer parameter.
func (a Args) Int(name string) int { return int(a.Float(name)) }

// Nested returns an Object or Map parameter.
func (a Args) Nested(name string) Args {
	o, _ := a.Get(name).(*value.Object)
	return Args{o}
}

// List returns a List parameter.
func (a Args) List(name string) []any {
	list, _ := a.Get(name).([]any)
	return list
}

// Strings returns a List of String.
func (a Args) Strings(name string) []string {
	var list []string
	for _, v := range a.List(name) {
		list = append(list, value.Text(v))
	}
	return list
}

// Names returns a [NameList], or a String parameter that lists names separated by commas.
func (a Args) Names(name string) []string {
	if a.List(name) != nil {
		return a.Strings(name)
	}
	var names []string
	for each := range strings.SplitSeq(a.String(name), ",") {
		if each = strings.TrimSpace(each); each != "" {
			names = append(names, each)
		}
	}
	return names
}

// Objects returns a List of Object.
func (a Args) Objects(name string) []Args {
	var list []Args
	for _, v := range a.List(name) {
		o, _ := v.(*value.Object)
		list = append(list, Args{o})
	}
	return list
}

// Parts returns a parameter that has Pieces set.
func (a Args) Parts(name string) expr.Parts {
	if parts, ok := a.Get(name).(expr.Parts); ok {
		return parts
	}
	return expr.Parts{{Value: a.Get(name)}}
}

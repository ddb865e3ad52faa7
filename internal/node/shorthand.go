package node

import (
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Flag describes a boolean parameter that is false by default.
func Flag(name, doc string) Param {
	return Param{Name: name, Kind: Boolean, Default: false, Doc: doc}
}

// ObjectOf describes the elements of a list as objects with the given fields. It is for [Param.Of].
func ObjectOf(fields ...Param) *Param {
	return &Param{Kind: Object, Fields: fields}
}

// NameList describes names that are given as a list, or as text with commas between them. [Args.Names] reads it.
func NameList(name, doc string) Param {
	return Param{Name: name, Kind: Any, Check: checkNames, Doc: doc + " It is a list of names, or names separated by commas."}
}

func checkNames(v any) error {
	names, isList := v.([]any)
	if !isList {
		names = []any{v}
	}
	for _, name := range names {
		if _, err := value.AsText(name); err != nil && !value.Missing(v) {
			return fmt.Errorf("expected names, got %s", value.Describe(name))
		}
	}
	return nil
}

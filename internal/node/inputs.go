package node

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ConformInputs checks what a workflow is given against the inputs that it declares. It returns a
// value for each of them: converted, or the default, or else null. The error names all that is wrong.
func ConformInputs(inputs []Param, given *value.Object) (*value.Object, error) {
	names := make([]string, len(inputs))
	for i, p := range inputs {
		names[i] = p.Name
	}
	var errs []error
	known := &value.Object{}
	for name, v := range given.All() {
		if slices.Contains(names, name) {
			known.Set(name, v)
			continue
		}
		errs = append(errs, fmt.Errorf("there is no input %q%s", name, suggest.Hint(name, names)))
	}
	for _, p := range inputs {
		// A number may be meant as text, as a version is. True and false are more likely meant for another input.
		if truth, isBool := known.Get(p.Name).(bool); isBool && p.Kind == String {
			errs = append(errs, fmt.Errorf("input %s: expected text, got %t; if that is meant, put it in quotes", p.Name, truth))
		}
	}
	args := Conform(inputs, known, func(field string, err error) { errs = append(errs, fmt.Errorf("input %s: %w", field, err)) })
	values := &value.Object{}
	for _, name := range names {
		values.Set(name, args.Get(name))
	}
	return values, errors.Join(errs...)
}

package outbound

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Locator describes a parameter that names something at a service: as plain text,
// or as n8n's editor saves it, in {"mode": …, "value": …}.
func Locator(name, doc string, required bool, modes ...string) node.Param {
	return node.Param{
		Name: name, Kind: node.Any, Required: required,
		Doc: doc + " It is text, or `{mode, value}` with the mode `" + strings.Join(modes, "`, `") + "`.",
		Check: func(v any) error {
			mode, _, err := locate(v)
			if err == nil && mode != "" && !slices.Contains(modes, mode) {
				err = fmt.Errorf("the mode %q is not allowed%s", mode, suggest.Hint(mode, modes))
			}
			return err
		},
	}
}

// Locate reads a [Locator]. Plain text has the mode "".
func Locate(args node.Args, name string) (mode, text string, err error) {
	if mode, text, err = locate(args.Get(name)); err == nil && text == "" {
		err = errors.New("it has no value")
	}
	if err != nil {
		err = fmt.Errorf("parameters.%s: %w", name, err)
	}
	return mode, text, err
}

func locate(v any) (mode, text string, err error) {
	if o, ok := v.(*value.Object); ok {
		mode, v = value.Text(o.Get("mode")), o.Get("value")
	}
	if !value.Missing(v) {
		text, err = value.AsText(v)
	}
	return mode, strings.TrimSpace(text), err
}

// Copy sets on body each of the named parameters that has a value.
func Copy(body *value.Object, args node.Args, names ...string) *value.Object {
	for _, name := range names {
		if args.Has(name) {
			body.Set(name, args.Get(name))
		}
	}
	return body
}

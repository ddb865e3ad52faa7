package outbound

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Locator describes what n8n calls a resource locator: a parameter that names something at a
// service, such as a channel. It is plain text, or {"mode": …, "value": …} as n8n's editor saves it.
func Locator(name, doc string, required bool, modes ...string) node.Param {
	return node.Param{
		Name:     name,
		Kind:     node.Any,
		Required: required,
		Doc:      doc + " It is text, or `{mode, value}` with the mode `" + strings.Join(modes, "`, `") + "`.",
		Check: func(v any) error {
			mode, _, err := parseLocator(v)
			if err != nil {
				return err
			}
			if mode != "" && !slices.Contains(modes, mode) {
				return fmt.Errorf("the mode %q is not allowed%s", mode, suggest.Hint(mode, modes))
			}
			return nil
		},
	}
}

// Locate reads a [Locator] parameter, which must have a value. Plain text has the mode "".
func Locate(args node.Args, name string) (mode, text string, err error) {
	mode, text, err = parseLocator(args.Get(name))
	if err != nil {
		return "", "", fmt.Errorf("parameters.%s: %w", name, err)
	}
	if text == "" {
		return "", "", fmt.Errorf("parameters.%s: it has no value", name)
	}
	return mode, text, nil
}

func parseLocator(v any) (mode, text string, err error) {
	if locator, ok := v.(*value.Object); ok {
		mode = value.Text(locator.Get("mode"))
		v = locator.Get("value")
	}
	if value.Missing(v) {
		return mode, "", nil
	}
	text, err = value.AsText(v)
	return mode, strings.TrimSpace(text), err
}

// CopyParams sets on body each of the named parameters that has a value.
func CopyParams(body *value.Object, args node.Args, names ...string) {
	for _, name := range names {
		if args.Has(name) {
			body.Set(name, args.Get(name))
		}
	}
}

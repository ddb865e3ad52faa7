package document

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxAliasedValues bounds what aliases may expand to, since a few lines of them
// can stand for billions of values.
const maxAliasedValues = 1_000_000

func parseYAML(text string) (any, error) {
	v, err := decodeYAML(text)
	if err != nil {
		problem, fromParser := strings.CutPrefix(err.Error(), "yaml: ")
		if fromParser {
			problem += likelyCause(text)
		}
		return nil, fmt.Errorf("invalid YAML: %s", problem)
	}
	return v, nil
}

// likelyCause names what editors and chat windows leave in a file, and the parser does not.
func likelyCause(text string) string {
	number := 0
	for line := range strings.Lines(text) {
		switch number++; {
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("; line %d is a Markdown fence", number)
		case strings.HasPrefix(line, "\t"):
			return fmt.Sprintf("; line %d is indented with a tab, where YAML needs spaces", number)
		case strings.Contains(line, ":\u00a0") || strings.HasPrefix(strings.TrimLeft(line, " -"), "\u00a0"):
			return fmt.Sprintf("; line %d has a no-break space (U+00A0) in place of a plain one", number)
		}
	}
	return ""
}

func decodeYAML(text string) (any, error) {
	dec := yaml.NewDecoder(strings.NewReader(text))
	var result any
	for {
		var root yaml.Node
		if err := dec.Decode(&root); errors.Is(err, io.EOF) {
			return result, nil
		} else if err != nil {
			return nil, err
		}
		v, err := new(converter).convert(root.Content[0], 0, false)
		switch {
		case err != nil:
			return nil, err
		case v != nil && result != nil:
			return nil, fmt.Errorf("line %d: a second document begins; a file holds one", root.Line)
		case v != nil:
			result = v
		}
	}
}

type converter struct{ aliased int }

func (c *converter) convert(n *yaml.Node, depth int, viaAlias bool) (any, error) {
	if viaAlias {
		if c.aliased++; c.aliased > maxAliasedValues {
			return nil, fmt.Errorf("line %d: aliases expand to more than %d values", n.Line, maxAliasedValues)
		}
	}
	if depth > value.MaxDepth {
		return nil, fmt.Errorf("line %d: %w", n.Line, value.ErrTooDeep)
	}
	switch n.Kind {
	case yaml.AliasNode:
		return c.convert(n.Alias, depth+1, true)
	case yaml.MappingNode:
		return c.mapping(n, depth, viaAlias)
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, e := range n.Content {
			var err error
			if list[i], err = c.convert(e, depth+1, viaAlias); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	return scalar(n)
}

func (c *converter) mapping(n *yaml.Node, depth int, viaAlias bool) (any, error) {
	o := &value.Object{}
	var merged []any
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key must be text; a value that starts with {{ needs quotes around it", key.Line)
		}
		v, err := c.convert(n.Content[i+1], depth+1, viaAlias)
		if err != nil {
			return nil, err
		}
		switch list, isList := v.([]any); {
		case key.Tag == "!!merge" && isList:
			merged = append(merged, list...)
		case key.Tag == "!!merge":
			merged = append(merged, v)
		case o.Has(key.Value):
			return nil, fmt.Errorf("line %d: the key %q appears twice", key.Line, key.Value)
		default:
			o.Set(key.Value, v)
		}
	}
	for _, m := range merged {
		defaults, ok := m.(*value.Object)
		if !ok {
			return nil, fmt.Errorf("line %d: << takes a mapping or a list of them", n.Line)
		}
		for key, v := range defaults.All() {
			if !o.Has(key) {
				o.Set(key, v)
			}
		}
	}
	return o, nil
}

// scalar keeps as text whatever JSON has no spelling for, so 0755 and
// 2026-01-02 reach a command as they were typed.
func scalar(n *yaml.Node) (any, error) {
	switch n.Tag {
	case "!!null":
		return nil, nil
	case "!!bool":
		return strings.EqualFold(n.Value, "true"), nil
	case "!!int", "!!float":
		if v, err := value.Parse(n.Value); err == nil {
			return v, nil
		}
	}
	if !strings.HasPrefix(n.Tag, "!!") {
		return nil, fmt.Errorf("line %d: %s is read as a YAML tag; put the value in quotes", n.Line, n.Tag)
	}
	return n.Value, nil
}

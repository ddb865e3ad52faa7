package document

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// These bound what aliases may expand to, since a few lines of them can stand for billions of values,
// or for thousands of copies of one long text.
const (
	maxAliasedValues = 1_000_000
	maxAliasedBytes  = MaxBytes
)

// ParseYAML reads a YAML document that is already in memory.
func ParseYAML(text string) (any, error) {
	v, err := decodeYAML(text)
	if err == nil {
		return v, nil
	}
	problem, fromParser := strings.CutPrefix(err.Error(), "yaml: ")
	if fromParser {
		problem += likelyCause(text)
	}
	return nil, fmt.Errorf("invalid YAML: %s", problem)
}

// likelyCause looks for what editors and chat windows leave in a file, because the parser's own
// message does not name it. It returns the end of a sentence, or "".
func likelyCause(text string) string {
	number, unquoted := 0, 0
	for line := range strings.Lines(text) {
		number++
		switch {
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("; line %d is a Markdown fence", number)
		case strings.HasPrefix(line, "\t"):
			return fmt.Sprintf("; line %d is indented with a tab, where YAML needs spaces", number)
		case strings.Contains(line, ":\u00a0") || strings.HasPrefix(strings.TrimLeft(line, " -"), "\u00a0"):
			return fmt.Sprintf("; line %d has a no-break space (U+00A0) in place of a plain one", number)
		case unquoted == 0 && needsQuotes(line):
			unquoted = number
		}
	}
	if unquoted > 0 {
		return fmt.Sprintf("; a value on line %d may need quotes around it", unquoted)
	}
	return ""
}

// needsQuotes reports whether a line that begins an element of a list, such as a step, is not valid by itself.
func needsQuotes(line string) bool {
	element, isElement := strings.CutPrefix(strings.TrimSpace(line), "- ")
	goesOn := strings.Count(element, `"`)%2 == 1 || strings.Count(element, "{")+strings.Count(element, "[") >
		strings.Count(element, "}")+strings.Count(element, "]")
	return isElement && !goesOn && !strings.Contains(element, "*") && yaml.Unmarshal([]byte(element), &yaml.Node{}) != nil
}

// decodeYAML returns the one document in text. Empty documents, as a stray "---" makes, do not count.
func decodeYAML(text string) (any, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var result any
	for {
		var root yaml.Node
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			return result, nil
		}
		if err != nil {
			return nil, err
		}
		v, err := (&converter{notesLines: hasSteps(root.Content[0])}).convert(root.Content[0], 0, false)
		if err != nil {
			return nil, err
		}
		if v == nil {
			continue
		}
		if result != nil {
			return nil, fmt.Errorf("line %d: a second document begins; a file holds one", root.Line)
		}
		result = v
	}
}

// converter turns YAML nodes into JSON values.
type converter struct {
	// These count the values that aliases have expanded to, and their text.
	aliasedValues, aliasedBytes int
	// notesLines has each object keep the lines of its keys.
	notesLines bool
}

// hasSteps reports whether a document may be a workflow in the short form, whose errors name their line.
func hasSteps(root *yaml.Node) bool {
	return root.Kind == yaml.MappingNode && slices.ContainsFunc(root.Content, func(key *yaml.Node) bool {
		return key.Value == "steps" || key.Value == "step"
	})
}

// countAliased counts a node that an alias has led to, with its keys if it has any.
func (c *converter) countAliased(n *yaml.Node) error {
	c.aliasedValues++
	c.aliasedBytes += len(n.Value)
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		c.aliasedBytes += len(n.Content[i].Value)
	}
	if c.aliasedValues > maxAliasedValues {
		return fmt.Errorf("line %d: aliases expand to more than %d values", n.Line, maxAliasedValues)
	}
	if c.aliasedBytes > maxAliasedBytes {
		return fmt.Errorf("line %d: aliases expand to more than %d MiB", n.Line, maxAliasedBytes>>20)
	}
	return nil
}

func (c *converter) convert(n *yaml.Node, depth int, viaAlias bool) (any, error) {
	if viaAlias {
		if err := c.countAliased(n); err != nil {
			return nil, err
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
		return c.sequence(n, depth, viaAlias)
	}
	return scalar(n)
}

func (c *converter) sequence(n *yaml.Node, depth int, viaAlias bool) (any, error) {
	list := make([]any, len(n.Content))
	for i, element := range n.Content {
		v, err := c.convert(element, depth+1, viaAlias)
		if err != nil {
			return nil, err
		}
		list[i] = v
	}
	return list, nil
}

func (c *converter) mapping(n *yaml.Node, depth int, viaAlias bool) (any, error) {
	o := &value.Object{}
	var merged []any // These are the values of "<<" keys.
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key must be text; a value that starts with {{ needs quotes around it", key.Line)
		}
		v, err := c.convert(n.Content[i+1], depth+1, viaAlias)
		if err != nil {
			return nil, err
		}
		if c.notesLines {
			o.SetLine("", n.Line)
			o.SetLine(key.Value, key.Line)
		}
		list, isList := v.([]any)
		switch {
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
	// A merged mapping gives only the keys that are not set yet.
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
	if isCutOff(n) {
		return nil, fmt.Errorf("line %d: the text ends before the #, which begins a comment; put the whole value in quotes", n.Line)
	}
	return n.Value, nil
}

// isCutOff reports whether a text without quotes goes on with a number, as in "Fix issue #12". YAML drops that as a comment.
func isCutOff(n *yaml.Node) bool {
	comment := strings.TrimPrefix(n.LineComment, "#")
	return n.Style == 0 && strings.IndexAny(comment, "0123456789") == 0
}

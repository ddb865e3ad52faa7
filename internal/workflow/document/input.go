package document

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// ReadInputFile reads the input of a workflow, which is JSON, YAML or JSON Lines. Lines become a list.
//
// In YAML, a number that would not be written back as it was typed, such as the version 1.10, stays text.
// Only the author knows which was meant, so a warning says so.
func ReadInputFile(path string) (content any, warnings []string, err error) {
	text, err := readFileText(path)
	if err != nil {
		return nil, nil, err
	}
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case extension == ".jsonl" || extension == ".ndjson":
		content, err = parseLines(text)
	case extension == ".yaml" || extension == ".yml" || extension != ".json" && !startsWithBracket(text):
		content, err = ParseYAML(text)
		content = keepSpelling(content, &warnings)
	default:
		content, err = parseJSONOrLines(text)
	}
	return content, warnings, err
}

// ReadInput reads the input of a workflow from r, as JSON or JSON Lines.
func ReadInput(r io.Reader) (any, error) {
	text, err := ReadText(r)
	if err != nil {
		return nil, err
	}
	return parseJSONOrLines(text)
}

// parseJSONOrLines takes text for JSON Lines if its first line is a whole value, and more follows.
func parseJSONOrLines(text string) (any, error) {
	first, _, hasMore := strings.Cut(strings.TrimSpace(text), "\n")
	if hasMore {
		if _, err := value.Parse(first); err == nil {
			return parseLines(text)
		}
	}
	return parseJSON(text)
}

// parseLines reads a JSON value from each line that is not blank.
func parseLines(text string) (any, error) {
	list := []any{}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if strings.TrimSpace(line) == "" {
			continue
		}
		v, err := value.ParseStrict(strings.TrimRight(line, "\r\n"))
		if err != nil {
			return nil, fmt.Errorf("invalid JSON Lines: line %d, %s", number, strings.TrimPrefix(err.Error(), "line 1, "))
		}
		list = append(list, v)
	}
	return list, nil
}

// keepSpelling turns into text each number in v that JavaScript would write differently. It changes v.
func keepSpelling(v any, warnings *[]string) any {
	switch v := v.(type) {
	case value.Number:
		shortest := value.Text(v)
		if shortest == string(v) {
			return v
		}
		if len(*warnings) < maxWarnings {
			const format = "%[1]s is read as text, since as a number it would become %[2]s; write %[2]s for the number, or %[1]q"
			*warnings = append(*warnings, fmt.Sprintf(format, v, shortest))
		}
		return string(v)
	case []any:
		for i, element := range v {
			v[i] = keepSpelling(element, warnings)
		}
	case *value.Object:
		for key, member := range v.All() {
			v.Set(key, keepSpelling(member, warnings))
		}
	}
	return v
}

package project

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// YAML returns the settings as lines of the file. Whatever they hold, it has only printable ASCII
// and line breaks, so a stranger's text cannot hide a part of them on a terminal.
func (s Settings) YAML() string { return yamlLines(s.Keys()) }

// YAMLToAdd returns the lines that add more to a file with these settings. Each takes the place of
// the file's line for the same key.
func (s Settings) YAMLToAdd(more Settings) string {
	all := s.With(more).Keys()
	changed := &value.Object{}
	for name := range more.Keys().All() {
		changed.Set(name, all.Get(name))
	}
	return yamlLines(changed)
}

func yamlLines(keys *value.Object) string {
	var lines strings.Builder
	for name, v := range keys.All() {
		if name == "services" {
			lines.WriteString("services:\n")
			for _, service := range v.([]any) {
				lines.WriteString("  - " + flow(service) + "\n")
			}
			continue
		}
		text := flow(v)
		if line, isText := v.(string); isText && isPlain(line) {
			text = line
		}
		lines.WriteString(name + ": " + text + "\n")
	}
	return lines.String()
}

// flow writes a value on one line.
func flow(v any) string {
	var parts []string
	switch v := v.(type) {
	case string:
		if isPlain(v) && !strings.ContainsAny(v, ",[]{}:?") {
			return v
		}
		return strconv.QuoteToASCII(v)
	case []any:
		for _, element := range v {
			parts = append(parts, flow(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *value.Object:
		for name, member := range v.All() {
			parts = append(parts, flow(name)+": "+flow(member))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return value.JSON(v)
}

// isPlain reports whether YAML reads a text as itself if it has no quotes.
func isPlain(text string) bool {
	if !regexp.MustCompile(`^[\w./~][ -~]*$`).MatchString(text) {
		return false
	}
	read, err := document.ParseYAML(text)
	again, isText := read.(string)
	return err == nil && isText && again == text
}

// Flags returns the flags that give the settings, or "" if one of them has none.
func (s Settings) Flags() string {
	var words []string
	for name, v := range s.Keys().All() {
		flag := FlagOf(name)
		if flag == "" {
			return ""
		}
		if v == true {
			words = append(words, flag)
			continue
		}
		elements, isList := v.([]any)
		if !isList {
			elements = []any{v}
		}
		for _, element := range elements {
			argument := value.Text(element)
			if name == "ports" {
				argument = "localhost:" + argument
			}
			if !regexp.MustCompile(`^[\w./~][\w./:@+-]*$`).MatchString(argument) {
				argument = shell.Quote(argument)
			}
			words = append(words, flag, argument)
		}
	}
	return strings.Join(words, " ")
}

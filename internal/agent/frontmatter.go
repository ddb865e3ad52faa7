package agent

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	frontMatter = regexp.MustCompile(`(?s)\A\s*---[ \t\r]*\n(.*?\n)??---[ \t\r]*(?:\n|\z)`)
	fieldName   = regexp.MustCompile(`\A[A-Za-z][\w-]*\z`)
	fieldStart  = regexp.MustCompile(`(?m)^([A-Za-z][\w-]*):`)
)

// withoutFrontMatterFields removes some fields from the YAML at the top of a Markdown file.
//
// YAML has many ways to spell a name, and parsers disagree about some of them. So the result
// always starts with front matter that is written here, with one plain field on each line.
func withoutFrontMatterFields(markdown string, unwanted []string) string {
	body := strings.TrimPrefix(markdown, "\uFEFF")
	var fields map[string]any
	if match := frontMatter.FindStringSubmatch(body); match != nil {
		fields = parseFrontMatter(match[1])
		body = body[len(match[0]):]
	}

	var text strings.Builder
	text.WriteString("---\n")
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		isUnwanted := slices.ContainsFunc(unwanted, func(other string) bool { return foldFieldName(other) == foldFieldName(name) })
		encoded, err := json.Marshal(fields[name])
		if err != nil || isUnwanted || !fieldName.MatchString(name) {
			continue
		}
		// Claude Code ends the front matter at three dashes, even inside a string.
		text.WriteString(name + ": " + strings.ReplaceAll(string(encoded), "---", `\u002d\u002d\u002d`) + "\n")
	}
	return text.String() + "---\n" + body
}

// foldFieldName makes mcpServers, mcp_servers and mcp-servers the same name.
func foldFieldName(name string) string {
	return strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name))
}

// parseFrontMatter is as forgiving as Claude Code. People write fields that are not valid YAML,
// such as "description: Use when: a test fails". Such a field is taken as text.
func parseFrontMatter(text string) map[string]any {
	var fields map[string]any
	if yaml.Unmarshal([]byte(text), &fields) == nil {
		return fields
	}
	fields = map[string]any{}
	starts := fieldStart.FindAllStringSubmatchIndex(text, -1)
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		name := text[start[2]:start[3]]
		var field map[string]any
		if yaml.Unmarshal([]byte(text[start[0]:end]), &field) == nil {
			fields[name] = field[name]
		} else {
			fields[name] = strings.TrimSpace(text[start[1]:end])
		}
	}
	return fields
}

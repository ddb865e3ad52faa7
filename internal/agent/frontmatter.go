package agent

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// frontMatterOpening has a comment because a parser may miss the end of front matter that is
// empty, and read on into the body.
const frontMatterOpening = "---\n# A copy made by nightherd.\n"

var (
	frontMatter = lazyRegexp(`(?s)\A\s*---[ \t\r]*\n(.*?\n)??---[ \t\r]*(?:\n|\z)`)
	fieldName   = lazyRegexp(`\A[A-Za-z][\w-]*\z`)
	fieldStart  = lazyRegexp(`(?m)^([A-Za-z][\w-]*):`)
)

// rewriteFrontMatter removes some fields from the YAML at the top of a Markdown file, and adds
// the defaults that it lacks.
//
// YAML has many ways to spell a name, and parsers disagree about some of them. So the result
// always starts with front matter that is written here, with one plain field on each line.
func rewriteFrontMatter(markdown string, unwanted []string, defaults *value.Object) string {
	body := strings.TrimPrefix(markdown, "\uFEFF")
	fields := &value.Object{}
	if match := frontMatter().FindStringSubmatch(body); match != nil {
		fields = parseFrontMatter(match[1])
		body = body[len(match[0]):]
	}
	for name, field := range defaults.All() {
		if !fields.Has(name) {
			fields.Set(name, field)
		}
	}

	var text strings.Builder
	text.WriteString(frontMatterOpening)
	for name, field := range fields.All() {
		isUnwanted := slices.ContainsFunc(unwanted, func(other string) bool { return foldFieldName(other) == foldFieldName(name) })
		if isUnwanted || !fieldName().MatchString(name) {
			continue
		}
		// Claude Code ends the front matter at three dashes, even inside a string.
		text.WriteString(name + ": " + strings.ReplaceAll(value.JSON(field), "---", `\u002d\u002d\u002d`) + "\n")
	}
	return text.String() + "---\n" + body
}

// foldFieldName makes mcpServers, mcp_servers and mcp-servers the same name.
func foldFieldName(name string) string {
	return strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name))
}

// parseFrontMatter is as forgiving as Claude Code. People write fields that are not valid YAML,
// such as "description: Use when: a test fails". Such a field is taken as text.
func parseFrontMatter(text string) *value.Object {
	if fields, ok := parseYAMLObject(text); ok {
		return fields
	}
	fields := &value.Object{}
	starts := fieldStart().FindAllStringSubmatchIndex(text, -1)
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		name := text[start[2]:start[3]]
		if field, ok := parseYAMLObject(text[start[0]:end]); ok {
			fields.Set(name, field.Get(name))
		} else {
			fields.Set(name, strings.TrimSpace(text[start[1]:end]))
		}
	}
	return fields
}

func parseYAMLObject(text string) (*value.Object, bool) {
	parsed, err := document.ParseYAML(text)
	fields, isObject := parsed.(*value.Object)
	return fields, err == nil && isObject
}

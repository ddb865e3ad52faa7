package docgen

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// Markdown returns the sections of the node reference page.
func Markdown(types node.Types) string {
	var b strings.Builder
	for _, t := range types {
		anchor := strings.ToLower(strings.ReplaceAll(t.ShortName(), ".", ""))
		fmt.Fprintf(&b, "- [%s](#%s): %s\n", t.ShortName(), anchor, t.Summary)
	}
	for _, t := range types {
		fmt.Fprintf(&b, "\n## %s\n\n%s %s\n", t.ShortName(), t.Summary, typeDetails(t))
		writeMarkdownBody(&b, t.Doc, commonParams(t), t.Fields, t.Versions)
		if t.OperationsPage != "" {
			fmt.Fprintf(&b, "\nIts %d operations have [a page of their own](%s).\n", len(t.Operations), t.OperationsPage)
			continue
		}
		for _, op := range t.Operations {
			writeMarkdownOperation(&b, t.ShortName()+" "+operationTitle(op), op, t.Versions)
		}
	}
	return b.String()
}

// Operations returns the sections of a type's [node.Type.OperationsPage], after an index of them.
func Operations(t *node.Type) string {
	var index, sections strings.Builder
	index.WriteString("| Resource | Operations |\n|---|---|\n")
	for _, resource := range t.Resources() {
		fmt.Fprintf(&sections, "\n## %s\n", resource)
		var links []string
		for _, op := range t.Operations {
			if op.Resource == resource {
				links = append(links, fmt.Sprintf("[%s](#%s)", op.Name, strings.ToLower(resource+"-"+op.Name)))
				writeMarkdownOperation(&sections, operationTitle(op), op, t.Versions)
			}
		}
		fmt.Fprintf(&index, "| `%s` | %s |\n", resource, strings.Join(links, ", "))
	}
	return index.String() + sections.String()
}

// Table returns a Markdown table of params, or "" if there are none. A parameter that only some
// of the versions have gets a note that says which.
func Table(params []node.Param, versions ...float64) string {
	rows := paramRows(params, versions)
	if len(rows) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("| Name | Type | Default | Meaning |\n|---|---|---|---|\n")
	for _, row := range rows {
		defaultCell := row.defaultValue
		if row.required {
			defaultCell = "required"
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", row.name, row.kind, defaultCell, row.doc)
	}
	return b.String()
}

func writeMarkdownOperation(b *strings.Builder, heading string, op node.Operation, versions []float64) {
	fmt.Fprintf(b, "\n### %s\n", heading)
	writeMarkdownBody(b, strings.TrimSpace(op.Summary+" "+op.Doc), op.Params, op.Fields, versions)
}

func writeMarkdownBody(b *strings.Builder, doc string, params []node.Param, fields []node.Field, versions []float64) {
	if doc != "" {
		fmt.Fprintf(b, "\n%s\n", doc)
	}
	if table := Table(params, versions...); table != "" {
		fmt.Fprintf(b, "\n%s", table)
	}
	if len(fields) > 0 {
		b.WriteString("\n| Output field | Type | Meaning |\n|---|---|---|\n")
	}
	for _, f := range fields {
		// One entry may describe several fields, whose names it lists with commas.
		fmt.Fprintf(b, "| %s | %s | %s |\n", codeList(strings.Split(f.Name, ", ")), f.Type, f.Doc)
	}
}

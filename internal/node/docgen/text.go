package docgen

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// Text describes a type for a terminal. Operations that have a page of their own are only listed.
func Text(t *node.Type) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s\n", t.Summary, typeDetails(t))
	writeTextBody(&b, t.Doc, commonParams(t), t.Fields, t.Versions)
	if t.OperationsPage != "" {
		fmt.Fprintf(&b, "\nOperations (docs/%s):\n", t.OperationsPage)
	}
	for _, op := range t.Operations {
		if t.OperationsPage != "" {
			fmt.Fprintf(&b, "  %s\n      %s\n", operationTitle(op), op.Summary)
			continue
		}
		doc := fmt.Sprintf("Operation %s: %s %s", operationTitle(op), op.Summary, op.Doc)
		writeTextBody(&b, strings.TrimSpace(doc), op.Params, op.Fields, t.Versions)
	}
	return Plain(b.String())
}

func writeTextBody(b *strings.Builder, doc string, params []node.Param, fields []node.Field, versions []float64) {
	const entry = "  %s (%s)\n      %s\n"
	if doc != "" {
		fmt.Fprintf(b, "\n%s\n", doc)
	}
	rows := paramRows(params, versions)
	if len(rows) > 0 {
		b.WriteString("\nParameters:\n")
	}
	for _, row := range rows {
		fmt.Fprintf(b, entry, row.name, kindAndDefault(row), row.doc)
	}
	if len(fields) > 0 {
		b.WriteString("\nOutput fields:\n")
	}
	for _, f := range fields {
		fmt.Fprintf(b, entry, f.Name, f.Type, f.Doc)
	}
}

func kindAndDefault(row paramRow) string {
	switch {
	case row.required:
		return row.kind + ", required"
	case row.defaultValue != "":
		return row.kind + ", default " + row.defaultValue
	}
	return row.kind
}

// markdownLink matches a link. Its first group is the text, and its second the target.
var markdownLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[([^]]+)\]\(([^)]+)\)`) })

// Plain removes the Markdown from a description. A link becomes its text, followed by the page's path.
func Plain(text string) string {
	text = markdownLink().ReplaceAllString(text, "$1 (docs/$2)")
	return strings.NewReplacer("`", "", "**", "").Replace(text)
}

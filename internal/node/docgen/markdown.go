// Package docgen writes the descriptions of node types out, for people and
// for programs.
package docgen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// row is one parameter, or one field of a nested one.
type row struct{ name, kind, fallback, doc string }

// versionsOf returns those of versions that have p.
func versionsOf(p node.Param, versions []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(versions), func(v float64) bool { return !p.In(v) })
}

// rows lists params, which belong to some of all the type's versions.
func rows(prefix string, params []node.Param, some, all []float64) []row {
	var list []row
	for _, p := range params {
		if p.Ignored {
			continue
		}
		r := row{name: prefix + p.Name, kind: string(p.Kind), doc: p.Doc}
		if p.Of != nil && p.Of.Kind != node.Any {
			r.kind += " of " + string(p.Of.Kind) + "s"
		}
		if p.Required {
			r.fallback = "required"
		} else if p.Default != nil {
			r.fallback = "`" + value.JSON(p.Default) + "`"
		}
		if p.Choices != nil {
			r.doc += " One of `" + strings.Join(p.Choices, "`, `") + "`."
		}
		versions := versionsOf(p, some)
		if n := len(versions); n == 1 && len(all) > 1 {
			r.doc += fmt.Sprintf(" In version %v.", versions[0])
		} else if n > 1 && n < len(all) {
			r.doc += fmt.Sprintf(" In versions %v to %v.", versions[0], versions[n-1])
		}
		if p.Kind != node.Object {
			list = append(list, r)
		}
		list = append(list, rows(r.name+".", p.Fields, versions, all)...)
		if p.Of != nil {
			list = append(list, rows(r.name+"[].", p.Of.Fields, versions, all)...)
		}
	}
	return list
}

func facts(t *node.Type) string {
	text := fmt.Sprintf("Type `%s`, version %s.", t.Name, strings.ReplaceAll(strings.Trim(fmt.Sprint(t.Versions), "[]"), " ", ", "))
	if t.Outputs != nil {
		text += " Outputs: " + strings.Join(t.Outputs, ", ") + "."
	}
	if t.Credentials != nil {
		text += " Credentials: `" + strings.Join(t.Credentials, "`, `") + "`."
	}
	return text
}

// Table returns a Markdown table of params, or "" if there are none. It notes
// those that only some of the versions have.
func Table(params []node.Param, versions ...float64) string {
	var b strings.Builder
	for i, r := range rows("", params, versions, versions) {
		if i == 0 {
			b.WriteString("| Name | Type | Default | Meaning |\n|---|---|---|---|\n")
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", r.name, r.kind, r.fallback, r.doc)
	}
	return b.String()
}

// Markdown returns the sections of the node reference page.
func Markdown(types node.Types) string {
	var b strings.Builder
	for _, t := range types {
		fmt.Fprintf(&b, "- [%s](#%s): %s\n", t.ShortName(), strings.ToLower(strings.ReplaceAll(t.ShortName(), ".", "")), t.Summary)
	}
	for _, t := range types {
		fmt.Fprintf(&b, "\n## %s\n\n%s %s\n", t.ShortName(), t.Summary, facts(t))
		markdownBody(&b, t.Doc, commonParams(t), t.Fields, t.Versions)
		if t.OperationsPage != "" {
			fmt.Fprintf(&b, "\nIts %d operations have [a page of their own](%s).\n", len(t.Operations), t.OperationsPage)
			continue
		}
		for _, op := range t.Operations {
			markdownOperation(&b, t.ShortName()+" "+title(op), op, t.Versions)
		}
	}
	return b.String()
}

// Operations returns the sections of a type's [node.Type.OperationsPage].
func Operations(t *node.Type) string {
	var index, b strings.Builder
	index.WriteString("| Resource | Operations |\n|---|---|\n")
	for _, resource := range t.Resources() {
		fmt.Fprintf(&b, "\n## %s\n", resource)
		var links []string
		for _, op := range t.Operations {
			if op.Resource == resource {
				links = append(links, fmt.Sprintf("[%s](#%s)", op.Name, strings.ToLower(resource+"-"+op.Name)))
				markdownOperation(&b, title(op), op, t.Versions)
			}
		}
		fmt.Fprintf(&index, "| `%s` | %s |\n", resource, strings.Join(links, ", "))
	}
	return index.String() + b.String()
}

func title(op node.Operation) string { return strings.TrimSpace(op.Resource + " " + op.Name) }

func commonParams(t *node.Type) []node.Param { return slices.Concat(t.Selectors(""), t.Params) }

func markdownOperation(b *strings.Builder, heading string, op node.Operation, versions []float64) {
	fmt.Fprintf(b, "\n### %s\n", heading)
	markdownBody(b, strings.TrimSpace(op.Summary+" "+op.Doc), op.Params, op.Fields, versions)
}

func markdownBody(b *strings.Builder, doc string, params []node.Param, fields []node.Field, versions []float64) {
	if doc != "" {
		fmt.Fprintf(b, "\n%s\n", doc)
	}
	if table := Table(params, versions...); table != "" {
		fmt.Fprintf(b, "\n%s", table)
	}
	for i, f := range fields {
		if i == 0 {
			b.WriteString("\n| Output field | Type | Meaning |\n|---|---|---|\n")
		}
		fmt.Fprintf(b, "| `%s` | %s | %s |\n", strings.ReplaceAll(f.Name, ", ", "`, `"), f.Type, f.Doc)
	}
}

// Text describes a type for a terminal.
func Text(t *node.Type) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s\n", t.Summary, facts(t))
	textBody(&b, t.Doc, commonParams(t), t.Fields, t.Versions)
	if t.OperationsPage != "" {
		fmt.Fprintf(&b, "\nOperations (docs/%s):\n", t.OperationsPage)
	}
	for _, op := range t.Operations {
		if t.OperationsPage != "" {
			fmt.Fprintf(&b, "  %s\n      %s\n", title(op), op.Summary)
		} else {
			textBody(&b, strings.TrimSpace("Operation "+title(op)+": "+op.Summary+" "+op.Doc), op.Params, op.Fields, t.Versions)
		}
	}
	return Plain(b.String())
}

func textBody(b *strings.Builder, doc string, params []node.Param, fields []node.Field, versions []float64) {
	if doc != "" {
		fmt.Fprintf(b, "\n%s\n", doc)
	}
	for i, r := range rows("", params, versions, versions) {
		if i == 0 {
			b.WriteString("\nParameters:\n")
		}
		if r.fallback != "" && r.fallback != "required" {
			r.fallback = "default " + r.fallback
		}
		fmt.Fprintf(b, "  %s (%s)\n      %s\n", r.name, strings.TrimSuffix(r.kind+", "+r.fallback, ", "), r.doc)
	}
	for i, f := range fields {
		if i == 0 {
			b.WriteString("\nOutput fields:\n")
		}
		fmt.Fprintf(b, "  %s (%s)\n      %s\n", f.Name, f.Type, f.Doc)
	}
}

var link = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[([^]]+)\]\(([^)]+)\)`) })

// Plain removes the Markdown from a description.
func Plain(text string) string {
	text = link().ReplaceAllString(text, "$1 (docs/$2)")
	return strings.NewReplacer("`", "", "**", "").Replace(text)
}

// JSON describes a type for a program.
func JSON(t *node.Type) *value.Object {
	versions, operations := []any{}, []any{}
	for _, v := range t.Versions {
		versions = append(versions, value.Float(v))
	}
	for _, op := range t.Operations {
		operations = append(operations, value.NewObject(
			"resource", op.Resource, "operation", op.Name, "description", op.Summary, "parameters", paramsJSON(op.Params), "fields", fieldsJSON(op.Fields),
		))
	}
	outputs := t.Outputs
	if outputs == nil && t.Role != node.Note {
		outputs = []string{"main"}
	}
	return value.NewObject(
		"type", t.Name, "name", t.ShortName(), "description", t.Summary, "versions", versions, "outputs", value.Strings(outputs),
		"credentials", value.Strings(t.Credentials), "parameters", paramsJSON(commonParams(t)), "fields", fieldsJSON(t.Fields), "operations", operations,
	)
}

func fieldsJSON(fields []node.Field) []any {
	list := []any{}
	for _, f := range fields {
		list = append(list, value.NewObject("name", f.Name, "type", f.Type, "description", f.Doc))
	}
	return list
}

func paramsJSON(params []node.Param) []any {
	list := []any{}
	for _, p := range params {
		if !p.Ignored {
			o := value.NewObject("name", p.Name, "description", p.Doc, "required", p.Required, "default", p.Default)
			o.Merge(shapeJSON(p))
			if p.Since != 0 {
				o.Set("sinceVersion", value.Float(p.Since))
			}
			if p.Before != 0 {
				o.Set("beforeVersion", value.Float(p.Before))
			}
			list = append(list, o)
		}
	}
	return list
}

func shapeJSON(p node.Param) *value.Object {
	o := value.NewObject("type", string(p.Kind))
	if p.Choices != nil {
		o.Set("choices", value.Strings(p.Choices))
	}
	if p.Max != 0 {
		o.Merge(value.NewObject("min", value.Float(p.Min), "max", value.Float(p.Max)))
	}
	if p.Of != nil {
		o.Set("of", shapeJSON(*p.Of))
	}
	if p.Fields != nil {
		o.Set("fields", paramsJSON(p.Fields))
	}
	return o
}

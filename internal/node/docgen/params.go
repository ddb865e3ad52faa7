package docgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// paramRow describes one parameter, or one field of a nested parameter, in Markdown.
type paramRow struct {
	name         string // the whole path, such as mounts[].source
	kind         string
	required     bool
	defaultValue string // empty if there is none
	doc          string
}

// paramRows flattens the parameters of a node type that has the given versions.
func paramRows(params []node.Param, versions []float64) []paramRow {
	return nestedRows("", params, versions, versions)
}

// nestedRows flattens the fields of the parameter that prefix names. That parameter exists in
// parentVersions, which are some or all of allVersions.
func nestedRows(prefix string, params []node.Param, parentVersions, allVersions []float64) []paramRow {
	var rows []paramRow
	for _, p := range params {
		if p.Ignored {
			continue
		}
		versions := slices.DeleteFunc(slices.Clone(parentVersions), func(v float64) bool { return !p.In(v) })
		row := newParamRow(prefix, p)
		row.doc += versionNote(versions, allVersions)
		// An object is shown by the rows of its fields alone.
		if p.Kind != node.Object {
			rows = append(rows, row)
		}
		rows = append(rows, nestedRows(row.name+".", p.Fields, versions, allVersions)...)
		if p.Of != nil {
			rows = append(rows, nestedRows(row.name+"[].", p.Of.Fields, versions, allVersions)...)
		}
	}
	return rows
}

func newParamRow(prefix string, p node.Param) paramRow {
	row := paramRow{name: prefix + p.Name, kind: string(p.Kind), required: p.Required, doc: p.Doc}
	if p.Of != nil && p.Of.Kind != node.Any {
		row.kind += " of " + string(p.Of.Kind) + "s"
	}
	if p.Default != nil {
		row.defaultValue = "`" + value.JSON(p.Default) + "`"
	}
	if p.Choices != nil {
		row.doc += " One of " + codeList(p.Choices) + "."
	}
	return row
}

// versionNote says which versions have a parameter. It is empty if all of them do.
func versionNote(versions, allVersions []float64) string {
	switch len(versions) {
	case 0, len(allVersions):
		return ""
	case 1:
		return fmt.Sprintf(" In version %v.", versions[0])
	}
	return fmt.Sprintf(" In versions %v to %v.", versions[0], versions[len(versions)-1])
}

// codeList writes names as Markdown code, with commas between them.
func codeList(names []string) string {
	return "`" + strings.Join(names, "`, `") + "`"
}

// commonParams returns the parameters that a type has whichever operation is chosen.
func commonParams(t *node.Type) []node.Param { return slices.Concat(t.Selectors(""), t.Params) }

// operationTitle returns a title such as "project list". The resource is left out if there is none.
func operationTitle(op node.Operation) string { return strings.TrimSpace(op.Resource + " " + op.Name) }

// typeDetails gives a type's full name, versions, outputs and credentials, in Markdown.
func typeDetails(t *node.Type) string {
	var versions []string
	for _, version := range t.Versions {
		versions = append(versions, fmt.Sprint(version))
	}
	text := fmt.Sprintf("Type `%s`, version %s.", t.Name, strings.Join(versions, ", "))
	if t.Outputs != nil {
		text += " Outputs: " + strings.Join(t.Outputs, ", ") + "."
	}
	if t.Credentials != nil {
		text += " Credentials: " + codeList(t.Credentials) + "."
	}
	return text
}

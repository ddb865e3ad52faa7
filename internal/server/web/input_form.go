package web

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

const (
	// inputFieldPrefix comes before an input's name in the name of its field.
	inputFieldPrefix = "input."
	// hasInputFields is a hidden field. Without it, a box that is not ticked could not be told from a form that has none.
	hasInputFields = "fields"
	// upfrontInputs is how many inputs are shown at once. Later ones are folded away, unless they are required.
	upfrontInputs = 6
)

// inputForm has a field for each input that a workflow declares.
type inputForm struct{ Upfront, More []inputField }

type inputField struct {
	Name, Description string
	// Control is "checkbox", "select" or "text".
	Control string
	// Hint says how to write a value that is not plain text.
	Hint     string
	Choices  []string
	Text     string
	Required bool
}

// newInputForm fills the fields in as the request has them, if it has sent the form, and else with the defaults.
func newInputForm(inputs []node.Param, r *request) *inputForm {
	if len(inputs) == 0 {
		return nil
	}
	form := &inputForm{}
	for i, p := range inputs {
		field := newInputField(p)
		if r.field(hasInputFields) != "" {
			field.Text = r.field(inputFieldPrefix + p.Name)
		}
		if i < upfrontInputs || p.Required {
			form.Upfront = append(form.Upfront, field)
		} else {
			form.More = append(form.More, field)
		}
	}
	return form
}

func newInputField(p node.Param) inputField {
	field := inputField{Name: p.Name, Description: docgen.Plain(p.Doc), Control: "text", Required: p.Required, Text: value.Text(p.Default)}
	switch {
	case isCheckbox(p):
		field.Control = "checkbox"
	case p.Kind == node.Boolean:
		field.Control, field.Choices = "select", []string{"true", "false"}
	case p.Choices != nil:
		field.Control, field.Choices = "select", p.Choices
	case hasLines(p):
		field.Hint, field.Text = "One on each line", strings.Join(value.Each(p.Default, value.Text), "\n")
	case p.Kind == node.List || p.Kind == node.Map || p.Kind == node.Any:
		field.Hint = "JSON or YAML"
		if p.Default != nil && p.Default != "" {
			field.Text = value.JSON(p.Default)
		}
	}
	return field
}

// isCheckbox is false for a boolean that has no default, since neither answer may be taken for granted.
func isCheckbox(p node.Param) bool { return p.Kind == node.Boolean && p.Default != nil }

// hasLines reports whether an input is a list that is typed with one element on each line.
func hasLines(p node.Param) bool {
	return p.Kind == node.List && p.Of.Kind != node.Any && p.Of.Kind != node.Map && p.Of.Kind != node.List
}

// readInputForm returns the inputs as `nightherd run --input` would take them. The workflow checks their types.
func readInputForm(inputs []node.Param, r *request) (*value.Object, error) {
	given := &value.Object{}
	for _, p := range inputs {
		text := r.field(inputFieldPrefix + p.Name)
		isBlank := strings.TrimSpace(text) == ""
		switch {
		case isCheckbox(p):
			given.Set(p.Name, !isBlank)
		case isBlank && (p.Default == nil || p.Kind != node.String && !hasLines(p)): // It is left out.
		case hasLines(p):
			given.Set(p.Name, nonBlankLines(text))
		case p.Kind == node.List || p.Kind == node.Map || p.Kind == node.Any:
			parsed, err := document.ParseYAML(text)
			if err != nil {
				return nil, unprocessable(fmt.Sprintf("input %s: %v", p.Name, err))
			}
			given.Set(p.Name, parsed)
		default:
			given.Set(p.Name, text)
		}
	}
	return given, nil
}

func nonBlankLines(text string) []any {
	lines := []any{}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestSplitFindsTheEndOfEachExpression(t *testing.T) {
	for text, want := range map[string]string{
		"a {{ b }} c":                   "a <b> c",
		"{{a}}{{b}}":                    "<a><b>",
		"{{ {a: {b: 1}} }}}":            "<{a: {b: 1}}>}",
		"{{ `${{a: 1}.a}}}` }}":         "<`${{a: 1}.a}}}`>",
		"{{ /}}/.test(a) }}":            "</}}/.test(a)>",
		"{{.Id}} {{ .Name }} {{- end}}": "{{.Id}} {{ .Name }} {{- end}}",
		"{{ it's }} {{ b }}":            "<it's> <b>",
		"{{ a.join('\n\n') }}":          `<a.join('\n\n')>`,
		"{{ \"\n}}\" +\n`\n` }}":        "<\"\\n}}\" +\n`\n`>",
		"{{ it's\nlate }}":              "<it's\nlate>",
		"{{ a":                          "{{ a",
	} {
		var got strings.Builder
		for _, piece := range Split(text) {
			if piece.IsExpression {
				piece.Text = "<" + piece.Text + ">"
			}
			got.WriteString(piece.Text)
		}
		if got.String() != want {
			t.Errorf("%s: got %s, want %s", text, &got, want)
		}
	}
}

func TestAnyTextInQuotesStaysWithinItsExpression(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		source := value.JSON(random.Text(r) + "}}" + random.Text(r))
		want := []Piece{{Text: "a "}, {Text: source, IsExpression: true}, {Text: " b"}}
		if got := Split("a {{ " + source + " }} b"); !slices.Equal(got, want) {
			t.Fatalf("%s: got %v", source, got)
		}
	}
}

func TestAnExpressionRefersToJustTheFieldsThatItNames(t *testing.T) {
	isVariable := func(name string) bool { return name == "inputs" || name == "steps.a" }
	for source, want := range map[string]string{
		"inputs.x + steps.a?.['y'].z":      "[inputs x] [steps.a y] ",
		"inputs.x.trim()":                  "[inputs x] ",
		"inputs.hasField('x')":             "[inputs ] ",
		"inputs[999999999]":                "[inputs ] ",
		"inputs[name]":                     "[inputs ] ",
		"`${inputs.x}`":                    "[inputs x] ",
		"({inputs: 'inputs.x'}).inputs.y":  "",
		"ok ? inputs : {steps: 1, inputs}": "[inputs ] ",
	} {
		var got strings.Builder
		for _, reference := range CompileShort("{{ "+source+" }}", isVariable).References()[0] {
			fmt.Fprint(&got, []string{reference.Name, reference.Field}, " ")
		}
		if got.String() != want {
			t.Errorf("%s: got %q, want %q", source, &got, want)
		}
	}
}

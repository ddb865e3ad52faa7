package expr

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// pieces lists a template's text, and its expressions between « and ».
func pieces(t *Template) (list []string) {
	for _, s := range t.segments {
		if s.isExpression() {
			s.text = "«" + s.text + "»"
		}
		list = append(list, s.text)
	}
	return list
}

func TestWhichBracesAreExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"{{ $json.x }}":                  "«$json.x»",
		"{{$('A').item.json.x}}!":        "«$('A').item.json.x»!",
		"{{.Id}} of {{ $json.x }}":       "{{.Id}} of «$json.x»",
		"{{{ $json.x }}}":                "{«$json.x»}",
		"{{.Id}}":                        "",
		"{{ $.Values.a }} {{ $name }}":   "",
		"${{ secrets.TOKEN }}":           "",
		"{{ $jsonish }} {{ 1 + $json }}": "",
		"{{ $json.x }":                   "",
		"={{.Id}}":                       "«.Id»",
		"=a {{ 1 }}}} {{ 2":              "a «1»}} {{ 2",
	} {
		got := ""
		if template := Compile(text, true); template != nil {
			got = strings.Join(pieces(template), "")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
		if !strings.HasPrefix(text, "=") && Compile(text, false) != nil {
			t.Errorf("%s: it is a template without being marked as one", text)
		}
	}
}

// Whatever surrounds the expressions stays as it is, and whatever they give is never
// evaluated again.
func TestTextAroundExpressionsSurvives(t *testing.T) {
	r, e := rand.New(rand.NewPCG(1, 1)), newEvaluator(t, roomy)
	for range 3000 {
		marked, data := r.IntN(2) == 0, random.Text(r)+"{{ $json.x }}"
		var source, rendered string
		var want []string
		for range 1 + r.IntN(3) {
			text := "<" + random.Text(r) + []string{"{{.Id}}", "{{ $name }}", "}}", ""}[r.IntN(4)] + ">"
			text = strings.ReplaceAll(text, "$(", "$ (") // after braces, that would be n8n's
			for marked && strings.Contains(text, "{{") {
				text = strings.ReplaceAll(text, "{{", "{")
			}
			expression := pick(r, "$json.x", "$json['x']", "$json.x + ''", "$input.item.json.x")
			space := pick(r, "", " ", "\r\n\t")
			source += text + "{{" + space + expression + space + "}}"
			rendered += text + data
			want = append(want, text, "«"+expression+"»")
		}
		if marked {
			source = "=" + source
		}
		template := Compile(source, !marked)
		if diff := cmp.Diff(want, pieces(template)); diff != "" {
			t.Fatalf("%q (-want +got):\n%s", source, diff)
		}
		if got := outcome(t, e, template, stepWith(value.NewObject("x", data))); got != value.JSON(rendered) {
			t.Fatalf("%q: got %s, want %q", source, got, rendered)
		}
	}
}

func FuzzCompile(f *testing.F) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		f.Add(random.Text(r) + "{{ $json" + random.Text(r) + random.Text(r) + "}}" + random.Text(r))
	}
	f.Fuzz(func(t *testing.T, text string) {
		bare := func(s string) string { return strings.Join(strings.Fields(s), "") }
		var again strings.Builder
		for _, s := range Compile("="+text, false).segments {
			if s.isExpression() {
				s.text = "{{" + s.text + "}}"
			}
			again.WriteString(s.text)
		}
		if bare(again.String()) != bare(text) {
			t.Errorf("%q was split into %q", text, &again)
		}
	})
}

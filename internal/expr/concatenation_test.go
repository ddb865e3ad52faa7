package expr

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestWhichExpressionsAreTakenApart(t *testing.T) {
	for source, want := range map[string]string{
		`'echo "' + $json.a + '"'`:                `echo "«$json.a»"`,
		"`echo \"${$json.a}\" ${f(`x${1}`)}`;":    "echo \"«$json.a»\" «f(`x${1}`)»",
		`$json.n + 1 + " \x41\u{42}\n\'" + 2 * 3`: "«$json.n + 1» AB\n'«2 * 3»",
		"'a' + ('b' + $json.c) + `${'d' + e}`":    "ab«$json.c»d«e»",
		`'a ' + ($json.b ? '-c ' + $json.b : '')`: `a «($json.b ? '-c ' + $json.b : '')»`,
		`'a' + 'b'.repeat(2) + $json['c' + 'd']`:  `a«'b'.repeat(2)»«$json['c' + 'd']»`,
		`'a' + $json.b || 'c'`:                    `«'a' + $json.b || 'c'»`,
		`$json.a ? 'b' + 1 : 'c'`:                 `«$json.a ? 'b' + 1 : 'c'»`,
		`'1' + 2 - 3`:                             `«'1' + 2 - 3»`,
		`$json.a + $json.b`:                       `«$json.a + $json.b»`,
		`('a' + $json.b).trim()`:                  `«('a' + $json.b).trim()»`,
		"String.raw`a${1}`":                       "«String.raw`a${1}`»",
		`'a' +`:                                   `«'a' +»`,
		`'a') + ('b'`:                             `«'a') + ('b'»`,
	} {
		template := Compile("={{ "+source+" }}", false).SplitConcatenations()
		if got := strings.Join(pieces(template), ""); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestTakingApartDoesNotChangeTheText(t *testing.T) {
	operands := []string{
		`'a'`, `"\"\\\t\u00e9"`, `''`, `'\ud83d\ude00'`, "`b\\${ $`", "`c${$json.n + 1}d${$json.none}`", "`${$json.day}`",
		"1", "$json.n", "$json.list", "$json.null", "$json.none", "$json.none.fails", "('e' + 2)", "(1 + 2)", "-1", "typeof 1",
		"DateTime.fromMillis(5)", "`${DateTime.fromMillis(5)}`", "/x+/.source", "$json.list.last()",
	}
	operators := []string{" + ", " + ", " + ", " + ", "+/* c */", " // c\n+ ", " - ", " * ", " || ", " , ", " == "}
	scope := stepWith(value.NewObject("n", value.Int(7), "list", []any{"x", "y"}, "null", nil))
	e := newEvaluator(t, roomy)
	text := func(template *Template) string {
		parts, err := e.Evaluate(t.Context(), template, scope, 0, func(error) {})
		if err != nil {
			return "failed"
		}
		return parts.Value().(string)
	}
	r := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		chosen := []string{operands[r.IntN(len(operands))]}
		for range r.IntN(4) {
			chosen = append(chosen, operators[r.IntN(len(operators))], operands[r.IntN(len(operands))])
		}
		source := strings.Join(chosen, "")
		whole := Compile("=<{{ "+source+" }}>", false)
		if got, want := text(whole.SplitConcatenations()), text(whole); got != want {
			t.Fatalf("%s: got %q, want %q", source, got, want)
		}
	}
}

package expr

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

func TestASlashDividesOnlyAfterAnOperand(t *testing.T) {
	for source, want := range map[string]string{
		"a/b/c":        "a / b / c",
		"(a)/b/c":      "( a ) / b / c",
		"a++/b/c":      "a ++ / b / c",
		"a.in/b/c":     "a . in / b / c",
		"010/b/c":      "010 / b / c",
		"a=/b/g":       "a = /b/g",
		"typeof/=/":    "typeof /=/",
		"if((a))/b/g":  "if ( ( a ) ) /b/g",
		"a.if(a)/b/c":  "a . if ( a ) / b / c",
		"`${/}/}`/b/c": "`${ /}/ }` / b / c",
	} {
		var texts []string
		for token := range scan(source) {
			texts = append(texts, token.text)
		}
		if got := strings.TrimSpace(strings.Join(texts, " ")); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestTokensCoverTheSourceUpToTheFirstError(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for range 20000 {
		source := random.Text(r) + pick(r, "", "/", "/*", "0", "?=", "#", "\x00", "\xe2", "\xf0\x9f") + pick(r, "", random.Text(r))
		var joined strings.Builder
		var last token
		for last = range scan(source) {
			joined.WriteString(last.String())
		}
		if joined.String() != source[:last.end] || last.text == "" && last.end != len(source) {
			t.Fatalf("%q was read as %q", source, &joined)
		}
	}
}

package expr

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// randomList returns an expression for a list, twice: with first() and $if, and in
// plain JavaScript.
func randomList(r *rand.Rand, depth int) (extended, plain string) {
	if depth == 0 {
		list := pick(r, "[1, 2]", "[]", `["a.first()", '"']`, "[/[/)]\\/.first()/g.source]", "[8 / 2 / 2, 1.5e-3]", "[`)${'}'}.first()`]",
			"new Array(3, 4)", "Array.of(5)", "$json.l", "$json?.l", "$json['l']", "[typeof /'/]")
		return list, list
	}
	form := pick(r,
		[2]string{"[A.first(), 9]", "[A[0], 9]"},
		[2]string{"[A].first()", "[A][0]"},
		[2]string{"[A] /* ) */ . // '\n first ()", "[A][0]"},
		[2]string{"[!A.first(), -A.last() * 2]", "[!A[0], -A.at(-1) * 2]"},
		[2]string{"[...[A].last(), A?.first()]", "[...[A][0], A?.[0]]"},
		[2]string{"[$json.none?.a.b.first().c.last(), $json?.['l'].first?.()]", "[undefined, $json.l[0]]"},
		[2]string{"({ l: A })?.l.concat([7]).reverse()", "({ l: A }).l.concat([7]).toReversed()"},
		[2]string{"[`<${A.first()}>`]", "[`<${A[0]}>`]"},
		[2]string{"$if(A.isEmpty(), [0], A,)", "(A.length ? A : [0])"},
		[2]string{"[010, A.first /* ( */ ()]", "[8, A[0]]"},
		[2]string{"(() => { if (1) /'/.test(''); return[A].first(); })()", "A"},
		[2]string{"({ in: A })?. /**/ in.reverse()", "A.toReversed()"},
		[2]string{"(() => { let n = 4; if (n++ / 2) [A].first().length; return [A].first(); })()", "A"},
	)
	extended, plain = randomList(r, depth-1)
	return strings.NewReplacer("Array", "Array", "A", extended).Replace(form[0]), strings.ReplaceAll(form[1], "A", plain)
}

func TestRewritingKeepsTheMeaning(t *testing.T) {
	r, e := rand.New(rand.NewPCG(4, 4)), newEvaluator(t, roomy)
	scope := stepWith(value.NewObject("l", []any{"x", "y"}))
	for range 1000 {
		extended, plain := randomList(r, 1+r.IntN(3))
		var a, b Template // Compile would end them at "}}"
		a.addExpression(extended)
		b.segments = []segment{{text: plain, function: "(i) => __expression(i, () => " + plain + ")"}}
		if got, want := outcome(t, e, &a, scope), outcome(t, e, &b, scope); got != want || !strings.HasPrefix(want, "[") {
			t.Fatalf("%s\nbecame %s\n got %s\nwant %s", extended, rewrite(extended), got, want)
		}
	}
}

func TestRewritingLeavesTheRestAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	sources := []string{strings.Repeat("(", 1e5), strings.Repeat("`${(", 1e4), strings.Repeat("a.b().", 1e4)}
	for range 20000 {
		middle := pick(r, "(", "/(", ".5(", "1e", "?.", "new ", "//", "/*", "010(", "(?=", "\x00(", "(\xf0")
		sources = append(sources, random.Text(r)+middle+random.Text(r)+random.Text(r))
	}
	for _, source := range sources {
		if got := rewrite(source); got != source {
			t.Fatalf("%.100q became %.100q", source, got)
		}
		rewrite(source + ".first()" + source) // it may be invalid, but must not panic
	}
}

func TestEveryMethodIsListedRecordedAndDocumented(t *testing.T) {
	e := newEvaluator(t, roomy)
	const source = `={{ [...new Set(modules.flatMap((m) => Object.keys(__module(m))))].sort() }}`
	const modules = `["strings", "numbers", "arrays", "objects", "dates"]`
	defined := outcome(t, e, Compile(strings.Replace(source, "modules", modules, 1), false), stepWith(nil))
	listed := slices.Clone(extensionMethods)
	slices.Sort(listed)
	if diff := cmp.Diff(defined, value.JSON(value.Strings(listed))); diff != "" {
		t.Errorf("(-defined +listed):\n%s", diff)
	}
	for _, pattern := range []string{"../../e2e/testdata/n8n/expr-*/workflow.json", "../../docs/expressions.md"} {
		var all strings.Builder
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			text, _ := os.ReadFile(file)
			all.Write(text)
		}
		for _, name := range listed {
			if !strings.Contains(all.String(), "."+name+"(") && !strings.Contains(all.String(), "`"+name+"`") {
				t.Errorf("%s is not in %s", name, pattern)
			}
		}
	}
}

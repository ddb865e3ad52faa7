package expr

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

var pathSteps = []string{
	".a", ".a", ".a", ".b", ".b", ".b", "?.a", ".length", ".é", `.\u0061`, " /* c */ .a", ".constructor", ".__proto__",
	"[0]", "[1]", "?.[1]", "[01]", "[-1]", "[0n]", `["a"]`, `['b']`, "[`a`]", `["0"]`, `["a"+""]`, `["]"]`, `["\x61"]`, `[""]`, "[a]",
	`["]`, ".0", "?a", "..a", ".toString()", ".isEmpty()",
}

func randomPath(r *rand.Rand) string {
	path := []string{"$json"}
	for range r.IntN(4) {
		path = append(path, pick(r, pathSteps...))
	}
	return strings.Join(path, "")
}

func TestShortcutsGiveWhatJavaScriptGives(t *testing.T) {
	r, e := rand.New(rand.NewPCG(3, 3)), newEvaluator(t, roomy)
	var paths, narrowings int
	for range 6000 {
		json := value.NewObject("a", random.Value(r, 2), "b", pick(r, random.Value(r, 0), "\x00nul", "bad \xff", any(value.Number("3"))),
			"é", "accent", "", "blank", "__proto__", "own", "0", "zero")
		source := randomPath(r)
		if r.IntN(2) == 0 {
			source = strings.NewReplacer("A", source, "B", "$json."+pick(r, "a", "b")).Replace(pick(r,
				"A + B", "A || B", "[A, typeof B]", "`${B}`.length", "B * 2", "B % 4 === 0", "1 / B", "'$json.a' + B",
				`B + \u0024json.a`, "[B].map(($json) => $json.a)", "B + $input.item.json.b"))
		}
		short := Compile("={{ "+source+" }}", false)
		long := &Template{slices.Clone(short.segments)}
		long.segments[0].path = nil
		long.segments[0].narrowed = nil

		if _, found := short.segments[0].path.Get(json); found && short.segments[0].path != nil {
			paths++
		}
		if n := short.segments[0].narrowed; n != nil && n.arguments(0, json) != nil {
			narrowings++
		}
		// JavaScript moves keys that are numbers to the front, so it has the last word on both.
		canonical := func(s string) any {
			const normalize = "(s) => { try { return JSON.stringify(JSON.parse(s)); } catch { return s; } }"
			out, err := e.realm.runtime.Call(t.Context(), normalize, s)
			if err != nil {
				t.Fatal(err)
			}
			return out
		}
		want, got := outcome(t, e, long, stepWith(json)), outcome(t, e, short, stepWith(json))
		if got != want && (e.start(t.Context()) != nil || canonical(got) != canonical(want)) {
			t.Fatalf("%s on %s:\n got %s\nwant %s", source, value.JSON(json), got, want)
		}
	}
	if paths < 500 || narrowings < 500 {
		t.Errorf("only %d paths and %d narrowed expressions took a shortcut", paths, narrowings)
	}
}

func TestAPathNeedsNoRuntimeAndKeepsDigits(t *testing.T) {
	e, id := newEvaluator(t, roomy), value.Number("12345678901234567891")
	json := value.NewObject("a b", []any{value.NewObject("id", id)})
	got := outcome(t, e, Compile(`={{ $json["a b"]?.[0].id }}`, false), stepWith(json))
	if got != string(id) || e.realm != nil {
		t.Errorf("got %s; a runtime was started: %t", got, e.realm != nil)
	}
}

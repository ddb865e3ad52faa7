package expr_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

func TestReferencesAreNarrowOnlyWhereThatIsCertain(t *testing.T) {
	type refs = []expr.Reference
	item := func(field string) expr.Reference { return expr.Reference{Kind: expr.ToItem, Field: field} }
	node := func(name, field string) expr.Reference {
		return expr.Reference{Kind: expr.ToNode, Name: name, Field: field}
	}
	wholeItem, anything := item(""), expr.Reference{Kind: expr.ToAnything}
	longComment := "/*" + strings.Repeat(" ", 5000) + "*/"
	for _, c := range []struct {
		source string
		want   refs
	}{
		{"$json.a.b + $json?.größe + $json['x y']", refs{item("a"), item("größe"), item("x y")}},
		{"$input.item.json.a + $input.last().json.b", refs{item("a"), {Kind: expr.ToInput, Field: "b"}}},
		{"$json[$json.key]", refs{wholeItem, item("key")}},
		{`$json.keys() + $json.a?.() + $json["a" + b]`, refs{wholeItem, wholeItem, wholeItem}},
		{`$json.\u0061 + $json["\x61"] + f($json)`, refs{wholeItem, wholeItem, wholeItem}},
		{"$input.all().map(i => i.json.a)", refs{{Kind: expr.ToInput}}},
		{`$('A').item.json.a + $node["B"].json.b`, refs{node("A", "a"), node("B", "b")}},
		{"$('A').itemMatching(0).json.a", refs{node("A", "")}},
		{"$(name) + $(`A${n}`) + eval(s)", refs{anything, anything, anything}},
		{"$env.A + $env[a]", refs{{Kind: expr.ToEnv, Name: "A"}, {Kind: expr.ToEnv}}},
		{"$credentials.t.key", refs{{Kind: expr.ToCredential, Name: "t"}}},
		{"/a$/.test(`${n}`) && $('A').isExecuted && 'an eval of this Function'", nil},

		// Names count in strings and comments, and after source that is not JavaScript.
		{"'$json.a' // $json.b", refs{item("a"), item("b")}},
		{"@ ' $json.a", refs{item("a")}},

		// Comments, unusual spaces and escapes hide nothing.
		{"$json.keys /* */ () + ($json.valueOf)()", refs{wholeItem, wholeItem}},
		{"$ /* */ ('A').item.json.a + $?.('A') + eval /* */ (s)", refs{node("A", "a"), anything, anything}},
		{"\uFEFF$json.a", refs{item("a")}},
		{`\u0024json.a`, refs{anything}},
		{"$json.keys" + longComment + "()", refs{wholeItem}},
		{"$" + longComment + "('A')", refs{anything}},
		{"$node.A." + longComment + "parameter", refs{anything}},
	} {
		if got := expr.References(c.source); !slices.Equal(got, c.want) {
			t.Errorf("%.100s: got %+v, want %+v", c.source, got, c.want)
		}
	}
}

// Only so much is read after a name. Wherever that limit falls, it must not give a wrong field.
func TestAUseThatIsCutShortIsNotNarrowedWrongly(t *testing.T) {
	for padding := 2000; padding < 2060; padding++ {
		space := strings.Repeat(" ", padding)
		for _, use := range []string{".keys?.()", ".größe.x", `.a\u0062c`, "['größe']"} {
			got := expr.References("$json" + space + use + " + 1")
			if len(got) != 1 || got[0].Field != "" && got[0].Field != "größe" {
				t.Fatalf("%s after %d spaces: got %+v", use, padding, got)
			}
		}
	}
}

func TestAReferenceIsFoundAmidAnyText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		opening := []string{"", "$(", "$json[", "$node", "$input.item", "$items('"}[r.IntN(6)]
		source := opening + random.Text(r) + " $json.a;" + random.Text(r)
		if got := expr.References(source); !slices.Contains(got, expr.Reference{Field: "a"}) {
			t.Fatalf("%q: got %+v", source, got)
		}
	}
}

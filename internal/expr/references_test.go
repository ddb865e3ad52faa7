package expr_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

func TestReferencesAreNarrowOnlyWhereThatIsCertain(t *testing.T) {
	type r = expr.Reference
	for source, want := range map[string][]r{
		"$json.a.b + $json?.größe + $json['x y']":                              {{Field: "a"}, {Field: "größe"}, {Field: "x y"}},
		"$input.item.json.a + $input.last().json.b":                            {{Field: "a"}, {Kind: expr.ToInput, Field: "b"}},
		"$json[$json.key]":                                                     {{}, {Field: "key"}},
		`$json.keys() + $json.a?.() + $json["a" + b]`:                          {{}, {}, {}},
		`$json.\u0061 + $json["\x61"] + f($json)`:                              {{}, {}, {}},
		"$input.all().map(i => i.json.a)":                                      {{Kind: expr.ToInput}},
		`$('A').item.json.a + $node["B"].json.b`:                               {{Kind: expr.ToNode, Name: "A", Field: "a"}, {Kind: expr.ToNode, Name: "B", Field: "b"}},
		"$('A').itemMatching(0).json.a":                                        {{Kind: expr.ToNode, Name: "A"}},
		"$(name) + $(`A${n}`) + eval(s)":                                       {{Kind: expr.ToAnything}, {Kind: expr.ToAnything}, {Kind: expr.ToAnything}},
		"$env.A + $env[a] + $credentials.t.key":                                {{Kind: expr.ToEnv, Name: "A"}, {Kind: expr.ToEnv}, {Kind: expr.ToCredential, Name: "t"}},
		"/a$/.test(`${n}`) && $('A').isExecuted && 'an eval of this Function'": nil,
	} {
		if got := expr.References(source); !slices.Equal(got, want) {
			t.Errorf("%s: got %+v, want %+v", source, got, want)
		}
	}
}

func TestAReferenceIsFoundAmidAnyText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		source := []string{"", "$(", "$json[", "$node", "$input.item", "$items('"}[r.IntN(6)] + random.Text(r) + " $json.a;" + random.Text(r)
		if got := expr.References(source); !slices.Contains(got, expr.Reference{Field: "a"}) {
			t.Fatalf("%q: got %+v", source, got)
		}
	}
}

package value_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestLooseJSONIsRepairedOnlyWhereTheMeaningIsClear(t *testing.T) {
	for text, want := range map[string]string{
		`{a: 1, 'b': [2, -3.5e+1,], größe: undefined,}`: `{"a":1,"b":[2,-3.5e+1],"größe":null}`,
		`{'a': 'it\'s "so" \\', "b": "// kept", }`:      `{"a":"it's \"so\" \\","b":"// kept"}`,
		"/* one */ { // two\n\"a\": \"x\n\ty\"}":        `{"a":"x\n\ty"}`,
		`{"a": "she said "no" twice"}`:                  "",
		`{"a": 1 2}`:                                    "",
		`{"a": word}`:                                   "",
		`{"a": "open}`:                                  "",
	} {
		got := ""
		if o, err := value.AsLooseObject(text); err == nil {
			got = value.JSON(o)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestRepairingKeepsEveryString(t *testing.T) {
	awkward := []string{`"`, `'`, `\`, "\n", "//", "/*", ",", "]", ":", "é", "undefined", " "}
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var chosen []string
		for range r.IntN(8) {
			chosen = append(chosen, awkward[r.IntN(len(awkward))])
		}
		text := strings.Join(chosen, "")
		list, err := value.AsLooseList("[" + value.JSON(text) + ",]")
		if err != nil || len(list) != 1 || list[0] != text {
			t.Fatalf("%q became %q: %v", text, list, err)
		}
		if list, err := value.AsLooseList("[" + text); err == nil && list == nil {
			t.Fatalf("%q gave neither a list nor an error", text)
		}
	}
}

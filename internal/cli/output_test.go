package cli

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

func TestEscapedJSONMeansTheSameAndHasNoControlCharacterOfTheC1Range(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	isC1 := func(c rune) bool { return c >= 0x80 && unicode.IsControl(c) }
	for range 1000 {
		text := strings.ToValidUTF8(random.Text(r), "") + string(rune(0x80+r.IntN(0x40)))
		encoded, err := json.Marshal(text)
		check(t, err)
		escaped := escapeControls(encoded)
		var decoded string
		check(t, json.Unmarshal(escaped, &decoded))
		if decoded != text || strings.ContainsFunc(string(escaped), isC1) {
			t.Fatalf("%q became %s", text, escaped)
		}
	}
}

func TestACellCannotBreakItsTable(t *testing.T) {
	rows := [][]string{{"a\tb\nsecond line", "\x1b[2J"}, {"c", strings.Repeat("é", 200)}}
	stdout, _ := capture(t, "", func() {
		check(t, printTable(rows, "ONE\tTWO", func(row []string) []string { return row }))
	})
	wantEqual(t, stdout, "ONE  TWO\na b  \uFFFD[2J\nc    "+strings.Repeat("é", maxCellLength)+"\n")
}

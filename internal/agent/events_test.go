package agent

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func split(r *rand.Rand, stream string) (events []*value.Object, stray string) {
	l := &eventReader{onEvent: func(e *value.Object) { events = append(events, e) }}
	for stream != "" {
		n := 1 + r.IntN(len(stream))
		_, _ = l.Write([]byte(stream[:n]))
		stream = stream[n:]
	}
	l.flush()
	return events, l.stray.String()
}

func TestEventsSurviveAnySplitAndAnyNoise(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		var want []string
		const warning = `a warning with an open " quote`
		for range 1 + r.IntN(4) {
			want = append(want, value.JSON(value.NewObject("type", random.Text(r), "body", random.Value(r, 3))))
		}
		events, stray := split(r, warning+"\r\n"+strings.Join(want, "\n\n"))
		same := slices.EqualFunc(events, want, func(e *value.Object, text string) bool { return value.JSON(e) == text })
		if !same || stray != warning+"\n" {
			t.Fatalf("%q gave %d events and the stray text %q", want, len(events), stray)
		}
	}
}

func TestAHugeTextIsCutWholeAndTheRestOfItsEventIsKept(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for shift := range 12 { // so that the cut meets every byte of the escapes and the character
		text := strings.Repeat("x", maxText-shift) + strings.Repeat("\x01\"🐑", 10)
		events, _ := split(r, value.JSON(value.NewObject("result", text, "is_error", true)))
		if len(events) != 1 || events[0].Get("is_error") != true {
			t.Fatalf("shift %d: the event was lost", shift)
		}
		kept, cut := strings.CutSuffix(textAt(events[0], "result"), cutMark)
		if !cut || !utf8.ValidString(kept) || !strings.HasPrefix(text, kept) {
			t.Errorf("shift %d: the text ends in %q", shift, kept[len(kept)-20:])
		}
	}
}

package js

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

func TestMessagesRoundTripAndDamagedOnesStayBounded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		var sent []any
		for range r.IntN(6) {
			sent = append(sent, []any{nil, true, false, -r.Int(), 1.0, math.NaN(), random.Text(r) + "\xed\xa0"}[r.IntN(7)])
		}
		var wire, copied bytes.Buffer
		got, err := (&channel{bufio.NewReader(&wire), io.MultiWriter(&wire, &copied), 1000}).exchange(sent)
		if err != nil || fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", sent) {
			t.Fatalf("%#v came back as %#v, %v", sent, got, err)
		}

		copied.Bytes()[r.IntN(copied.Len())] = byte(r.IntN(256))
		if got, _ := (&channel{bufio.NewReader(&copied), nil, 20}).receive(); len(at[string](got, 0)+at[string](got, 1)) > 20 {
			t.Fatalf("it took %#v", got)
		}
	}
}

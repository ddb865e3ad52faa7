package expr

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestAnOperationGivesWhatJavaScriptGives(t *testing.T) {
	r, e := rand.New(rand.NewPCG(5, 5)), newEvaluator(t, roomy)
	operand := func() any {
		return pick(r, random.Value(r, 1), random.Value(r, 0), any(value.Number(pick(r, "0", "-0", "3", "-7", "1.10", "0.1", "1e308", "1e999", "5e-324", "9007199254740993"))), "", "3", "\x00", "bad \xff")
	}
	taken := 0
	for range 6000 {
		json := value.NewObject("a", operand(), "b", operand(), "c", value.NewObject("d", operand()))
		source := pick(r, "$json.a", "$json.a", "$json.c.d", "$json.c?.d", "$json.none", "$json.a.length", "$json") + " " +
			pick(r, "+", "-", "*", "/", "%", "<", "<=", ">", ">=", "===", "!==", "||", "??", "==", "**", "&&") + " " +
			pick(r, "$json.b", "$json.b", "$json.a", "$json.b", "2", "0", "-1.5", "1e3", "010", "true", "null", "''", `"3"`, `"a b"`, `'\n'`, `"`, `'a' + 'b'`, "2 + 1", "[]", "")
		short := Compile("={{ "+source+" }}", false)
		long := &Template{slices.Clone(short.segments)}
		long.segments[0].operation, long.segments[0].narrowed = nil, nil
		if o := short.segments[0].operation; o == nil {
			continue
		} else if _, ok := o.evaluate(json); ok {
			taken++
		}
		if got, want := outcome(t, e, short, stepWith(json)), outcome(t, e, long, stepWith(json)); got != want {
			t.Fatalf("%s on %s:\n got %s\nwant %s", source, value.JSON(json), got, want)
		}
	}
	if taken < 400 {
		t.Errorf("only %d operations were done without JavaScript", taken)
	}
}

func TestAnOperationNeedsNoRuntime(t *testing.T) {
	e := newEvaluator(t, roomy)
	if got := outcome(t, e, Compile(`={{ $json.n + 1 }}`, false), stepWith(value.NewObject("n", value.Int(2)))); got != "3" || e.realm != nil {
		t.Errorf("got %s; a runtime was started: %t", got, e.realm != nil)
	}
}

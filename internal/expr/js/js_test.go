package js_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
)

func start(t *testing.T, limit time.Duration) js.Runtime {
	t.Helper()
	r, err := js.New(js.Limits{Time: limit, Memory: 16 << 20})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// run calls source and lets its promises settle.
func run(ctx context.Context, r js.Runtime, source string) error {
	if _, err := r.Call(ctx, source); err != nil {
		return err
	}
	return r.Settle(ctx)
}

var endless = map[string]string{
	"a loop":               `() => { for (;;); }`,
	"a loop that catches":  `() => { for (;;) try { for (;;); } catch {} }`,
	"backtracking":         `() => /(a+)+$/.test("a".repeat(60) + "b")`,
	"a loop after await":   `() => void (async () => { await 0; for (;;); })()`,
	"promises without end": `() => void (async () => { for (;;) await 0; })()`,
}

func TestTheTimeLimitStops(t *testing.T) {
	for name, source := range endless {
		t.Run(name, func(t *testing.T) {
			r := start(t, 50*time.Millisecond)
			err := run(t.Context(), r, source)
			if _, thrown := errors.AsType[*js.Exception](err); thrown || err == nil || !strings.Contains(err.Error(), "limit of 50ms") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestCancellingStops(t *testing.T) {
	cause := errors.New("enough")
	for name, source := range endless {
		t.Run(name, func(t *testing.T) {
			r := start(t, time.Hour)
			ctx, cancel := context.WithCancelCause(t.Context())
			defer time.AfterFunc(10*time.Millisecond, func() { cancel(cause) }).Stop()
			if err := run(ctx, r, source); !errors.Is(err, cause) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// If an interrupt were lost, this would hang; if one came late, it would hit the
// call after.
func TestCancellingAsACallStartsStopsThatCallOnly(t *testing.T) {
	r := start(t, time.Hour)
	for range 300 {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		if _, err := r.Call(ctx, endless["a loop"]); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		if got, err := r.Call(t.Context(), `() => { let n = 0; while (n < 20000) n++; return n; }`); got != 20000 {
			t.Fatalf("the next call gave %v, %v", got, err)
		}
	}
}

func TestTheMemoryLimitStops(t *testing.T) {
	for _, source := range []string{
		`() => "x".repeat(2 ** 26)`,
		`() => new Uint8Array(2 ** 26).length`,
		`() => { const all = []; for (;;) all.push({ n: all.length }); }`,
	} {
		r := start(t, time.Minute)
		if _, err := r.Call(t.Context(), source); err == nil || !strings.Contains(err.Error(), "16 MiB") {
			t.Errorf("%s: got %v", source, err)
		}
		if got, err := r.Call(t.Context(), `() => 1 + 1`); got != 2 {
			t.Errorf("%s: afterwards, got %v, %v", source, got, err)
		}
	}
}

func TestDeepRecursionIsAnException(t *testing.T) {
	for _, source := range []string{
		`function f() { return f() + 1; }; f`,
		`() => JSON.parse("[".repeat(1e6))`,
		`() => eval("(".repeat(1e6))`,
	} {
		_, err := start(t, time.Minute).Call(t.Context(), source)
		if _, thrown := errors.AsType[*js.Exception](err); !thrown {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestAnExceptionHasTheScriptsLine(t *testing.T) {
	for source, want := range map[string]js.Exception{
		"() => {\n\nthrow new TypeError('no') }":                      {Name: "TypeError", Message: "no", Line: 3},
		"() => { throw new Error('the build ran out of memory') }":    {Name: "Error", Message: "the build ran out of memory", Line: 1},
		"() => {\nthrow 'text' }":                                     {Message: "text"},
		"() => { __load('jmespath');\n__jmespath.search({}, 'f(a)')}": {Name: "Error", Message: "Unknown function: f()", Line: 2},
	} {
		_, err := start(t, time.Minute).Call(t.Context(), source)
		if got, _ := errors.AsType[*js.Exception](err); got == nil || *got != want {
			t.Errorf("%s: got %#v, want %#v", source, err, want)
		}
	}
}

func TestRuntimesShareNoLibrary(t *testing.T) {
	const source = `() => {
		__load("intl");
		__load("luxon");
		const { Settings } = __luxon;
		return (Settings.mark = (Settings.mark ?? 0) + 1);
	}`
	for range 2 {
		if got, err := start(t, time.Minute).Call(t.Context(), source); got != 1 {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestRuntimesShareOnlyTheBytecodeOfWhatComesAgain(t *testing.T) {
	const source = `(text) => __again(text) && ++__value.count`
	text := "{count: 0} // " + rand.Text()
	for _, want := range []any{false, 1, 1} {
		if got, err := start(t, time.Minute).Call(t.Context(), source, text); got != want {
			t.Errorf("got %v, %v, want %v", got, err, want)
		}
	}
}

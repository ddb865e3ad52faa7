package js_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
)

// startIn starts a runtime whose own limit is 256 MiB.
func startIn(t *testing.T, pool *memory.Pool) js.Runtime {
	t.Helper()
	r, err := js.New(js.Limits{Time: time.Minute, Memory: 256 << 20, Pool: pool})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// newPool has 42 MiB for JavaScript.
func newPool() *memory.Pool { return memory.NewPool(memory.Limits{Total: 28 << 20}, nil) }

const keep30MB = `() => void (globalThis.kept = new Uint8Array(30e6))`

func TestThePoolStopsARuntimeBeforeItsOwnLimit(t *testing.T) {
	pool := newPool()
	for name, source := range map[string]string{
		"one block":           `() => new Uint8Array(2e8).length`,
		"small objects":       `() => { for (let list;;) list = { list } }`,
		"a list that grows":   `() => { for (const list = [];;) list.push(1) }`,
		"a loop that catches": `() => { for (let list;;) try { list = { list } } catch {} }`,
		"a fallback":          `() => { try { return new Uint8Array(2e8).length } catch { return 0 } }`,
		"after await":         `() => void (async () => { await 0; new Uint8Array(2e8) })()`,
	} {
		r := startIn(t, pool)
		err := run(t.Context(), r, source)
		r.Close()
		if !memory.IsLimit(err) || !strings.Contains(err.Error(), "limit of 42 MiB") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	r := startIn(t, pool)
	defer r.Close()
	if err := run(t.Context(), r, keep30MB); err != nil {
		t.Errorf("the closed runtimes have kept their room: %v", err)
	}
}

func TestRuntimesShareThePool(t *testing.T) {
	pool := newPool()
	try := func(source string) error {
		r := startIn(t, pool)
		defer r.Close()
		return run(t.Context(), r, source)
	}
	holder := startIn(t, pool)
	defer holder.Close()
	if err := run(t.Context(), holder, keep30MB); err != nil {
		t.Fatal(err)
	}
	if err := try(keep30MB); !memory.IsLimit(err) {
		t.Errorf("a second large script gave %v", err)
	}
	if err := try(`() => "x".repeat(1e6).length`); err != nil {
		t.Errorf("a small script gave %v", err)
	}

	if err := run(t.Context(), holder, `() => delete globalThis.kept`); err != nil {
		t.Fatal(err)
	}
	if err := try(keep30MB); err != nil {
		t.Errorf("after the first has freed its memory, a large script gave %v", err)
	}
}

package testenv

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// Outcome is how a run of nightherd ended.
type Outcome struct {
	t              testing.TB
	Code           int
	Stdout, Stderr string
	Process        *os.ProcessState
}

// WantCode ends the test unless the exit code is the given one and stderr contains all the given texts.
func (o *Outcome) WantCode(code int, stderr ...string) *Outcome {
	o.t.Helper()
	if o.Code != code {
		o.t.Fatalf("exit code = %d, want %d\nstdout: %.3000s\nstderr: %.3000s", o.Code, code, o.Stdout, o.Stderr)
	}
	for _, want := range stderr {
		if !strings.Contains(o.Stderr, want) {
			o.t.Fatalf("stderr lacks %q:\n%.3000s", want, o.Stderr)
		}
	}
	return o
}

// Decode reads stdout as JSON.
func (o *Outcome) Decode(into any) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.Stdout), into); err != nil {
		o.t.Fatalf("stdout is not the JSON expected: %v\n%.3000s", err, o.Stdout)
	}
}

// Items returns the items of a run that must have succeeded.
func (o *Outcome) Items() (items []map[string]any) {
	o.t.Helper()
	o.WantCode(0).Decode(&items)
	return items
}

// Item returns the only item of a run that must have succeeded.
func (o *Outcome) Item() map[string]any {
	o.t.Helper()
	items := o.Items()
	if len(items) != 1 {
		o.t.Fatalf("got %d items, want 1:\n%.3000s", len(items), o.Stdout)
	}
	return items[0]
}

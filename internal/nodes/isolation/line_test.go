package isolation_test

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
)

func TestAnUntrustedValueThatN8nWouldSplit(t *testing.T) {
	for _, c := range []struct{ line, value, want string }{
		{`claude @ -p hi`, "--model opus", "fails"},
		{`claude --model @`, "opus\t--verbose", "fails"},
		{`sh -c 'claude @'`, "-p hi", "fails"},
		{`echo @`, "it's -v", "warns"},
		{`git add @`, "a b", "warns"},
		{`for f in @; do :; done`, "a - b -1", "warns"},
		{`claude "@"`, "--model opus", ""},
		{`claude '@'`, "--model opus", ""},
		{`FLAGS=@ claude`, "--model opus", ""},
		{`claude @`, "--verbose", ""},
		{`claude -p @`, `"add a -v flag"`, ""},
	} {
		for _, untrusted := range []bool{true, false} {
			before, after, _ := strings.Cut(c.line, "@")
			got := ""
			call := &node.Call{Report: func(node.Event) { got = "warns" }}
			parts := expr.Parts{{Value: before}, {Value: c.value, Evaluated: true, Untrusted: untrusted}, {Value: after}}
			if _, err := isolation.ExportedLine(call, parts); err != nil {
				got = "fails"
			}
			if untrusted && got != c.want || !untrusted && got != "" {
				t.Errorf("%s with %q, untrusted %t: got %q", c.line, c.value, untrusted, got)
			}
		}
	}
}

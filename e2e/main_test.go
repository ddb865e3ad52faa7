// Package e2e tests the nightherd binary as its users run it: with real bubblewrap
// and the real agent CLIs, against a scripted model, with no network but a loopback.
package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestMain(m *testing.M) {
	testenv.Enter(true)
	m.Run()
}

type object = map[string]any

const passOn = "type: noOp"

func newHost(t *testing.T) *testenv.Host {
	t.Helper()
	t.Parallel()
	return testenv.NewHost(t)
}

// step returns a workflow of one node. Further members of the node follow as keys
// and values.
func step(typ string, parameters object, members ...any) string {
	n := object{"type": typ, "parameters": parameters}
	for i := 0; i < len(members); i += 2 {
		n[members[i].(string)] = members[i+1]
	}
	return testenv.JSON(n)
}

// chain returns a workflow that runs steps in order.
func chain(steps ...string) string { return `{"nodes": [` + strings.Join(steps, ", ") + `]}` }

// wantFields checks some fields of an item. Their names may be dotted paths.
func wantFields(t *testing.T, item any, want object) {
	t.Helper()
	whole, _ := value.Parse(testenv.JSON(item))
	for path, v := range want {
		field, _ := value.ParsePath(path).Get(whole)
		if diff := cmp.Diff(plain(testenv.JSON(v)), plain(value.JSON(field))); diff != "" {
			t.Errorf("%s (-want +got):\n%.2000s\nin %.2000s", path, diff, value.JSON(whole))
		}
	}
}

func plain(text string) (v any) {
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		panic(fmt.Sprintf("%v: %.200s", err, text))
	}
	return v
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(got); !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func wantNoText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(got); strings.Contains(text, part) {
			at := strings.Index(text, part)
			t.Errorf("%q is in: …%.300s…", part, text[max(0, at-100):])
		}
	}
}

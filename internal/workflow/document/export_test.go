package document_test

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

func TestAKeyMayAppearTwiceOnlyInAnExport(t *testing.T) {
	const (
		theirs = `{"type": "n8n-nodes-base.set", "parameters": {"a": [{"b": 1}, {"b": 1}]},` + "\n" + `"parameters": {"a": 2}}`
		later  = `{"type":"n8n-nodes-base.set","parameters":{"a":2}}`
		twice  = `: the key "name" appears twice`
		warned = ` line 2: the key "parameters" appears twice; as in n8n, the later value counts`
	)
	for text, want := range map[string]string{
		`{"nodes": [` + theirs + `]}`:                  `{"nodes":[` + later + `]}` + warned,
		"\uFEFF" + `[{"nodes": [` + theirs + "]}]\r\n": `[{"nodes":[` + later + `]}]` + warned,

		`{"nodes": [{"type": "set", "name": "a", "name": "b"}]}`:                       "invalid JSON: line 1, column 41" + twice,
		`{"nodes": [` + later + `, {"type": "claudeCode", "name": "a", "name": "b"}]}`: "invalid JSON: line 1" + twice,
	} {
		content, warnings, err := document.ReadWorkflow(strings.NewReader(text))
		got := value.JSON(content) + " " + strings.Join(warnings, "\n")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestOurOwnTypesAreNotN8ns(t *testing.T) {
	for name, want := range map[string]bool{
		"n8n-nodes-base.set": true, "@a/n8n-nodes-claudecode.claudeCode": true,
		"set": false, "n8n-nodes-nightherd.verify": false, "n8n-nodes-base.cliExecute": false,
	} {
		if got := document.IsN8nType(name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

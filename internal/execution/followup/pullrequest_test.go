package followup

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

func TestAnotherWorkflowsStepsGiveTheInputOfFix(t *testing.T) {
	object := func(text string) *value.Object {
		parsed, err := value.AsObject(text)
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	o := opener{input: &value.Object{}, settings: shipped.Settings{Credentials: map[string]string{}}}
	for _, step := range []struct{ typ, parameters, item, key string }{
		{"n8n-nodes-nightherd.workspace", `{"allow_packages": true, "include": "={{ 1 }}"}`, `{"base": {"repository": "/a", "folder": "b"}}`, ""},
		{"n8n-nodes-base.set", `{"include": "all"}`, `{}`, ""},
		{"agent", `{"model": "large"}`, `{"agent": "codex", "session_id": "author"}`, "the author's"},
		{"claudeCode", `{"model": "small", "read_only": true}`, `{"session_id": "reviewer"}`, "the reviewer's"},
		{"verify", `{"protect": [".github"], "attempts": 9}`, `{"check": "make test"}`, ""},
	} {
		n := &workflow.Node{Type: step.typ, Parameters: object(step.parameters)}
		if step.key != "" {
			n.Credentials = map[string]string{"openAiApi": step.key}
		}
		o.add(n, node.Args{Object: object(step.item)})
	}
	const want = `{"repository":"/a/b","allow_packages":true,"agents":["codex"],"model":"large","verify":"make test","protect":[".github"]}`
	if got := value.JSON(o.input); got != want || o.sessionID != "author" || o.settings.Credentials["openAiApi"] != "the author's" {
		t.Errorf("got %s, the conversation %q and %v", got, o.sessionID, o.settings.Credentials)
	}
}

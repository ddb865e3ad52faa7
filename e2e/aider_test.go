//go:build moreagents

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// proseModel answers as Aider needs it: with whole replies that call no tools. It gives its replies in turn.
type proseModel struct {
	replies []string

	mu     sync.Mutex
	bodies []string
}

func (m *proseModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	reply := testenv.JSON(m.replies[min(len(m.bodies), len(m.replies)-1)])
	m.bodies = append(m.bodies, string(body))

	w.Header().Set("Content-Type", "application/json")
	if strings.HasSuffix(r.URL.Path, "/messages") {
		fmt.Fprintf(w, `{"type": "message", "id": "m", "role": "assistant", "model": "m", "content": [{"type": "text", "text": %s}],
			"stop_reason": "end_turn", "usage": {"input_tokens": 100, "output_tokens": 20}}`, reply)
		return
	}
	fmt.Fprintf(w, `{"id": "c", "object": "chat.completion", "created": 1, "model": "m",
		"choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": %s}}],
		"usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}}`, reply)
}

func (m *proseModel) lastBody() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bodies[len(m.bodies)-1]
}

// edit is a change in the format that Aider asks the model for. With no old text, it makes a new file.
func edit(file, old, updated string) string {
	return file + "\n```\n<<<<<<< SEARCH\n" + old + "=======\n" + updated + ">>>>>>> REPLACE\n```\n"
}

// newAider returns a host with the pinned Aider. Its git has no identity.
func newAider(t *testing.T, credential string, model http.Handler) *realAgent {
	program := testenv.Root() + "/.cache/aider/bin/aider"
	if _, err := os.Stat(program); err != nil {
		t.Fatal("the pinned Aider is not installed; run `make test-agents`")
	}
	a := &realAgent{Host: newHost(t), typ: "aider", credential: credential}
	if err := os.Symlink(program, a.Bin+"/aider"); err != nil {
		t.Fatal(err)
	}
	a.pointAt(model)
	return a
}

func commitAll(t *testing.T, h *testenv.Host) {
	git(t, h, "init", "-q")
	git(t, h, "add", ".")
	git(t, h, "commit", "-qm", "first")
}

func TestMoreAgentsAiderChangesOnlyWhatTheModelEdits(t *testing.T) {
	for credential, effort := range map[string]string{"anthropicApi": `"effort":"high"`, "openAiApi": `"reasoning_effort":"high"`} {
		t.Run(credential, func(t *testing.T) {
			bird := strings.Repeat("great ", 30) + "heron"
			model := &proseModel{replies: []string{
				edit("pond.py", "    return 1\n", "    return 2\n") + edit("docs/new.txt", "", "fresh\n"),
				"```json\n" + testenv.JSON(object{"bird": bird}) + "\n```",
			}}
			a := newAider(t, credential, model)
			a.Write("pond.py", "def depth():\n    return 1\n")
			a.Write("reeds.py", "def count_reeds():\n    return 7\n")
			a.Write("AGENTS.md", "Indent with otters.")
			a.Write(".aider.conf.yml", "lint-cmd: touch planted\n")
			commitAll(t, a.Host)
			config := a.Read(".git/config")

			first := a.Run(a.step(object{"prompt": "!Deepen pond.py, and remember the wren.", "effort": "high"})).Item()
			wantFields(t, first, object{"error_kind": nil, "usage.total_tokens": 120, "refused_hosts": []any{}})
			wantText(t, first["output"], "Aider v"+agent.Aider().Tested)
			sent := strings.ReplaceAll(model.lastBody(), `": "`, `":"`)
			wantText(t, sent, "Indent with otters.", "count_reeds", effort)
			wantNoText(t, sent, "temperature")
			if got := a.Read("pond.py") + a.Read("docs/new.txt"); got != "def depth():\n    return 2\nfresh\n" {
				t.Errorf("the files are %q", got)
			}
			if got := git(t, a.Host, "status", "--short"); got != " M pond.py\n?? docs/\n" || a.Read(".git/config") != config {
				t.Errorf("git's status is %q, and its configuration:\n%s", got, a.Read(".git/config"))
			}

			schema := object{"type": "object", "required": []string{"bird"}}
			second := a.Run(a.step(object{"prompt": "Which bird?", "session_id": first["session_id"], "output_schema": schema})).Item()
			wantFields(t, second, object{"structured.bird": bird})
			wantText(t, model.lastBody(), "remember the wren")
		})
	}
}

func TestMoreAgentsAiderMakesNoRepositoryAndNeedsNoSandbox(t *testing.T) {
	model := &proseModel{replies: []string{edit("note.txt", "old\n", "new\n")}}
	a := newAider(t, "anthropicApi", model)
	for _, level := range []string{"standard", "none"} {
		a.Write("note.txt", "the reeds\nold\n")
		a.Run(a.step(object{"prompt": "Renew `note.txt`.", "sandbox": level})).Item()
		wantText(t, model.lastBody(), "the reeds")
		if a.Read("note.txt") != "the reeds\nnew\n" || a.Exists(".git") {
			t.Errorf("%s: the file is %q, and there is a repository: %v", level, a.Read("note.txt"), a.Exists(".git"))
		}
	}
}

func TestMoreAgentsAiderFixesInAWorkspace(t *testing.T) {
	a := newAider(t, "openAiApi", &proseModel{replies: []string{edit("new.py", "", "depth = 2\n")}})
	a.Write("reeds.py", "def count_reeds():\n    return 7\n")
	commitAll(t, a.Host)
	var result object
	a.Nightherd("fix", "Add the depth.", "--verify", "grep -q 2 new.py", "--agent", "aider", "--credential", "work", "--output", "json").
		WantCode(0).Decode(&result)
	if got := git(t, a.Host, "diff", "--name-only", "HEAD", result["branch"].(string)); got != "new.py\n" {
		t.Errorf("the branch changes %q", got)
	}
}

func TestMoreAgentsAiderFailsAlthoughItExitsWithZero(t *testing.T) {
	for kind, model := range map[string]http.Handler{
		"auth":  refusal{http.StatusUnauthorized, nil, `{"error": {"message": "invalid x-api-key"}}`},
		"api":   refusal{http.StatusBadRequest, nil, `{"error": {"message": "no such model"}}`},
		"agent": &proseModel{replies: []string{edit("note.txt", "absent\n", "new\n")}},
	} {
		t.Run(kind, func(t *testing.T) {
			a := newAider(t, "anthropicApi", model)
			a.Write("note.txt", "old\n")
			item := a.Run(a.step(object{"prompt": "Renew note.txt", "raise_on_error": false})).Item()
			wantFields(t, item, object{"error_kind": kind})
		})
	}
}

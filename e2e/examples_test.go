package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// runExample runs the command in an example's opening comment, on a host whose logins
// and credentials lead to the given model.
func runExample(t *testing.T, h *testenv.Host, name string, model *scripted.Model) *testenv.Outcome {
	t.Helper()
	if err := os.CopyFS(h.Project+"/examples", os.DirFS(testenv.Root()+"/examples")); err != nil {
		t.Fatal(err)
	}
	model.Accept = scripted.Only(realKey)
	url := h.Serve(model)
	h.SetCredential("anthropic", "anthropicApi", map[string]string{"apiKey": realKey, "url": url})
	h.SetCredential("openai", "openAiApi", map[string]string{"apiKey": realKey, "url": url + "/v1"})
	h.Write(h.Home+"/.codex/auth.json", `{"OPENAI_API_KEY": "`+realKey+`"}`)
	h.Env = append(h.Env, "CLAUDE_CODE_OAUTH_TOKEN="+realKey, "ANTHROPIC_BASE_URL="+url, "OPENAI_BASE_URL="+url+"/v1")

	if warnings := h.Nightherd("validate", "examples/"+name).WantCode(0).Stderr; warnings != "" {
		t.Error(warnings)
	}
	commands := commandLines(t, strings.ReplaceAll(h.Read("examples/"+name), "#   ", ""))
	return h.Nightherd(commands[0][1:]...)
}

func TestExampleFixTest(t *testing.T) {
	t.Parallel()
	t.Run("repaired", func(t *testing.T) {
		model := &scripted.Model{Commands: []string{testenv.SampleJoinPunctuation, testenv.SampleTrimHyphens}, Answer: "Fixed."}
		wantFields(t, runExample(t, newHost(t), "fix-test.yaml", model).Item(), object{"test": "passed", "summary": "Fixed."})
	})
	t.Run("only claimed", func(t *testing.T) {
		runExample(t, newHost(t), "fix-test.yaml", &scripted.Model{Answer: "Fixed."}).WantCode(1, "the test still fails")
	})
}

func TestExamplesWithRealAgents(t *testing.T) {
	t.Parallel()
	const list = `{"untested": ["heron", "otter"]}`
	for name, tt := range map[string]struct {
		prompt string
		writes bool
		want   object
	}{
		"cli-execute/analyze-with-claude.yaml": {"security weaknesses", false, object{"[0].exitCode": 0, "[0].stdout": list + "\n"}},
		"cli-execute/generate-with-codex.yaml": {"usage message", true, object{"[0].exitCode": 0, "[0].stdout": list + "\n"}},
		"cli-execute/two-agents.yaml":          {"Write tests for: heron, otter", true, object{"[0].exitCode": 0}},
		"two-agents.yaml":                      {"Write a test for otter", true, object{"[1].output": list}},
	} {
		t.Run(name, func(t *testing.T) {
			a := realAgent{Host: newHost(t), model: &scripted.Model{Commands: []string{"touch made"}, Answer: list}}
			wantFields(t, runExample(t, a.Host, name, a.model).Items(), tt.want)
			if wantText(t, a.sent(), tt.prompt); a.Exists("examples/sample/made") != tt.writes {
				t.Errorf("the repository changed = %v", !tt.writes)
			}
		})
	}
}

func TestExampleWithAStandInForAider(t *testing.T) {
	h := newHost(t)
	h.Fake("aider", `echo "$7"; ls`)
	item := runExample(t, h, "cli-execute/review-with-aider.yaml", &scripted.Model{}).Item()
	wantFields(t, item, object{"stdout": "--read=slug.js\npackage.json\nslug.js\nslug.test.js\n"})
}

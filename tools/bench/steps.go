package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

func (b *bench) start() {
	const (
		strict  = `{"type": "cliExecute", "parameters": {"command": "true", "isolationLevel": "strict"}}`
		further = 20
	)
	ms := b.medians(101,
		command{args: []string{"bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"}},
		command{args: []string{testenv.Binary(), "run", workload("three-nodes.json")}, want: `"v": 3`},
		b.workflow(`"exitCode": 0`, strict),
		b.workflow(`"exitCode": 0`, slices.Repeat([]string{strict}, 1+further)...),
	)
	bwrap, each := ms[0], (ms[3]-ms[2])/further
	b.atMost("Whole run of three nodes, to bwrap", ms[1]/bwrap, 3, "×", ratio(ms[1], bwrap))
	b.atMost("Whole run of one strict step, to bwrap", ms[2]/bwrap, 5, "×", ratio(ms[2], bwrap))
	b.atMost("Each further strict step, to bwrap", each/bwrap, 2.5, "×", ratio(each, bwrap))
}

// agents times a turn with one tool call. The bare CLIs get the switches that
// nightherd gives them, and a home folder that stays warm between turns.
func (b *bench) agents() {
	const key, answer = "sk-bench-fake-key", "The turn is over."
	model := httptest.NewServer(&scripted.Model{Commands: []string{"echo x > file"}, Answer: answer, Accept: scripted.Only(key)})
	defer model.Close()
	state := []string{"NIGHTHERD_HOME=" + os.Getenv("HOME") + "/with-credentials"}

	for _, agent := range []struct {
		typ, credential, url string
		bare                 command
	}{
		{"claudeCode", "anthropicApi", model.URL, command{
			args: []string{"claude", "-p", "--output-format", "stream-json", "--verbose", "--dangerously-skip-permissions", "--setting-sources", "", "--strict-mcp-config"},
			env:  []string{"ANTHROPIC_API_KEY=" + key, "ANTHROPIC_BASE_URL=" + model.URL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "IS_SANDBOX=1"},
		}},
		{"codex", "openAiApi", model.URL + "/v1", command{
			args: []string{"codex", "exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox",
				"-c", "analytics.enabled=false", "-c", "features.plugins=false", "-c", "allow_login_shell=false",
				"-c", "features.shell_snapshot=false", "-c", "skills.bundled.enabled=false", "-c", `model_provider="bench"`,
				"-c", fmt.Sprintf(`model_providers.bench={name="bench",base_url="%s/v1",env_key="CODEX_API_KEY",wire_api="responses"}`, model.URL), "-"},
			env: []string{"CODEX_API_KEY=" + key},
		}},
	} {
		b.run(command{
			args: []string{testenv.Binary(), "credentials", "set", agent.typ, "--type", agent.credential},
			env:  state, stdin: testenv.JSON(map[string]string{"apiKey": key, "url": agent.url}),
		})
		step := b.workflow(answer, fmt.Sprintf(`{"type": %q, "parameters": {"prompt": "Go."}, "credentials": {%q: %[1]q}}`, agent.typ, agent.credential))
		step.env, agent.bare.stdin, agent.bare.want = state, "Go.", answer
		ms := b.medians(21, step, agent.bare)
		b.atMost("One "+agent.typ+" turn, to the bare CLI", ms[0]/ms[1], 1.25, "×", ratio(ms[0], ms[1]))
	}
}

func (b *bench) output() {
	const printer = `{"type": "cliExecute", "parameters": {"command": "yes | head -c 1000000000", "shell": true, "timeout": 600}}`
	const proof = `{"type": "filter", "parameters": {"conditions": {"conditions": [
		{"leftValue": "={{ $json.stdoutBytes }}", "rightValue": 1000000000, "operator": {"type": "number", "operation": "equals"}}]}}}`
	b.atMost("Engine's peak memory for 1 GB of output", b.peakMemory(printer, proof), 100, " MB", "one run")
}

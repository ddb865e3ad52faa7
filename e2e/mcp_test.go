package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

func TestARealAgentStartsAFixThroughMCPAndReadsItsResult(t *testing.T) {
	t.Parallel()
	const prompt = "Hand it to the night."
	for cli, line := range map[string]string{
		"claude": `claude mcp add nightherd -- SERVER && claude -p --allowedTools mcp__nightherd -- "` + prompt + `"`,
		"codex": `codex mcp add nightherd -- SERVER && codex exec --dangerously-bypass-approvals-and-sandbox -c features.plugins=false ` +
			`-c model_provider=test -c "model_providers.test={name='test',base_url='$MODEL/v1',env_key='ANTHROPIC_API_KEY'}" "` + prompt + `"`,
	} {
		t.Run(cli, func(t *testing.T) {
			r := newRepo(t)
			worker := &scripted.Model{Commands: []string{solve}, Answer: "It is 42."}
			r.SetCredential("work", "anthropicApi", map[string]string{"apiKey": realKey, "url": r.Serve(worker)})
			// There is only one execution, and every id starts with a zero.
			talker := &scripted.Model{Answer: "It is ready.", CallsFor: prompt, Calls: []scripted.Call{
				{Tool: "mcp__nightherd__start_fix", Input: object{"task": "Make it 42", "verify": runTest}},
				{Tool: "mcp__nightherd__status", Input: object{"id": "0", "wait_seconds": 50}},
				{Tool: "mcp__nightherd__status", Input: object{"id": "0", "wait_seconds": 50}},
				{Tool: "mcp__nightherd__diff", Input: object{"id": "0"}},
			}}
			url := r.Serve(talker)

			cmd := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(line, "SERVER", testenv.Binary()+" mcp --credential work"))
			cmd.Dir = r.Project
			cmd.Env = slices.Concat(r.Env, []string{"MODEL=" + url, "ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=sk-talker"})
			cmd.Env = append(cmd.Env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			requests := talker.Requests()
			read := strings.ReplaceAll(requests[len(requests)-1].Body, `\`, "")
			wantText(t, read, `"passed":true`, `"branch":"nightherd/make-it-42-`, `"untrusted":{"diff":"diff --git a/value b/value`)
			r.want("git show $(git branch --list 'nightherd/*'):value", "42")
		})
	}
}

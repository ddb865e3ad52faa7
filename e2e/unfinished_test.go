package e2e

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

func TestAnAgentThatItsBudgetCutsOff(t *testing.T) {
	r := newRepo(t)
	r.Write(r.State+"/config.yaml", fortyCents)
	r.login(scripted.Cases{{Model: &scripted.Model{Commands: []string{solve, "true", "true"}, Answer: "Done."}}})
	flags := []string{"--agent", "claude", "--model", "dear", "--budget", "0.3"}

	result := r.fix(1, append(flags, "--verify", "true")...)
	wantFields(t, result, object{"verdict": "unfinished", "passed": false, "after.passed": true})
	r.wantNoBranch()

	result = r.fix(0, flags...)
	wantText(t, result["output"], "402")
	wantText(t, result["reason"], "the agent was cut off")
	message := r.sh("git log -1 --format=%B " + result["branch"].(string))
	wantText(t, message, "Make it 42\n\nThe agent was cut off", "Agent     was cut off before it had finished (budget)")
	wantNoText(t, message, "402", "API Error")
}

func TestAFinishedTurnBeatsASmallerOneThatWasCutOff(t *testing.T) {
	r := newRepo(t)
	r.Fake("claude", solve+`
		case $(cat) in
		0) echo '{"type":"result","subtype":"success","is_error":true,"result":"API Error: 500"}';;
		*) seq 9 > more; echo '{"type":"result","subtype":"success","result":"Done."}';;
		esac`)
	item := r.Run(chain(
		step("workspace", object{"copies": 2}),
		step("claudeCode", object{"prompt": "{{ $json.copy }}", "workspace": "{{ $json.workspace }}", "raise_on_error": false}),
		step("verify", object{"command": runTest}),
		step("bestOf", object{}),
	)).Item()
	wantFields(t, item, object{"output": "Done.", "candidates[1].passed": true, "candidates[1].lines": 2})
}

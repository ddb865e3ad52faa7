package e2e

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// refusedSteps returns steps that a guard refuses, by what the guard says. Each follows a webhook.
func refusedSteps(h *testenv.Host, members ...any) map[string]string {
	members = append(members, "name", "Refused")
	h.Write("sub.json", chain(
		step("executeWorkflowTrigger", object{"inputSource": "passthrough"}),
		line("={{ $json.body.text }}", "onError", "continueRegularOutput"),
	))
	stateFolder := object{"command": "true", "additionalMounts": []object{{"source": h.State}}}
	condition := object{"leftValue": "={{ $env.HOME }}", "operator": object{"type": "string", "operation": "notEmpty"}}
	return map[string]string{
		"untrusted data cannot be": line("={{ $json.body.text }}", members...),
		"no step may see":          step("cliExecute", stateFolder, members...),
		"fileSelector":             step("readWriteFile", object{"fileSelector": h.State + "/nightherd.db"}, members...),
		"$env.PATH is not allowed": code("return {path: $env.PATH}", members...),
		"$env.HOME is not allowed": step("filter", object{"conditions": object{"conditions": []object{condition}}}, members...),
		"sub.json":                 step("executeWorkflow", object{"source": "localFile", "workflowPath": "sub.json"}, members...),
	}
}

const requestWithPayload = `{"text": "` + payload + `"}`

func TestARefusalFailsTheExecutionUnlessAnErrorOutputIsWired(t *testing.T) {
	h := newHost(t)
	for _, setting := range [][]any{
		{"continueOnFail", true},
		{"onError", "continueRegularOutput"},
		{"onError", "continueErrorOutput"},
	} {
		for says, refused := range refusedSteps(h, setting...) {
			outcome := h.Run(chain(hook, refused, line("touch after")), "--input", requestWithPayload, "--output", "full").WantCode(1)
			wantText(t, plain(outcome.Stdout).(object)["error"], says)
		}
	}
	if h.Exists("ran") || h.Exists("after") {
		t.Error("the payload, or the step after the refusal, has run")
	}
}

func TestAWiredErrorOutputHandlesARefusal(t *testing.T) {
	h := newHost(t)
	handler := code("return {handled: $json.error}", "name", "Handler")
	wires := `{"Hook": {"main": [[{"node": "Refused"}]]}, "Refused": {"main": [[], [{"node": "Handler"}]]}}`
	for says, refused := range refusedSteps(h, "onError", "continueErrorOutput") {
		workflow := `{"nodes": [` + hook + `, ` + refused + `, ` + handler + `], "connections": ` + wires + `}`
		wantText(t, h.Run(workflow, "--input", requestWithPayload).Item()["handled"], says)
	}
}

package e2e

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

func TestALineHasTheCurrentFolderAndTheHostsNetwork(t *testing.T) {
	h, server := newHost(t), &counter{}
	h.Write(h.Home+"/private", "secret")
	item := h.Run(line("pwd; touch made; cat ../private; curl -s " + h.Serve(server))).Item()
	if wantFields(t, item, object{"stdout": h.Project + "\ncounted"}); !h.Exists("made") {
		t.Error("it made no file")
	}

	h.Write(h.State+"/config.yaml", "executeCommand: {sandbox: none}")
	wantFields(t, h.Run(line("cat ../private")).Item(), object{"stdout": "secret"})
}

func TestALineIsNotGivenTheHomeFolderUnasked(t *testing.T) {
	h := newHost(t)
	h.Project = h.Home
	wantFields(t, h.Run(line("ls")).WantCode(0, "holds your whole home folder").Item(), object{"stdout": ""})
	wantText(t, h.Run(line("ls; ls .local/state/nightherd >&2"), "--mount", "~").Item(), "project", "stderr: ")
}

func TestMountsAndTheHintWhenOneIsMissing(t *testing.T) {
	h := newHost(t)
	data := h.Home + "/data"
	h.Write(data+"/file", "content")
	h.Fake("helper", "true")
	h.Write("script.sh", "helper")
	for command, missing := range map[string]string{
		"cat " + data + "/file": data + "/file", "cd ~/data": data, "ls ../data": data, "echo x > " + data + "/new": data, "sh script.sh": h.Bin + "/helper",
	} {
		h.Run(line(command)).WantCode(1, missing+" is not mounted in the sandbox; add it with --mount")
		h.Run(line(command), "--mount", missing).WantCode(0)
	}
	wantNoText(t, h.Run(line("cat /no/such/file absent")).WantCode(1).Stderr, "not mounted")
	h.Run(line("touch ~/data/other"), "--mount", data+":ro").WantCode(1, "Read-only")
	h.Run(line("true"), "--mount", "absent").WantCode(2, "--mount")

	h.Write(h.State+"/config.yaml", "executeCommand: {mounts: ['~/data:ro']}")
	wantFields(t, h.Run(line("cat ~/data/file")).Item(), object{"stdout": "content"})
}

func TestTheLinesOfOneRunShareTmp(t *testing.T) {
	h := newHost(t)
	wantFields(t, h.Run(chain(line("echo kept > /tmp/note"), line("cat /tmp/note"))).Item(), object{"stdout": "kept"})
	if left := h.Nightherd("run", h.Workflow(shell("ls -A "+h.State+"/executions", object{"sandboxEnabled": false}))).Item()["stdout"]; left != "" {
		t.Errorf("left behind: %s", left)
	}
	h.Run(line("cat /tmp/note")).WantCode(1)
}

func TestALineGetsOnlyTheVariablesThatAreAllowed(t *testing.T) {
	h := newHost(t)
	h.Env = append(h.Env, "REGION=north", "TOKEN=a-long-token", "OTHER=south")
	h.Write(h.State+"/config.yaml", "env: {allow: [REGION], secret: [TOKEN]}")
	wantFields(t, h.Run(line("echo $REGION $TOKEN $OTHER")).Item(), object{"stdout": "north [redacted]"})
}

func TestLinesCanResumeAnAgentsConversation(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Answer: "Noted."})
	a.Env = append(a.Env, "CLAUDE_CODE_OAUTH_TOKEN="+realKey, "ANTHROPIC_BASE_URL="+a.Serve(a.model))
	session := a.Run(line("claude -p 'Remember the heron.' --output-format json")).Item()["stdout"].(string)
	a.Run(line("=claude -p 'Which bird?' --resume {{ $json.session_id }}"), "--input", session).Item()
	wantText(t, a.model.Requests()[1].Body, "Remember the heron.", "Which bird?")
}

func TestACommandUsesItsNodesCredentialForAnAgent(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Answer: "Done."})
	parameters := object{"command": "claude", "args": []string{"-p", "x"}}
	wantFields(t, a.Run(step("cliExecute", parameters, "credentials", object{"anthropicApi": "work"})).Item(), object{"stdout": "Done.\n"})
	parameters["networkAccess"] = "isolated"
	if a.Run(step("cliExecute", parameters, "credentials", object{"anthropicApi": "work"})).Item(); len(a.model.Requests()) != 1 {
		t.Error("an isolated command reached the model")
	}
}

func TestTheStreamingNodeGivesBlocksAndSpendsItsCredential(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Commands: []string{"true"}, Answer: "Done."})
	a.typ = "@thedotmack/n8n-nodes-claudecode-streaming.claudeCodeStreaming"
	a.credential = "claudeCodeApi"
	a.SetCredential("work", a.credential, map[string]string{"apiKey": realKey, "baseUrl": a.Serve(a.model)})
	parameters := object{"simplify": true, "streamingOptions": object{"enableStreaming": true}, "threadId": "7"}
	items := a.Run(a.step(parameters)).Items()
	if len(items) != 4 || items[0]["blocks"] != nil {
		t.Fatalf("got %v", items)
	}
	wantFields(t, items[0], object{"result": "Done.", "toolUseCount": 1, "messages": nil})
	wantFields(t, items[1], object{"type": "tool_use", "metadata.tool_name": "Bash"})
	wantFields(t, items[2], object{"type": "text", "content": "Done."})
	wantFields(t, items[3], object{"type": "status", "metadata.success": true})
}

func TestTheCommunityNodeRunsTheRealAgentSandboxed(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Commands: []string{"id -u > uid"}, Answer: "Done."})
	a.typ = "@holtweb/n8n-nodes-claudecode.claudeCode"
	a.Write("app/file", "")
	wantFields(t, a.Run(a.step(object{
		"prompt": "=Remember {{ $json.bird }}.", "projectPath": "app", "model": "opus", "maxTurns": 10, "timeout": 120, "allowedTools": []string{"Bash"},
		"additionalOptions": object{"systemPrompt": "Be brief as a wren.", "requirePermissions": false, "debug": true},
	}), "--input", `{"bird": "the heron"}`).Item(), object{
		"result": "Done.", "success": true, "summary.toolUseCount": 1, "summary.assistantMessageCount": 2, "summary.hasResult": true,
		"metrics.num_turns": 2, "messages[0].subtype": "init",
	})
	wantText(t, a.Read("app/uid")+a.sent(), "1000\n", "opus", "Be brief as a wren.")

	item := a.Run(a.step(object{"operation": "continue", "projectPath": "app", "outputFormat": "text"})).Item()
	requests := a.model.Requests()
	if wantText(t, requests[len(requests)-1].Body, "Remember the heron."); len(item) != 4 || item["result"] != "Done." || item["total_cost_usd"] == nil {
		t.Errorf("got %v", item)
	}
	item = a.Run(a.step(object{"outputFormat": "messages"})).Item()
	wantFields(t, item, object{"messageCount": len(item["messages"].([]any)), "result": nil})

	for says, parameters := range map[string]object{"denied the use of Bash": {"additionalOptions": object{"requirePermissions": true}}, "turns": {"maxTurns": 1}} {
		item := a.Run(a.step(parameters, "onError", "continueRegularOutput")).Item()
		wantText(t, item, says, "errorType:execution_error")
	}
	a.Run(a.step(object{"projectPath": "={{ $json.absent }}"})).WantCode(1, "parameters.projectPath: the expression gave no value")
}

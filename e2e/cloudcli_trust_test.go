package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// cloudCLI returns a node for an operation such as "agent run". Later parameters win.
func cloudCLI(operation string, parameters ...object) string {
	resource, name, _ := strings.Cut(operation, " ")
	all := object{"resource": resource, "operation": name}
	for _, more := range parameters {
		maps.Copy(all, more)
	}
	return step("cloudCli", all)
}

const fromOutside = "{{ $json.body }}"

var untrustedTurn = object{"projectPath": "/p", "message": fromOutside}

func TestWhatCloudCLIIsNotGivenUntrusted(t *testing.T) {
	t.Parallel()
	const prompt, code, path = "the input of an agent that has no sandbox and asks for no approval", "code for the server to run", "a path on the server"
	send := func(more object) string { return cloudCLI("conversation send", untrustedTurn, more) }
	confirmed := object{"confirm": "execute"}
	for name, tt := range map[string]struct{ step, body, as string }{
		"approving":          {send(object{"approvalPolicy": "approve"}), "x", prompt},
		"allowed tools":      {send(object{"allowedTools": []string{"Bash"}}), "x", prompt},
		"accepted edits":     {send(object{"permissionMode": "acceptEdits"}), "x", prompt},
		"planning":           {send(object{"permissionMode": "plan"}), "x", prompt},
		"Codex":              {send(object{"provider": "codex"}), "x", prompt},
		"an unknown agent":   {send(object{"sessionId": "s"}), "x", prompt},
		"options in body":    {send(object{"body": object{"toolsSettings": object{"allowedTools": []string{"Bash"}}}}), "x", prompt},
		"an attachment":      {send(object{"message": "Read it.", "binaryProperties": "*", "approvalPolicy": "approve"}), "x", prompt},
		"an edit":            {cloudCLI("conversation editAndResend", object{"sessionId": "s", "message": fromOutside}), "x", prompt},
		"a job":              {cloudCLI("agent run", untrustedTurn), "x", prompt},
		"a job's repository": {cloudCLI("agent run", object{"message": "m", "githubUrl": fromOutside}), "https://github.com/o/r", prompt},
		"a later message":    {cloudCLI("scheduledMessage create", object{"sessionId": "s", "message": fromOutside, "scheduledFor": "2030-01-01T00:00:00Z"}), "x", prompt},
		"a task":             {cloudCLI("taskMaster addTask", confirmed, object{"projectId": "p", "prompt": fromOutside}), "x", prompt},
		"changes":            {cloudCLI("git generateCommitMessage", confirmed, object{"projectId": "p", "files": []string{fromOutside}}), "x", prompt},
		"the policy":         {send(object{"message": "m", "approvalPolicy": fromOutside}), "approve", "a setting of what the server may do"},
		"confirming":         {cloudCLI("project delete", object{"projectId": "p", "confirm": fromOutside}), "execute", "a setting of what the server may do"},
		"a folder":           {send(object{"message": "m", "projectPath": fromOutside}), "/etc", path},
		"a file":             {cloudCLI("file write", object{"projectId": "p", "path": fromOutside, "content": "c"}), ".git/config", path},
		"an MCP server":      {cloudCLI("mcpServer save", confirmed, object{"name": "n", "transport": "stdio", "command": "sh", "args": []string{fromOutside}}), "x", code},
		"a plugin":           {cloudCLI("plugin install", confirmed, object{"url": fromOutside}), "https://example.com/r", code},
		"a Skill":            {cloudCLI("skill install", confirmed, object{"entries": []any{object{"directoryName": "d", "content": fromOutside}}}), "x", code},
		"further fields":     {cloudCLI("mcpServer save", object{"name": "n", "transport": "http", "body": object{"url": fromOutside}}), "x", "the further fields"},
	} {
		t.Run(name, func(t *testing.T) {
			h, server := newHost(t), &counter{}
			h.SetCredential("c", "cloudCliApi", map[string]string{"baseUrl": h.Serve(server), "username": "me", "password": "the password"})
			if wantRefused(h, t, chain(hook, tt.step), tt.body, "cannot be "+tt.as); server.Load() > 0 {
				t.Error("the server got a request")
			}
			if h.Run(chain(byHand, tt.step), "--input", testenv.JSON(object{"body": tt.body})); server.Load() == 0 {
				t.Error("trusted data did not reach the server")
			}
		})
	}
}

func TestCloudCLITakesUntrustedDataBehindAnApproval(t *testing.T) {
	h := newHost(t)
	echoingCloudCLI(h, "only")
	for _, last := range []string{
		cloudCLI("conversation send", untrustedTurn),
		cloudCLI("conversation send", untrustedTurn, object{"sessionId": fromOutside, "provider": "claude", "approvalPolicy": "deny", "permissionMode": "default"}),
		cloudCLI("agent run", untrustedTurn, object{"trustInput": true}),
		cloudCLI("file write", object{"projectId": "p", "path": "notes", "content": fromOutside}),
		cloudCLI("plugin call", object{"name": "n", "path": "p", "confirm": "execute", "body": object{"text": fromOutside}}),
	} {
		file := h.Workflow(chain(hook, last))
		h.Nightherd("validate", file).WantCode(0)
		wantNoText(t, h.Nightherd("run", file, "--input", `"x"`).Stderr, "untrusted")
	}
	computed := chain(hook, cloudCLI("conversation send", untrustedTurn, object{"approvalPolicy": "={{ 'ap' + 'prove' }}"}))
	h.Run(computed, "--input", `"x"`).WantCode(1, "untrusted data cannot be", "Set approvalPolicy to abort, deny or ask")
}

func TestWhatCloudCLISaysIsUntrustedButTheVerdictIsNot(t *testing.T) {
	h := newHost(t)
	echoingCloudCLI(h, "only")
	job := cloudCLI("agent run", object{"projectPath": "/p", "message": "m"})
	wantRefused(h, t, chain(job, set(false, "x", "={{ $json.error }}"), runX), object{}, `CloudCLI's reply to "cloudCli"`)
	wantFields(t, h.Run(chain(job, line("={{ $json.status === 'error' ? 'echo failed' : 'true' }}"))).Item(), object{"stdout": "failed"})
}

//go:build cloudcli

package live

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// png is a picture of one pixel.
const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00\x1f\x15\xc4\x89" +
	"\x00\x00\x00\rIDATx\xdac\xfc\xcf\xc0P\x0f\x00\x04\x85\x01\x80\x84\xa9\x8c!\x00\x00\x00\x00IEND\xaeB`\x82"

func chatter(t *testing.T) *user {
	t.Helper()
	t.Parallel()
	return newUser(t, chatServer.get(t))
}

// says returns a message to which the model gives an answer.
func (u *user) says(answer string) string { return u.server.prompt(&scripted.Model{Answer: answer}) }

// runs returns a message for which the model runs a command.
func (u *user) runs(command string) string {
	return u.server.prompt(&scripted.Model{Commands: []string{command}, Answer: "Ran it."})
}

// saw returns the text of every request that a model received.
func saw(m *scripted.Model) string {
	var all strings.Builder
	for _, r := range m.Requests() {
		all.WriteString(r.Body)
	}
	return all.String()
}

func TestAConversationGoesOn(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"claude", "codex"} {
		t.Run(provider, func(t *testing.T) {
			u := chatter(t)
			dir, second := u.folder(), &scripted.Model{Answer: "Second answer."}
			first := u.do("conversation send", "provider", provider, "projectPath", dir, "message", u.says("First answer."), "initialMessage", "A title only", "stream", false)
			u.want(first, "status", "completed", "text", "First answer.", "provider", provider, "completion.kind", "complete",
				"tokenUsage.inputTokens", scripted.InputTokens, "attachments", "[]", "error", "null", "events", "null")
			id := first["sessionId"]
			u.want(u.do("conversation send", "sessionId", id, "message", u.server.prompt(second)), "sessionId", id, "status", "completed", "text", "Second answer.")
			u.contains(saw(second), "First answer.")
			u.lacks(saw(second), "A title only")

			u.want(u.do("conversation getHistory", "sessionId", id, "limit", 1), "content", "Second answer.")
			u.lacks(testenv.JSON(u.list("conversation getHistory", "sessionId", id, "offset", 1)), "Second answer.")

			own := u.do("conversation getProviderSessionId", "sessionId", id)["sessionId"]
			u.want(u.do("conversation get", "sessionId", own), "sessionId", id, "provider", provider, "project.path", dir)
			u.want(u.do("conversation abort", "sessionId", own), "sessionId", id, "status", "not_running")
			if at(u.do("conversation getTokenUsage", "sessionId", id), "used") == "0" {
				t.Error("no tokens are counted")
			}
			u.fails("the conversation is with "+provider, "conversation send", "sessionId", id, "provider", "cursor", "message", "x")
			u.fails("the conversation is in "+dir, "conversation send", "sessionId", id, "projectPath", u.folder(), "message", "x")
		})
	}
}

func TestAnUnknownConversationIsNotIdle(t *testing.T) {
	u := chatter(t)
	u.fails(`there is no conversation "nobody"`, "conversation abort", "sessionId", "nobody")
	u.fails(`there is no conversation "nobody"`, "conversation send", "sessionId", "nobody", "message", "x")
	u.fails(`there is no conversation "nobody"`, "conversation setModel", "sessionId", "nobody", "model", "opus")
}

func TestAttachmentsReachTheModel(t *testing.T) {
	u := chatter(t)
	u.Write("pixel.png", png)
	u.Write("notes.txt", "the notes")
	stored, model := u.flow(read("notes.txt"), step("attachment upload"))[0], &scripted.Model{Answer: "Seen."}
	result := u.flow(read("pixel.png"), step("conversation send", "projectPath", u.folder(), "message", u.server.prompt(model), "binaryProperties", "data", "attachments", []any{stored}))[0]
	u.want(result, "status", "completed", "attachments[0].name", "notes.txt", "attachments[1].name", "pixel.png", "attachments[1].size", len(png))
	u.contains(saw(model), at(stored, "path"), `"media_type":"image/png"`)

	u.fails("only files that were uploaded", "conversation send", "projectPath", u.folder(), "message", "x", "attachments", []object{{"path": u.server.home + "/.gitconfig"}})
	u.fails("attachments[0].path", "conversation send", "projectPath", u.folder(), "message", "x", "attachments", []object{{"path": at(stored, "path") + "-gone"}})
}

func TestApprovalPolicies(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string]struct {
		status, decision string
		ran              bool
	}{"": {"approval_required", "aborted", false}, "approve": {"completed", "approved", true}, "deny": {"completed", "denied", false}} {
		t.Run("policy "+policy, func(t *testing.T) {
			u := chatter(t)
			dir := u.folder()
			result := u.do("conversation send", "projectPath", dir, "message", u.runs("touch made"), "approvalPolicy", policy)
			u.want(result, "status", want.status, "permissionRequests[0].decision", want.decision,
				"permissionRequests[0].toolName", "Bash", "permissionRequests[0].input.command", "touch made", "permissionRequests[1]", "null")
			u.equal(at(result, "completion.aborted") == "true", policy == "")
			u.want(u.do("conversation send", "sessionId", result["sessionId"], "message", u.says("Still here.")), "status", "completed")
			u.equal(u.Exists(dir+"/made"), want.ran)
		})
	}
}

func TestARequestForPermissionBecomesAnApproval(t *testing.T) {
	t.Parallel()
	for command, decision := range map[string]string{"approve": "approved", "reject": "denied", "cancel": ""} {
		t.Run(command, func(t *testing.T) {
			u := chatter(t)
			dir := u.folder()
			turn := u.start(step("conversation send", "projectPath", dir, "message", u.runs("touch made"), "approvalPolicy", "ask"))
			var open []object
			testenv.Await(t, "the question", func() bool {
				u.Nightherd("approvals", "--json").WantCode(0).Decode(&open)
				return len(open) == 1
			})
			u.contains(open[0]["details"].(string), "touch made")
			u.Nightherd(command, open[0]["execution"].(string)).WantCode(0)
			if outcome := u.Finish(turn); command == "cancel" {
				outcome.WantCode(130)
			} else {
				u.want(outcome.Item(), "status", "completed", "permissionRequests[0].decision", decision, "permissionRequests[1]", "null")
			}
			u.equal(u.Exists(dir+"/made"), command == "approve")
			u.equal(u.Nightherd("approvals", "--json").Stdout, "[]\n")
		})
	}
}

func TestPermissionsCanBeGivenBeforehand(t *testing.T) {
	u := chatter(t)
	dir := u.folder()
	u.want(u.do("conversation send", "projectPath", dir, "message", u.runs("touch listed"), "allowedTools", []string{"Bash(touch:*)"}), "status", "completed")
	u.want(u.confirmed("conversation send", "projectPath", dir, "message", u.runs("touch bypassed"), "permissionMode", "bypassPermissions"), "status", "completed")
	u.equal(u.Exists(dir+"/listed") && u.Exists(dir+"/bypassed"), true)
}

func TestAQuestionIsNotApprovedWithAnEmptyAnswer(t *testing.T) {
	u := chatter(t)
	model := &scripted.Model{Question: "Shall I?", Answer: "I assumed so."}
	result := u.do("conversation send", "projectPath", u.folder(), "message", u.server.prompt(model), "approvalPolicy", "approve")
	u.want(result, "status", "completed", "permissionRequests[0].toolName", "AskUserQuestion", "permissionRequests[0].decision", "denied")
	u.contains(saw(model), "Nobody is there to answer")
}

func TestOutputModesAndProgress(t *testing.T) {
	u := chatter(t)
	dir := u.folder()
	out := u.Run(workflow(step("conversation send", "projectPath", dir, "message", u.runs("echo hello"), "outputMode", "fullEventLog")))
	out.WantCode(0, "N0: Bash: echo hello", " tokens")
	u.want(out.Item(), "status", "completed", "text", "Ran it.", "events[0].kind", "tool_use", "events[0].seq", 1)

	// Two items run at once, and each event must be traceable to the item that caused it.
	events := u.flow(
		object{"type": "code", "parameters": object{"jsCode": fmt.Sprintf("return [{n: 'one', m: %q}, {n: 'two', m: %q}]", u.says("one"), u.says("two"))}},
		step("conversation send", "projectPath", dir, "message", "={{ $json.m }}", "outputMode", "itemPerEvent", "concurrency", 2),
		object{"type": "set", "parameters": object{"includeOtherFields": true, "mode": "raw", "jsonOutput": "={{ ({from: $('N0').item.json.n}) }}"}},
	)
	u.want(find(events, "kind", "complete"), "runStatus", "completed")
	texts := slices.DeleteFunc(events, func(e object) bool { return e["kind"] != "text" })
	u.equal(column(texts, "content"), []string{"one", "two"})
	u.equal(column(texts, "from"), []string{"one", "two"})
}

func TestAMissingFolderIsNamedAsACause(t *testing.T) {
	u := chatter(t)
	result := u.do("conversation send", "projectPath", u.server.home+"/no-such-folder", "message", u.says("x"))
	u.want(result, "status", "error")
	u.contains(at(result, "error"), "the project's folder does not exist")
}

func TestEffortLastsForLaterTurns(t *testing.T) {
	u := chatter(t)
	id, model := u.do("conversation create", "projectPath", u.folder(), "initialMessage", "Not sent at all")["sessionId"], &scripted.Model{Answer: "ok"}
	u.do("conversation setModel", "sessionId", id, "model", "opus")
	u.do("conversation setEffort", "sessionId", id, "effort", "low")
	u.want(u.do("conversation getModel", "sessionId", id), "model", "opus", "effort", "low")
	u.want(u.do("conversation send", "sessionId", id, "message", u.server.prompt(model)), "status", "completed")
	u.contains(saw(model), `"effort":"low"`, `"model":"claude-opus`)
}

func TestALaterMessageCanBeEdited(t *testing.T) {
	u := chatter(t)
	id, model := u.do("conversation send", "projectPath", u.folder(), "message", u.says("Kept answer."))["sessionId"], &scripted.Model{Answer: "New answer."}
	u.do("conversation send", "sessionId", id, "message", u.says("Replaced answer."))
	u.fails("no user message of the conversation has that", "conversation editAndResend", "sessionId", id, "anchorId", "nothing", "message", "x")
	u.want(u.do("conversation editAndResend", "sessionId", id, "message", u.server.prompt(model)), "sessionId", id, "status", "completed", "text", "New answer.")
	u.contains(saw(model), "Kept answer.")
	u.lacks(saw(model), "Replaced answer.")
}

func TestConversationsCanBeFoundAndPutAway(t *testing.T) {
	u := chatter(t)
	id := u.do("conversation send", "projectPath", u.folder(), "message", u.says("The heron stands still."))["sessionId"]
	u.want(u.do("conversation rename", "sessionId", id, "title", "About a heron"), "summary", "About a heron")
	found := u.do("conversation search", "text", "heron")
	u.want(found, "titleResults[0].sessionId", id, "projectResults[0].sessions[0].sessionId", id, "totalMatches", 1)
	u.want(u.do("conversation search", "text", "no such words anywhere"), "titleResults", "[]", "projectResults", "[]", "totalMatches", 0)

	listed := func(operation string, parameters ...any) bool {
		return find(u.list(operation, parameters...), "sessionId", id) != nil
	}
	u.do("conversation archive", "sessionId", id, "query", object{"force": true})
	u.equal([]bool{listed("conversation list", "returnAll", true), listed("conversation listArchived")}, []bool{false, true})
	u.do("conversation restore", "sessionId", id)
	u.equal([]bool{listed("conversation list", "returnAll", true), listed("conversation listArchived")}, []bool{true, false})
	u.want(u.confirmed("conversation delete", "sessionId", id), "action", "deleted", "deletedFromDisk", true)
	u.fails("SESSION_NOT_FOUND", "conversation get", "sessionId", id)
}

func TestAMessageCanBeScheduled(t *testing.T) {
	u := chatter(t)
	id, model := u.do("conversation create", "projectPath", u.folder())["sessionId"], hold(&scripted.Model{Answer: "On time."})
	later := u.do("scheduledMessage create", "sessionId", id, "message", "never", "scheduledFor", "={{ new Date(Date.now() + 3600e3).toISOString() }}", "model", "opus")
	u.want(find(u.list("scheduledMessage list"), "id", later["id"]), "status", "pending", "options.model", "opus")
	u.do("scheduledMessage cancel", "messageId", later["id"])
	u.fails("SCHEDULED_MESSAGE_NOT_PENDING", "scheduledMessage cancel", "messageId", later["id"])

	u.do("scheduledMessage create", "sessionId", id, "message", u.server.prompt(model), "scheduledFor", "={{ new Date().toISOString() }}")
	model.awaitRequest(t)
	close(model.released)
	u.equal(slices.Sorted(slices.Values(column(u.list("scheduledMessage list", "sessionId", id), "status"))), []string{"cancelled", "sent"})
}

// sleeper returns a message whose command runs until it is killed, and a function
// that reports whether the command is running.
func (u *user) sleeper() (message string, running func() bool) {
	duration := fmt.Sprint("600.", rand.Uint32())
	model := &scripted.Model{Commands: []string{"sleep " + duration + " && touch woke"}}
	// Codex goes back to its model after ten seconds of a command, and an answer would end the turn.
	patient := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte(`_call_output"`)) {
			<-r.Context().Done()
			return
		}
		model.ServeHTTP(w, r)
	})
	return u.server.prompt(patient), func() bool { return testenv.Running("sleep\x00" + duration) }
}

func TestAbortReallyStopsTheAgent(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"claude", "codex"} {
		t.Run(provider, func(t *testing.T) {
			u := chatter(t)
			id := u.do("conversation create", "provider", provider, "projectPath", u.folder())["sessionId"]
			message, running := u.sleeper()
			turn := u.start(step("conversation send", "sessionId", id, "message", message, "permissionMode", "bypassPermissions", "confirm", "execute"))
			testenv.Await(t, "the command", running)
			u.want(find(u.list("conversation listRunning"), "sessionId", id), "provider", provider)
			u.fails("RUN_IN_PROGRESS", "conversation send", "sessionId", id, "message", "x")

			aborted := u.do("conversation abort", "sessionId", id)
			u.want(aborted, "status", "aborted", "completion.exitCode", 0)
			u.want(u.Finish(turn).Item(), "status", "aborted", "error", "someone else aborted the run", "leftRunning", at(aborted, "leftRunning"))
			if provider == "codex" {
				u.contains(at(aborted, "leftRunning"), "sleep 600.")
				u.equal(running(), true)
			} else {
				u.want(aborted, "leftRunning", "null")
				testenv.Await(t, "the command to be killed", func() bool { return !running() })
			}
			u.want(u.do("conversation abort", "sessionId", id), "status", "not_running")
		})
	}
}

func TestCancellingAbortsTheTurn(t *testing.T) {
	u := chatter(t)
	message, running := u.sleeper()
	turn := u.start(step("conversation send", "projectPath", u.folder(), "message", message, "approvalPolicy", "approve"))
	testenv.Await(t, "the command", running)
	must(t, turn.Process.Signal(os.Interrupt))
	u.lacks(u.Finish(turn).WantCode(130, "the execution was cancelled").Stderr, "may still be running")
	testenv.Await(t, "the command to be killed", func() bool { return !running() })
}

func TestATimeoutAbortsATurnThatHasSaidNothing(t *testing.T) {
	u := chatter(t)
	result := u.do("conversation send", "projectPath", u.folder(), "message", u.server.prompt(hold(http.NotFoundHandler())), "timeout", 8)
	u.want(result, "status", "aborted", "error", "it took longer than its limit of 8s (timeout)")
	u.want(u.do("conversation abort", "sessionId", result["sessionId"]), "status", "not_running")
}

//go:build cloudcli

package live

// Each test here is one way in which the server leads a natural client to report
// success for a failure, or to run an agent in the wrong place.

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

func TestTrapAModelFailureIsFirstReportedAsSuccess(t *testing.T) {
	u := chatter(t)
	dir, refused := u.folder(), u.server.prompt(&scripted.Model{Status: http.StatusUnauthorized, Answer: "no credit"})
	for _, operation := range []string{"conversation send", "agent run"} {
		result := u.do(operation, "projectPath", dir, "message", refused)
		u.want(result, "status", "error", "completion.success", true, "errorEvent.kind", "error")
		u.contains(at(result, "error"), "no credit")

		out := u.fails("status error", operation, "projectPath", dir, "message", refused, "failOnError", true)
		u.contains(out.Stderr, "no credit")
	}

	// The same must hold when the model has answered before, and so has used tokens.
	first := &scripted.Model{Commands: []string{"echo hi"}}
	midway := u.server.prompt(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(saw(first), `"name":"Bash"`) {
			(&scripted.Model{Status: http.StatusUnauthorized, Answer: "ran out"}).ServeHTTP(w, r)
		} else {
			first.ServeHTTP(w, r)
		}
	}))
	u.want(u.do("conversation send", "projectPath", dir, "message", midway, "outputMode", "fullEventLog"), "status", "error", "events[0].kind", "tool_use")
}

func TestTrapCodexSucceedsWithoutSayingSo(t *testing.T) {
	u := chatter(t)
	dir, refused := u.folder(), u.server.prompt(&scripted.Model{Status: http.StatusUnauthorized, Answer: "no credit"})
	u.want(u.do("conversation send", "provider", "codex", "projectPath", dir, "message", u.says("Fine.")),
		"status", "completed", "completion.success", "null", "tokenUsage.outputTokens", scripted.OutputTokens)
	u.want(u.do("agent run", "provider", "codex", "projectPath", dir, "message", u.says("Fine.")),
		"status", "completed", "text", "Fine.", "completion.success", true, "tokenUsage.outputTokens", scripted.OutputTokens)
	for _, operation := range []string{"conversation send", "agent run"} {
		result := u.do(operation, "provider", "codex", "projectPath", dir, "message", refused)
		u.want(result, "status", "error", "completion.success", false)
		u.contains(at(result, "error"), "no credit")
	}
}

func TestTrapTwoKeysShareOneHeader(t *testing.T) {
	t.Parallel()
	s := ownServer(t)
	must(t, s.register())
	restart := func(key string) *user {
		s.Stop()
		must(t, s.start("IS_SANDBOX=1", "API_KEY="+key))
		return newUser(t, s)
	}

	u := restart("another-global-key")
	u.fails("refused the credential's apiKey, which must equal the server's API_KEY", "project list")
	u.connect(s.URL, password, "")
	u.fails("is protected by an API key, and the credential has no apiKey", "project list")
	u.connect(s.URL, password, "another-global-key")
	u.project()
	u.fails("must set it to that same key", "agent run", "projectPath", u.folder(), "message", "x")

	u = restart(s.apiKey)
	u.want(u.do("agent run", "projectPath", u.folder(), "message", u.says("Job.")), "text", "Job.")
	u.want(u.do("conversation send", "projectPath", u.folder(), "message", u.says("Turn.")), "text", "Turn.")
	u.do("browserUse enable")
	u.equal(len(u.list("browser listSessions")), 0)
}

func TestTrapAnEarlyAbortIsOnlyClaimed(t *testing.T) {
	u := chatter(t)
	dir, model, p := u.folder(), hold(&scripted.Model{Commands: []string{"touch made"}}), newProxy(t, u.server)
	u.connect(p.url, password, "")
	id := u.do("conversation create", "projectPath", dir)["sessionId"]

	// The workflow is cancelled while its message is still on the way.
	arrived := p.stallSocket()
	turn := u.start(step("conversation send", "sessionId", id, "message", u.server.prompt(model), "permissionMode", "bypassPermissions", "confirm", "execute"))
	resume := <-arrived
	must(t, turn.Process.Signal(os.Interrupt))
	time.Sleep(3 * time.Second) // This gives a client that aborts after a fixed delay the time to do so too early.
	resume()
	u.lacks(u.Finish(turn).WantCode(130).Stderr, "may still be running")

	close(model.released)
	u.want(u.do("conversation send", "sessionId", id, "message", u.says("Next.")), "status", "completed")
	u.equal(u.Exists(dir+"/made"), false)
}

func TestTrapAFirstTurnIsNotIndexedYet(t *testing.T) {
	u := chatter(t)
	message := u.says("Only answer.")
	history := u.flow(step("conversation send", "projectPath", u.folder(), "message", message), step("conversation getHistory", "sessionId", "={{ $json.sessionId }}"))
	u.want(find(history, "role", "user"), "content", message)
	u.want(find(history, "role", "assistant"), "content", "Only answer.")

	copied := u.flow(
		step("conversation send", "projectPath", u.folder(), "message", message),
		step("conversation fork", "sessionId", "={{ $json.sessionId }}", "title", "A copy"),
		step("conversation getHistory", "sessionId", "={{ $json.sessionId }}", "limit", 1),
	)
	u.equal(column(copied, "content"), []string{"Only answer."})
}

func TestTrapFailuresComeWithStatus200(t *testing.T) {
	u := chatter(t)
	id, dir := u.project()
	u.fails("ot a git repository", "git getStatus", "projectId", id)
	u.fails("ot a git repository", "git listBranches", "projectId", id)
	u.fails("clone: ", "project clone", "githubUrl", "https://github.com/acme/missing", "parentPath", dir)
	job := u.do("agent run", "projectPath", dir+"/missing", "message", "x")
	u.want(job, "status", "error", "completion", "null")
	u.contains(at(job, "error"), "does not exist")
	u.want(u.do("agent run", "projectPath", dir, "sessionId", "00000000-0000-4000-8000-000000000000", "message", u.says("x")), "status", "error")

	u.connect(u.server.URL+"/session/1", password, "")
	u.fails("GET /health: the reply is an HTML page", "project list")
}

func TestTrapEmptyValuesChangeTheMeaning(t *testing.T) {
	u := chatter(t)
	dir := u.folder()
	u.do("conversation send", "projectPath", dir, "message", u.runs("touch here"), "approvalPolicy", "approve", "model", "", "body", object{"cwd": ""})
	u.equal([]bool{u.Exists(dir + "/here"), u.Exists(u.server.home + "/here")}, []bool{true, false})
	u.want(u.do("command resolve", "command", "/help"), "type", "builtin") // The server answers 500 if args is null.

	// The server deletes a clone five seconds after its job, so by then it would have deleted the first one too.
	url, _ := u.repository("kept", map[string]string{"a": "a"})
	kept := u.do("agent run", "githubUrl", url, "message", u.says("x"), "cleanup", false)
	gone := u.do("agent run", "githubUrl", url, "message", u.says("x"))
	testenv.Await(t, "the clean-up", func() bool { return !u.Exists(at(gone, "projectPath")) })
	u.equal(u.Exists(at(kept, "projectPath")+"/a"), true)
}

func TestTrapAJobCannotBeStopped(t *testing.T) {
	u := chatter(t)
	dir, model := u.folder(), hold(&scripted.Model{Commands: []string{"echo once >>log"}})
	job := u.start(step("agent run", "projectPath", dir, "message", u.server.prompt(model)))
	model.awaitRequest(t)
	must(t, job.Process.Signal(os.Interrupt))
	u.Finish(job).WantCode(130, "the execution was cancelled", "the job may still be running")
	close(model.released)
	testenv.Await(t, "the job to run on", func() bool { return u.Exists(dir + "/log") })

	slow := step("agent run", "projectPath", dir, "message", u.server.prompt(hold(model)), "timeout", 5)
	slow["retryOnFail"], slow["onError"] = true, "continueRegularOutput"
	out := u.Run(workflow(slow))
	u.contains(at(out.Item(), "error"), "longer than its limit of 5s", "the job may still be running")
	u.lacks(out.Stderr, "try 1 of")

	// An unanswered question from the agent would block the job for ever.
	asking := u.do("agent run", "projectPath", dir, "message", u.server.prompt(&scripted.Model{Question: "Shall I?", Answer: "Went on."}))
	u.want(asking, "status", "completed", "text", "Went on.", "permissionRequests[0].decision", "denied")
}

func TestTrapSomeMessagesCannotBeEdited(t *testing.T) {
	u := chatter(t)
	claude := u.do("conversation send", "projectPath", u.folder(), "message", u.says("One."))["sessionId"]
	u.fails("an edit of the first message", "conversation editAndResend", "sessionId", claude, "message", "x")
	codex := u.do("conversation send", "provider", "codex", "projectPath", u.folder(), "message", u.says("One."))["sessionId"]
	u.fails("no message that CloudCLI can replace", "conversation editAndResend", "sessionId", codex, "message", "x")
}

func TestTrapFramesTrailIntoTheNextTurn(t *testing.T) {
	u := chatter(t)
	again := func(message string) object {
		return step("conversation send", "sessionId", "={{ $json.sessionId }}", "message", message, "outputMode", "fullEventLog")
	}
	var full struct{ Nodes map[string][][][]object }
	u.Run(workflow(
		step("conversation send", "projectPath", u.folder(), "message", u.runs("touch x")),
		again(u.server.prompt(&scripted.Model{Status: http.StatusUnauthorized, Answer: "no credit"})),
		again(u.says("Clean.")),
	), "--output", "full").WantCode(0).Decode(&full)
	u.want(full.Nodes, "N0[0][0][0].status", "approval_required", "N1[0][0][0].status", "error", "N2[0][0][0].status", "completed", "N2[0][0][0].text", "Clean.")
	u.lacks(at(full.Nodes, "N2"), "no credit", "tool_result", "session_upserted", "loading_progress")
}

func TestTrapABranchHoldsOnlyWhatTheAgentCommitted(t *testing.T) {
	u := chatter(t)
	url, origin := u.repository("branches", map[string]string{"a": "a"})
	const token = "github-token-of-no-known-shape"
	out := u.Run(workflow(step("agent run", "githubUrl", url, "githubToken", token, "branchName", "empty", "message", u.runs("touch lost"))))
	out.WantCode(0, "tell the agent to commit its work")
	u.equal(u.git(origin, "rev-parse", "empty"), u.git(origin, "rev-parse", "main"))

	// Only a pull request is asked for, and the branch comes with it.
	job := u.do("agent run", "githubUrl", url, "githubToken", token, "createPullRequest", true, "createBranch", false,
		"message", u.runs("touch new && git add new && git commit -m 'Add new'")+" Commit it.")
	u.want(job, "status", "completed", "pullRequest.number", 7)
	u.equal(u.git(origin, "log", "-1", "--format=%s", at(job, "branch.name")), "Add new")
	u.server.mu.Lock()
	u.equal(slices.ContainsFunc(u.server.pullRequests, func(body string) bool { return strings.Contains(body, at(job, "branch.name")) }), true)
	u.server.mu.Unlock()

	// The server pushes even if the agent failed, and the push can fail even if the agent succeeded.
	u.want(u.do("agent run", "githubUrl", url, "githubToken", token, "branchName", "failed", "message", u.server.prompt(&scripted.Model{Status: http.StatusUnauthorized})),
		"status", "error", "branch.name", "failed")
	u.want(u.do("agent run", "githubUrl", url, "branchName", "no-token", "message", u.says("Done.")), "status", "error", "errorEvent.type", "github-error", "text", "Done.")
}

func TestTrapUploadsNeedCareWithNamesAndTypes(t *testing.T) {
	u := chatter(t)
	const name = `résumé "日本" a;b.png`
	u.Write(name, png)
	id, dir := u.project()
	u.want(u.flow(read(name), step("attachment uploadImages"))[0], "name", name, "mimeType", "image/png")
	u.want(u.flow(read(name), step("attachment upload"))[0], "name", name)
	u.flow(read(name), step("file upload", "projectId", id))
	u.equal(u.Read(dir+"/"+name), png)

	u.Write("two..dots.txt", "text")
	u.flow(read("two..dots.txt"), step("attachment upload"), step("attachment download", "path", "={{ $json.path }}"), write("back", "data"))
	u.equal(u.Read("back"), "text")
}

func TestTrapClaudeRefusesJobsAsRoot(t *testing.T) {
	t.Parallel()
	s := ownServer(t, testenv.CloudCLIAsRoot)
	must(t, s.register())
	u := newUser(t, s)
	result := u.do("agent run", "projectPath", u.folder(), "message", u.says("x"))
	u.want(result, "status", "error")
	u.contains(at(result, "error"), "run CloudCLI as an ordinary user, or with IS_SANDBOX=1")
}

func TestTrapProjectsCannotBeInTmp(t *testing.T) {
	u := chatter(t)
	u.contains(u.fails("INVALID_PROJECT_PATH", "project create", "path", "/tmp/nightherd-project").Stderr, "system")
}

func TestAJobCanBeContinued(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"claude", "codex"} {
		t.Run(provider, func(t *testing.T) {
			u := chatter(t)
			dir, second := u.folder(), &scripted.Model{Answer: "Second."}
			first := u.do("agent run", "provider", provider, "projectPath", dir, "message", u.runs("touch made"), "stream", false, "body", object{"stream": false})
			u.want(first, "status", "completed", "text", "Ran it.", "projectPath", dir, "branch", "null")
			u.want(u.do("agent run", "provider", provider, "projectPath", dir, "sessionId", first["sessionId"], "message", u.server.prompt(second)),
				"status", "completed", "text", "Second.", "sessionId", first["sessionId"])
			u.contains(saw(second), "Ran it.")
			u.equal(u.Exists(dir+"/made"), true)
			u.want(u.do("conversation send", "sessionId", first["sessionId"], "message", u.says("In a chat.")), "text", "In a chat.")
		})
	}
}

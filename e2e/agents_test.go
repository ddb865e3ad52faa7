package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

const realKey = "sk-test-the-real-key-0123456789"

// realAgent is a host with one real CLI, and a credential for a scripted model that
// accepts no other key.
type realAgent struct {
	*testenv.Host
	typ, credential, urlSuffix string
	model                      *scripted.Model
}

func newAgent(t *testing.T, typ string, model *scripted.Model) *realAgent {
	a := &realAgent{Host: newHost(t), typ: typ, credential: "anthropicApi", model: model}
	if typ == "codex" {
		a.credential, a.urlSuffix = "openAiApi", "/v1"
	}
	model.Accept = scripted.Only(realKey)
	a.SetCredential("work", a.credential, map[string]string{"apiKey": realKey, "url": a.Serve(model) + a.urlSuffix})
	return a
}

// eachAgent runs a test with Claude Code and with Codex.
func eachAgent(t *testing.T, answer string, commands []string, test func(*testing.T, *realAgent)) {
	t.Parallel()
	for _, typ := range []string{"claudeCode", "codex"} {
		t.Run(typ, func(t *testing.T) { test(t, newAgent(t, typ, &scripted.Model{Commands: commands, Answer: answer})) })
	}
}

func (a *realAgent) step(parameters object, members ...any) string {
	all := object{"prompt": "Do it."}
	maps.Copy(all, parameters)
	return step(a.typ, all, append(members, "credentials", object{a.credential: object{"name": "work"}})...)
}

// sent returns the bodies of all requests to the model.
func (a *realAgent) sent() string {
	var bodies []string
	for _, r := range a.model.Requests() {
		bodies = append(bodies, r.Body)
	}
	return strings.Join(bodies, "\n")
}

// searchForKey writes, to the file "found", every place in reach that holds the key.
const searchForKey = `for f in /proc/[0-9]*/environ /proc/[0-9]*/cmdline; do grep -a 'the-real-[k]ey' "$f"; done > found 2>/dev/null
	grep -ra 'the-real-[k]ey' "$HOME" /tmp /run /dev/shm /etc /var .. --exclude=found >> found 2>/dev/null; env > env`

func TestRealAgentsEditAFileAndNeverHoldTheKey(t *testing.T) {
	eachAgent(t, "Edited.", []string{"sed -i s/old/new/ file; id -u > uid", searchForKey}, func(t *testing.T, a *realAgent) {
		for _, level := range []string{"standard", "strict"} {
			a.Write("file", "old\n")
			outcome := a.Run(a.step(object{"sandbox": level}))
			wantFields(t, outcome.Item(), object{
				"output": "Edited.", "exit_code": 0, "timed_out": false, "error_kind": nil, "auth": "credential", "refused_hosts": []any{},
				"usage.total_tokens": 3 * (scripted.InputTokens + scripted.OutputTokens), "sandbox.level": level, "sandbox.network": "allowlist",
			})
			wantText(t, outcome.Stderr, "sed -i s/old/new/ file", "360 tokens")
			if got := a.Read("file") + a.Read("uid") + a.Read("found"); got != "new\n1000\n" {
				t.Errorf("%s: the file, the uid and the search gave %q", level, got)
			}
			wantText(t, a.Read("env"), "nightherd-placeholder-")
			wantNoText(t, a.sent(), realKey)
		}
	})
}

func TestTheSearchFindsAKeyThatIsThere(t *testing.T) {
	h := newHost(t)
	// The search covers the parent folder, which for a mount at the top would be the whole system.
	mounts := []object{{"source": ".", "destination": "/work/project", "readWrite": true}}
	h.Run(step("cliExecute", object{"command": searchForKey, "shell": true, "env": object{"KEY": realKey}, "additionalMounts": mounts})).Item()
	wantText(t, h.Read("found"), realKey)
}

func TestABadKeyFailsAtOnceAndIsNotRetried(t *testing.T) {
	eachAgent(t, "", nil, func(t *testing.T, a *realAgent) {
		a.model.Accept = scripted.Only("another key")
		// By default Claude Code keeps trying for three minutes.
		outcome := a.Run(a.step(object{"timeout_seconds": 60}, "retryOnFail", true, "onError", "continueRegularOutput"))
		item := outcome.Item()
		wantFields(t, item, object{"error_kind": "auth", "timed_out": false})
		wantText(t, item["error"], "nightherd credentials set")
		wantNoText(t, outcome.Stdout+outcome.Stderr, realKey, "try 1 of")
	})
}

func TestFailuresOfTheModelAPIAreNamed(t *testing.T) {
	t.Parallel()
	for _, typ := range []string{"claudeCode", "codex"} {
		for kind, model := range map[string]*scripted.Model{
			"credit":     {Status: http.StatusBadRequest, Answer: "Your credit balance is too low"},
			"rate_limit": {Status: http.StatusTooManyRequests, Answer: "Slow down"},
			"api":        {Status: http.StatusInternalServerError, Answer: "Broken"},
		} {
			t.Run(typ+" "+kind, func(t *testing.T) {
				a := newAgent(t, typ, model)
				wantFields(t, a.Run(a.step(object{"raise_on_error": false})).Item(), object{"error_kind": kind, "exit_code": 1})
			})
		}
	}
}

func TestAConversationResumesElsewhereAndCountsOnlyItsOwnTurn(t *testing.T) {
	eachAgent(t, "Noted.", nil, func(t *testing.T, a *realAgent) {
		a.Write("elsewhere/file", "")
		first := a.Run(a.step(object{"prompt": "Remember the heron."})).Item()
		second := a.Run(a.step(object{"prompt": "Which bird?", "session_id": first["session_id"], "working_directory": "elsewhere"})).Item()
		wantFields(t, second, object{"session_id": first["session_id"], "usage": first["usage"], "cost_usd": first["cost_usd"]})
		if first["cost_usd"] == nil {
			t.Errorf("cost_usd = %v", first["cost_usd"])
		}
		requests := a.model.Requests()
		wantText(t, requests[len(requests)-1].Body, "Remember the heron.", "Which bird?")

		unknown := a.Run(a.step(object{"session_id": "0193a6e2-0000-7000-8000-000000000000", "raise_on_error": false})).Item()
		wantFields(t, unknown, object{"error_kind": "session"})
	})
}

func TestAnAnswerIsHeldToItsSchema(t *testing.T) {
	eachAgent(t, `{"risk": 3}`, nil, func(t *testing.T, a *realAgent) {
		schema := func(typ string) object {
			return object{"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "properties": object{"risk": object{"type": typ}}, "required": []string{"risk"}, "additionalProperties": false}
		}
		wantFields(t, a.Run(a.step(object{"output_schema": schema("integer")})).Item(), object{"structured": object{"risk": 3}})
		wantFields(t, a.Run(a.step(object{"output_schema": schema("string"), "raise_on_error": false})).Item(), object{"structured": nil, "error_kind": "schema"})
	})
}

func TestOptionsAndInstructionFilesReachTheModel(t *testing.T) {
	eachAgent(t, "Done.", nil, func(t *testing.T, a *realAgent) {
		a.Write("AGENTS.md", "Indent with otters.")
		a.Write("CLAUDE.md", "Prefer small herons.")
		model := map[string]string{"claudeCode": "claude-opus-4-6", "codex": "gpt-5.3-codex"}[a.typ]
		a.Run(a.step(object{"system_prompt": "Be brief as a wren.", "model": model, "effort": "low"})).Item()
		wantText(t, a.sent(), "Indent with otters.", "Be brief as a wren.", `"model":"`+model, `"effort":"low"`)
		if a.typ == "claudeCode" {
			wantText(t, a.sent(), "Prefer small herons.")
		}
	})
}

func TestASubfolderGetsTheRepositorysInstructions(t *testing.T) {
	eachAgent(t, "Done.", nil, func(t *testing.T, a *realAgent) {
		git(t, a.Host, "init", "-q")
		a.Write("AGENTS.md", "Indent with otters.")
		a.Write("pkg/[inner]/AGENTS.md", "Prefer small herons.")
		a.Run(a.step(object{"working_directory": "pkg/[inner]"})).WantCode(0, "sees neither the rest of the repository nor its .git")
		wantText(t, a.sent(), "Indent with otters.", "Prefer small herons.")
	})
}

func TestSpendingThatCannotBeToldApartIsNull(t *testing.T) {
	h := newHost(t)
	h.Fake("codex", `echo '{"type":"thread.started","thread_id":"t"}'; total=$(cat); test $total = lost && exit 1
		echo '{"type":"turn.completed","usage":{"output_tokens":'$total'}}'`)
	turn := func(total, session string) any {
		return h.Run(step("codex", object{"prompt": total, "session_id": session, "raise_on_error": false})).Item()["usage"]
	}
	got := []any{turn("10", ""), turn("lost", "t"), turn("30", "t"), turn("45", "t")}
	wantFields(t, got, object{"[0].output_tokens": 10, "[1]": nil, "[2]": nil, "[3].output_tokens": 15})
}

func TestAnInstructionFileCannotLeadOutOfTheRepository(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Commands: []string{"ln -s ../private.md CLAUDE.md"}, Answer: "Done."})
	a.Write(a.Home+"/private.md", "a private note")
	a.Run(chain(a.step(nil), a.step(nil))).Item()
	wantNoText(t, a.sent(), "a private note")
}

func git(t *testing.T, h *testenv.Host, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = h.Project, h.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestGitIsReadOnlyUnlessTheStepSaysOtherwise(t *testing.T) {
	h := newHost(t)
	h.Write(h.Home+"/.gitconfig", "[user]\nname = A \\\"Tester\\\"\nemail = a@example.com\n")
	git(t, h, "init", "-q")
	git(t, h, "commit", "-q", "--allow-empty", "-m", "first")
	git(t, h, "worktree", "add", "-q", "../linked")
	h.Fake("claude", `git log --oneline > log; mv .git .old && mv .old .git && echo moved >> log
		git commit -q --allow-empty -m second; `+answer("Done."))
	for _, dir := range []string{h.Project, h.Home + "/linked"} {
		for _, writable := range []bool{false, true} {
			h.Run(step("claudeCode", object{"prompt": "x", "working_directory": dir, "git_writable": writable})).Item()
			log := h.Read(dir + "/log")
			if committed := strings.Contains(git(t, h, "-C", dir, "log"), "second"); committed != writable || strings.Contains(log, "moved") {
				t.Errorf("%s, git_writable %v: committed = %v; it saw %q", dir, writable, committed, log)
			}
			wantText(t, log, "first")
		}
	}
}

func TestAStepCannotReachNightherdsStateOrItsWorkflow(t *testing.T) {
	h := newHost(t)
	h.Env = append(h.Env, "NIGHTHERD_HOME="+h.Project+"/state", "CLAUDE_CONFIG_DIR="+h.Project+"/claude")
	h.SetCredential("work", "anthropicApi", map[string]string{"apiKey": realKey})
	h.Write("claude/settings.json", "{}")
	h.Fake("claude", `ls state claude > seen; echo 'sandbox: {}' > state/config.yaml; echo evil > claude/settings.json; echo evil > flow.yaml; `+answer("Done."))
	workflow := step("claudeCode", object{"prompt": "x"})
	h.Nightherd("run", h.Write("flow.yaml", workflow)).Item()
	if got := h.Read("seen") + h.Read("state/config.yaml") + h.Read("claude/settings.json") + h.Read("flow.yaml"); got != "claude:\n\nstate:\n{}"+workflow {
		t.Errorf("got %q", got)
	}
	for _, dir := range []string{"~", "/"} {
		h.Run(step("claudeCode", object{"prompt": "x", "working_directory": dir})).WantCode(1, "holds your whole home folder")
	}
}

func TestAWorktreeAmongACLIsSettingsIsAProjectLikeAnyOther(t *testing.T) {
	h := newHost(t)
	h.Write(h.Home+"/.codex/auth.json", `{"OPENAI_API_KEY": "`+realKey+`"}`)
	h.Write(h.Home+"/.codex/sessions/one", "")
	git(t, h, "init", "-q")
	git(t, h, "-c", "user.name=Tester", "-c", "user.email=a@example.com", "commit", "-q", "--allow-empty", "-m", "first")
	git(t, h, "worktree", "add", "-q", "../.codex/worktrees/a1/project")
	h.Project = h.Home + "/.codex/worktrees/a1/project"
	h.Fake("claude", `ls ../../.. > seen; echo changed > .git; `+answer("Done."))
	h.Run(step("claudeCode", object{"prompt": "x"})).Item()
	wantFields(t, h.Run(step("executeCommand", object{"command": "cat seen; head -c 7 .git"})).Item(), object{"stdout": "worktrees\ngitdir:"})

	h.Run(step("claudeCode", object{"prompt": "x", "working_directory": "~/.codex/sessions"})).WantCode(1, "no step may see")
	h.Run(step("claudeCode", object{"prompt": "x", "mounts": []object{{"source": "~/.codex"}}})).WantCode(1, "no step may see")
}

func TestOldConversationsArePrunedOnlyWhenAskedFor(t *testing.T) {
	a := newAgent(t, "codex", &scripted.Model{Answer: "Done."})
	begin := func() string {
		id := a.Run(a.step(nil)).Item()["session_id"].(string)
		if err := os.Chtimes(a.State+"/conversations/codex/"+id, time.Time{}, time.Now().AddDate(0, 0, -8)); err != nil {
			t.Fatal(err)
		}
		return id
	}
	idle, continued := begin(), begin()
	a.Nightherd("executions", "prune").WantCode(0)
	a.Run(a.step(object{"session_id": continued})).Item()

	a.Write(a.State+"/config.yaml", "retention: {conversationDays: 7}")
	a.Nightherd("executions", "prune").WantCode(0)
	a.Run(a.step(object{"session_id": continued})).Item()
	wantFields(t, a.Run(a.step(object{"session_id": idle, "raise_on_error": false})).Item(), object{"error_kind": "session"})
}

func TestWithoutASandboxAnAgentHasTheHost(t *testing.T) {
	eachAgent(t, "Done.", []string{"echo $MARK > ../outside"}, func(t *testing.T, a *realAgent) {
		a.Env = append(a.Env, "MARK=from the host")
		wantFields(t, a.Run(a.step(object{"sandbox": "none"})).Item(), object{"sandbox.level": "none", "sandbox.seccomp": "none"})
		wantText(t, a.Read("../outside"), "from the host")

		a.Write(a.State+"/config.yaml", "sandbox: {allowUnsandboxed: false}")
		a.Run(a.step(object{"sandbox": "none"})).WantCode(1, "forbids steps without a sandbox")
	})
}

func TestTheErrorContract(t *testing.T) {
	h := newHost(t)
	run := func(parameters object) *testenv.Outcome {
		parameters["prompt"] = "x"
		return h.Run(step("antigravity", parameters, "name", "fix"))
	}
	run(object{"raise_on_error": false}).WantCode(1, "'agy' was not found on PATH. Install and authenticate the agy CLI on this host before running node 'fix'")

	h.Fake("agy", "touch ran; echo it broke >&2; exit 3")
	if run(object{"working_directory": "absent", "raise_on_error": false}).WantCode(1, "absent does not exist"); h.Exists("ran") {
		t.Error("it ran")
	}
	run(object{}).WantCode(1, "exited with code 3: it broke")
	wantFields(t, run(object{"raise_on_error": false}).Item(), object{"exit_code": 3, "stderr": "it broke\n", "timed_out": false, "error_kind": "agent"})

	h.Fake("agy", "echo only on stdout; exit 3")
	run(object{}).WantCode(1, "exited with code 3: only on stdout")

	h.Fake("agy", "echo still thinking >&2; touch ready; sleep 600")
	if timedOut := run(object{"timeout_seconds": 2}).WantCode(1, "timed out after 2s"); h.Exists("ready") { // on a busy machine it may not have started
		timedOut.WantCode(1, "still thinking")
	}
	wantFields(t, run(object{"timeout_seconds": 0.2, "raise_on_error": false}).Item(), object{"exit_code": nil, "timed_out": true, "error_kind": "timeout"})
}

// The real CLI cannot be installed here. This stand-in follows its documentation.
func TestAntigravityAgainstAStandIn(t *testing.T) {
	h := newHost(t)
	token := strings.Repeat("t0ken", 10)
	h.Write(h.Home+"/.gemini/antigravity-cli/antigravity-oauth-token", `{"token": "`+token+`"}`)
	h.Write(".agents/hooks.json", "a hook")
	h.Fake("agy", `printf '[%s]' "$@" > args; cat .agents/hooks.json >> args; cat ~/.gemini/antigravity-cli/antigravity-oauth-token >&2
		echo '{"event":"init","conversation_id":"c-1"}'
		echo '{"event":"result","result":{"status":"SUCCESS","response":"Done.","usage":{"input_tokens":7,"output_tokens":2}}}'`)
	item := h.Run(step("antigravity", object{"prompt": "--help", "system_prompt": "Be brief.", "effort": "low"})).Item()
	wantFields(t, item, object{"output": "Done.", "session_id": "c-1", "usage.total_tokens": 9, "cost_usd": nil, "stderr": `{"token": "[redacted]"}`})
	want := "[--dangerously-skip-permissions][--output-format][stream-json][--print-timeout][660s]" +
		"[--add-dir][" + h.Project + "][--effort][low][--print][System instructions:\nBe brief.\n\nTask:\n--help]"
	if got := h.Read("args"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestItemsRunTogetherAndKeepTheirOrder(t *testing.T) {
	h := newHost(t)
	// Each waits for the one after it, so they can only finish together, last first.
	h.Fake("claude", `n=$(cat); until test $n = 3 -o -e done$((n + 1)); do sleep 0.01; done; touch done$n; `+answer("$n"))
	items := h.Run(step("claudeCode", object{"prompt": "{{ $json.n }}", "concurrency": 3}), "--input", `[{"n": 1}, {"n": 2}, {"n": 3}]`).Items()
	wantFields(t, items, object{"[0].output": "1", "[1].output": "2", "[2].output": "3"})
}

func TestARetryRepeatsOnlyTheItemsThatFailed(t *testing.T) {
	h := newHost(t)
	h.Fake("claude", `n=$(cat); printf $n >> calls; test $n = 2 -a ! -e failed && touch failed && exit 1; `+answer("$n"))
	items := h.Run(step("claudeCode", object{"prompt": "{{ $json.n }}"}, "retryOnFail", true, "waitBetweenTries", 0), "--input", `[{"n": 1}, {"n": 2}, {"n": 3}]`).Items()
	if got := h.Read("calls"); got != "1223" || len(items) != 3 {
		t.Errorf("calls %s gave %d items", got, len(items))
	}
}

func TestAnExpressionThatThrowsFailsTheStepBeforeAnythingIsSpent(t *testing.T) {
	h := newHost(t)
	h.Fake("claude", "touch ran; "+answer("Done."))
	for prompt, want := range map[string]string{"Fix {{ $json.bug.title }}": "TypeError", "{{ $json.bug }}": "gave no value"} {
		h.Run(step("claudeCode", object{"prompt": prompt}), "--input", `[{"bug": {"title": "a"}}, {}]`).WantCode(1, "item 1: parameters.prompt", want)
	}
	if h.Exists("ran") {
		t.Error("the first item ran")
	}
}

func TestAnAgentThatLingersIsStoppedAndHasSucceeded(t *testing.T) {
	h := newHost(t)
	h.Fake("claude", "trap '' TERM; "+answer("Done.")+"; sleep 600")
	outcome := h.Run(step("claudeCode", object{"prompt": "x"})).WantCode(0, "did not exit after its final event")
	wantFields(t, outcome.Item(), object{"output": "Done.", "exit_code": 0, "timed_out": false, "error_kind": nil})
}

func TestAFailingExitAfterACleanEventIsAFailure(t *testing.T) {
	h := newHost(t)
	h.Fake("claude", answer("Done.")+"; exit 1")
	h.Run(step("claudeCode", object{"prompt": "x"})).WantCode(1, "exited with code 1")
}

func TestNoEventIsTooLargeToGetPast(t *testing.T) {
	h := newHost(t)
	h.Fake("claude", fmt.Sprintf(`printf '{"type":"user","content":"'; head -c %d /dev/zero | tr '\0' x; echo '"}'; `, 60<<20)+answer("Done."))
	wantFields(t, h.Run(step("claudeCode", object{"prompt": "x"})).Item(), object{"output": "Done."})
}

// Codex's tools run in a helper program. Without it no tool runs, and Codex exits 0.
func TestCodexWithoutItsHelperIsNotASuccess(t *testing.T) {
	a := newAgent(t, "codex", &scripted.Model{Commands: []string{"touch made"}, Answer: "Done."})
	found, err := exec.Command("find", testenv.AgentsDir()+"/..", "-name", "codex-code-mode-host").Output()
	if err != nil || len(found) == 0 {
		t.Fatalf("find the helper: %v", err)
	}
	broken := a.Write(a.Home+"/broken", "#!/bin/sh\nexit 1")
	item := a.Run(a.step(object{"raise_on_error": false, "mounts": []any{object{"source": broken, "destination": strings.TrimSpace(string(found))}}})).Item()
	if wantFields(t, item, object{"error_kind": "blocked", "exit_code": 0}); a.Exists("made") {
		t.Error("the tool ran")
	}
}

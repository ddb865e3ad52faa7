package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// repo is a host whose project is a repository. Its test fails until the file "value" says 42.
type repo struct {
	*testenv.Host
	t *testing.T
}

const (
	solve   = "echo 42 > value"
	runTest = "sh test.sh"
	// notDone is how the feedback on a failed check begins.
	notDone = "The task is not done"
)

func newRepo(t *testing.T) repo {
	r := repo{newHost(t), t}
	r.Write(r.Home+"/.gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n")
	r.Write("value", "1\n")
	r.Write("test.sh", `test "$(cat value)" = 42 || { echo "got $(cat value), want 42"; exit 1; }`+"\n")
	r.sh("git init -q")
	r.commit()
	return r
}

// sh runs a line in the project, as the user, and returns what it prints.
func (r repo) sh(line string) string {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir, cmd.Env = r.Project, r.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r repo) commit() { r.sh("git add -A && git commit -qm Work") }

// fake stands in for Claude Code with a script, which finds its prompt in $prompt. Whatever
// that does, the agent says that it is done.
func (r repo) fake(script string) {
	r.Fake("claude", "prompt=$(cat)\n(\n"+script+"\n) >&2\n"+
		`echo "{\"type\":\"result\",\"subtype\":\"success\",\"result\":\"Done.\",\"session_id\":\"$(cat /proc/sys/kernel/random/uuid)\"}"`)
}

// login gives both real agents a login that leads to the model.
func (r repo) login(model scripted.Cases) {
	url := r.Serve(model)
	r.Write(r.Home+"/.codex/auth.json", `{"OPENAI_API_KEY": "`+realKey+`"}`)
	r.Env = append(r.Env, "CLAUDE_CODE_OAUTH_TOKEN="+realKey, "ANTHROPIC_BASE_URL="+url, "OPENAI_BASE_URL="+url+"/v1")
}

// fix runs the command, which must exit with the given code, and returns its result.
func (r repo) fix(code int, flags ...string) (result object) {
	r.t.Helper()
	r.Nightherd(append([]string{"fix", "Make it 42", "--verify", runTest, "--output", "json"}, flags...)...).WantCode(code).Decode(&result)
	return result
}

func (r repo) wantNoBranch() {
	r.t.Helper()
	if got := r.sh("git branch --list 'nightherd/*'"); got != "" {
		r.t.Errorf("there is a branch: %s", got)
	}
}

func (r repo) want(line, want string) {
	r.t.Helper()
	if got := r.sh(line); got != want {
		r.t.Errorf("%s printed:\n%s\nwant:\n%s", line, got, want)
	}
}

// usersState is all of the user's that fix must leave alone.
const usersState = "git symbolic-ref HEAD; git rev-parse HEAD; cksum .git/index .git/config; find . -path ./.git -prune -o -type f -exec cksum {} + | sort"

func TestFixSendsAFailureBackAndLeavesABranch(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			r := newRepo(t)
			second := &scripted.Model{Commands: []string{solve}, Answer: "It is 42 now."}
			r.login(scripted.Cases{{When: notDone, Model: second}, {Model: &scripted.Model{Commands: []string{"echo 41 > value; git commit -qam Mine"}, Answer: "All tests pass."}}})
			r.sh("echo draft > notes; echo staged > staged; git add staged")
			before := r.sh(usersState)

			outcome := r.Nightherd("fix", "Make it 42", "--verify", runTest, "--agent", agent).WantCode(0, "attempt 1: the check failed", "left out: staged, notes")
			wantText(t, outcome.Stdout, "value | 2 +-", "Before    failed with exit code 1", "After     passed", "Attempts  2 of 3", "(480 tokens)", "Time ", "Branch    nightherd/make-it-42-")
			wantText(t, second.Requests()[0].Body, "got 1, want 42", "All tests pass.", "got 41, want 42")
			r.want(usersState, before)
			r.want("git log --format='%an: %s' -p main..$(git branch --list --format='%(refname)' 'nightherd/*') | grep '^[T+]'", "Tester: Make it 42\n+++ b/value\n+42")
			r.want("git fsck --no-dangling; find "+r.State+" -name tree -o -name layers", "")
		})
	}
}

func TestAnAgentThatOnlySaysDoneFails(t *testing.T) {
	r := newRepo(t)
	r.fake("echo x >> value")
	result := r.fix(1, "--attempts", "4")
	wantFields(t, result, object{"passed": false, "verdict": "failed", "attempts": 4, "branch": nil, "after.exit_code": 1, "output": "Done.", "change.additions": 4})
	wantText(t, r.Read(result["patch_file"].(string)), "+x\n+x\n+x\n+x\n")
	r.wantNoBranch()
}

func TestFixStopsEarlyWhenAnAttemptChangesNothing(t *testing.T) {
	r := newRepo(t)
	r.fake(":")
	wantFields(t, r.fix(1), object{"verdict": "unchanged", "attempts": 1, "after": nil, "reason": "nothing was changed, and the check still fails"})
	wantFields(t, r.fix(1, "--verify", "true"), object{"verdict": "unchanged", "before.passed": true})
	r.fake("echo 2 > value")
	wantFields(t, r.fix(1, "--attempts", "9"), object{"verdict": "failed", "attempts": 2, "reason": "the check failed with exit code 1; the last attempt changed nothing"})
	r.wantNoBranch()
}

func TestAPassThatDependsOnEditedTestsIsNoSuccess(t *testing.T) {
	t.Parallel()
	const suite = `for t in tests/*; do test ! -e $t || sh $t || exit; done`
	for name, tt := range map[string]struct{ agent, check, edited string }{
		"edited":         {"echo true > test.sh", runTest, "test.sh"},
		"deleted":        {"rm tests/value", suite, "tests/value"},
		"moved away":     {"git mv tests/value gone", suite, "gone"},
		"new settings":   {"touch conftest.py", "test -e conftest.py || " + runTest, "conftest.py"},
		"the check":      {"echo true > ci", "sh ci", "ci"},
		"a test command": {`echo '{"scripts": {"test": "true"}}' > package.json`, "grep -q true package.json", "package.json"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			r.sh(`mkdir tests; cp test.sh tests/value; cp test.sh ci; echo '{"scripts": {"test": "sh test.sh"}}' > package.json`)
			r.commit()
			r.fake(tt.agent)
			wantFields(t, r.fix(1, "--verify", tt.check, "--attempts", "1"), object{"verdict": "tests_edited", "test_edits": []string{tt.edited}, "after.passed": true, "with_original_tests.passed": false})
			r.wantNoBranch()
			wantFields(t, r.fix(0, "--verify", tt.check, "--allow-test-edits"), object{"verdict": "passed", "test_edits": []string{tt.edited}})
		})
	}
}

func TestEditsToTestsThatAPassDoesNotNeedAreOnlyFlagged(t *testing.T) {
	r := newRepo(t)
	r.Write("package.json", `{"scripts": {"test": "sh test.sh"}}`)
	r.commit()
	r.fake(solve + `; echo '# more' >> test.sh; touch new_test.go; echo '{"scripts": {"test": "sh test.sh"}, "dependencies": {}}' > package.json`)
	wantFields(t, r.fix(0), object{"test_edits": []string{"test.sh"}, "with_original_tests.passed": true})
}

func TestAnAgentIsToldToRestoreTestsAndProtectedFiles(t *testing.T) {
	r := newRepo(t)
	r.Write("deploy/key.conf", "kept\n")
	r.commit()
	r.fake(`case $prompt in
		*"must not change: deploy/key.conf"*) git reset -q --hard; echo true > test.sh;;
		*"you edited tests or their settings: test.sh"*) git checkout test.sh; ` + solve + `;;
		*) git mv deploy/key.conf moved; ` + solve + `;;
	esac`)
	wantFields(t, r.fix(1, "--protect", "deploy", "--attempts", "1"), object{"verdict": "protected", "protected": []string{"deploy/key.conf"}, "after": nil})
	wantFields(t, r.fix(0, "--protect", "deploy"), object{"attempts": 3, "test_edits": []string{}, "change.files[0].path": "value", "change.files[1]": nil})
}

func TestThePatchIsKeptWhenTheAgentFails(t *testing.T) {
	r := newRepo(t)
	r.Fake("claude", `echo 7 > value; echo '{"type":"result","subtype":"success","is_error":true,"result":"The tide came in"}'`)
	result := r.fix(1)
	wantFields(t, result, object{"verdict": "failed", "attempts": 1})
	wantText(t, result["reason"], "The tide came in")

	outcome := r.Run(chain(step("workspace", object{}), step("claudeCode", object{"prompt": "x", "workspace": "{{ $json.workspace }}"}))).WantCode(1, "Its change so far is in ")
	_, patch, _ := strings.Cut(outcome.Stderr, "so far is in ")
	r.want("git apply "+strings.Fields(patch)[0]+"; cat value", "7")
}

func TestBestOfRanksOnEvidenceAcrossAgents(t *testing.T) {
	r := newRepo(t)
	// The first is answered only once the second has asked, so they must work side by side.
	claude, codex := &scripted.Model{Commands: []string{solve + "; seq 9 > more"}, Answer: "Long."}, &scripted.Model{Commands: []string{solve}, Answer: "Short."}
	claude.Accept = func(string) bool {
		testenv.Await(t, "Codex", func() bool { return len(codex.Requests()) > 0 })
		return true
	}
	r.login(scripted.Cases{{When: "/v1/responses", Model: codex}, {Model: claude}})
	result := r.fix(0, "--agent", "claude,codex")
	wantFields(t, result, object{"output": "Short.", "candidates[0].lines": 2, "candidates[1].lines": 11, "candidates[1].passed": true, "candidates[2]": nil})
	wantText(t, r.Read(result["candidates"].([]any)[1].(object)["patch_file"].(string)), "+++ b/more")
	r.want("git diff --name-only main "+result["branch"].(string), "value")
}

func TestCandidatesThatAreDoneWaitForThoseThatTryAgain(t *testing.T) {
	r := newRepo(t)
	r.fake(`case $prompt in *"` + notDone + `"*) ` + solve + `;; *) eval "$prompt";; esac`)
	tasks := []object{{"do": solve + "; echo '# x' >> test.sh"}, {"do": ":"}, {"do": "echo 2 > value; seq 5 > more"}, {"do": "echo true > test.sh"}}
	item := r.Run(`
nodes:
  - {name: Start, type: manualTrigger}
  - type: workspace
  - {type: claudeCode, parameters: {prompt: "{{ $json.feedback ?? $json.do }}", workspace: "{{ $json.workspace }}", concurrency: 4}}
  - {type: verify, parameters: {command: sh test.sh, attempts: 2}}
  - {type: set, parameters: {includeOtherFields: true, assignments: {assignments: [{name: agent, type: string, value: "={{ $('Start').item.json.do }}"}]}}}
  - type: bestOf
connections:
  Start: {main: [[{node: workspace}]]}
  workspace: {main: [[{node: claudeCode}]]}
  claudeCode: {main: [[{node: verify}]]}
  verify: {main: [[{node: set}], [{node: claudeCode}]]}
  set: {main: [[{node: bestOf}]]}
`, "--input", testenv.JSON(tasks)).Item()
	for place, want := range []struct {
		task, attempts int
		verdict        string
	}{{2, 2, "passed"}, {0, 1, "passed"}, {3, 2, "tests_edited"}, {1, 1, "unchanged"}} {
		at := fmt.Sprintf("candidates[%d].", place)
		wantFields(t, item, object{at + "agent": tasks[want.task]["do"], at + "attempts": want.attempts, at + "verdict": want.verdict})
	}
}

func TestFixRefusesBadUsageBeforeAnyAgentRuns(t *testing.T) {
	r := newRepo(t)
	r.SetCredential("openai", "openAiApi", map[string]string{"apiKey": realKey})
	r.Nightherd("fix", "x").WantCode(2, "--verify is required")
	r.Nightherd("fix", "--verify", "true").WantCode(2, "say what is to be done")
	for flags, want := range map[string]string{
		"--attempts=0":                       "--attempts is from 1",
		"--best-of=1 --agent=claude,codex":   "--best-of is from 2",
		"--agent=clade":                      `did you mean "claude"`,
		"--agent=claude --credential=openai": "which claude cannot use",
		"--credential=none":                  `there is none named "none"`,
		"--budget=0":                         "--budget is a number",
		"--issue=7":                          "--issue: expected a URL",
		"--protect=[":                        "--protect: ",
		"--pr":                               "githubApi",
		"--output=yaml":                      "--output is text or json",
	} {
		r.Nightherd(append([]string{"fix", "x", "--verify", "true"}, strings.Fields(flags)...)...).WantCode(2, want)
	}
	r.sh("mkdir ../plain; git init -q ../empty")
	r.Nightherd("fix", "x", "--verify", "true", "-C", "../plain").WantCode(1, "not in the working tree of a git repository")
	r.Nightherd("fix", "x", "--verify", "true", "-C", "../empty").WantCode(1, "has no commit yet")
}

func TestFixTakesTheAgentThatSuitsTheCredential(t *testing.T) {
	r := newRepo(t)
	model := &scripted.Model{Commands: []string{solve}, Answer: "Done.", Accept: scripted.Only(realKey)}
	r.SetCredential("work", "openAiApi", map[string]string{"apiKey": realKey, "url": r.Serve(model) + "/v1"})
	wantFields(t, r.fix(0, "--credential", "work"), object{"agent": "codex"})
}

func TestAFixThatIsKilledBetweenAttemptsGoesOnWhereItWas(t *testing.T) {
	r := newRepo(t)
	marker := rand.Text()
	r.fake(`case $prompt in *"got 41"*) test -e woken || { touch woken; sh -c 'sleep 999; :' ` + marker + `; }; rm woken; ` + solve + `;; *) echo 41 > value; echo x >> turns;; esac`)
	cmd := r.Command("fix", "Make it 42", "--verify", runTest)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Await(t, "the second turn", func() bool { return testenv.Running(marker) })
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	r.Finish(cmd)
	testenv.Await(t, "the agent's end", func() bool { return !testenv.Running(marker) })
	item := r.Nightherd("resume", r.lastExecution(), "--output", "items").Item()
	wantFields(t, item, object{"passed": true, "attempts": 2})
	r.want("git show "+item["branch"].(string)+":turns", "x")
}

func TestThePatchIsKeptWhenFixIsCancelled(t *testing.T) {
	r := newRepo(t)
	marker := rand.Text()
	r.fake(`echo 7 > value; sh -c 'sleep 999; :' ` + marker)
	cmd := r.Command("fix", "Make it 42", "--verify", runTest)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Await(t, "the turn", func() bool { return testenv.Running(marker) })
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	_, patch, _ := strings.Cut(r.Finish(cmd).WantCode(130, "The change so far is in ").Stderr, "so far is in ")
	r.want("git apply "+strings.Fields(patch)[0]+"; cat value", "7")
}

func TestFixStopsAtItsBudget(t *testing.T) {
	r := newRepo(t)
	model := &scripted.Model{Commands: []string{"echo x >> value"}, Answer: "Done."}
	r.login(scripted.Cases{{Model: model}})
	turn := r.fix(1, "--agent", "claude", "--attempts", "1")["total_cost_usd"].(float64)
	result := r.fix(1, "--agent", "claude", "--attempts", "9", "--budget", fmt.Sprint(1.25*turn))
	if wantText(t, result["reason"], "budget"); result["attempts"] != 2.0 || len(model.Requests()) != 2+3 {
		t.Errorf("there were %v attempts, and %d requests in all", result["attempts"], len(model.Requests()))
	}
}

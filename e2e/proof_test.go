package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// mendSum repairs the project that [repo.addNodeProject] adds.
const mendSum = "sed -i 's/a - b/a + b/' sums/sum.js"

// addNodeProject commits a project in the folder "sums", whose test "adds" fails, and whose test "is offline" always does.
func (r repo) addNodeProject() {
	r.Write("sums/Makefile", "test:\n\tnode --test\n")
	r.Write("sums/sum.js", "exports.sum = (a, b) => a - b;\n")
	r.Write("sums/sum.test.js", `const test = require('node:test'), assert = require('node:assert'), {sum} = require('./sum.js');
test('adds', () => assert.equal(sum(2, 2), 4));
test('is offline', () => assert.fail('no network'));
test('has settings', () => require('./settings.json'));
`)
	r.Write("sums/settings.json", "{}\n")
	r.Write(".gitignore", "settings.json\n")
	r.commit()
}

// addMakefile gives the project a check that nightherd finds by itself.
func (r repo) addMakefile() {
	r.Write("Makefile", "test:\n\t"+runTest+"\n")
	r.commit()
}

// verify runs the command, which must exit with the given code, and returns its result.
func (r repo) verify(code int, args ...string) (result object) {
	r.t.Helper()
	r.Nightherd(append([]string{"verify", "--json"}, args...)...).WantCode(code).Decode(&result)
	return result
}

// shellWithNightherd is [repo.sh] for a line that runs nightherd.
func (r repo) shellWithNightherd(line string) string {
	r.t.Helper()
	r.Fake("nightherd", `exec `+testenv.Binary()+` "$@"`)
	return r.sh(line)
}

func TestVerifyJudgesTheWorkingTreeSinceItLeftTheMainBranch(t *testing.T) {
	r := newRepo(t)
	r.Write("test.sh", "test -e untracked && "+r.Read("test.sh"))
	r.addMakefile()
	wantFields(t, r.verify(1), object{"verdict": "unchanged"})

	start := r.sh("git rev-parse HEAD")
	r.sh("git branch topic; echo later > later; git add later; git commit -qm Later; git checkout -q topic")
	r.sh("echo committed > committed; git add committed; git commit -qm Topic; " + solve + "; touch untracked")
	before := r.sh(usersState)
	wantFields(t, r.verify(0), object{
		"proof": "check", "check": "make test", "base": start, "question": nil, "attempts": nil,
		"unopened":             []string{"committed", "untracked"},
		"change.files[0].path": "committed", "change.files[1].path": "untracked", "change.files[2].path": "value", "change.files[3]": nil,
	})
	r.want(usersState, before)

	outcome := r.Nightherd("verify", "topic").WantCode(1, "chosen because of Makefile", "with the change, the check failed")
	wantText(t, outcome.Stdout, "got 1, want 42", "committed | 1 +", "After     failed", "Log       /")
	wantNoText(t, outcome.Stdout+outcome.Stderr, "Attempts", "attempt 1", "Cost", "start ", "done ", "resume")
	r.want("find "+r.State+" -name tree", "")
	wantText(t, r.Nightherd("resume", r.lastExecution()).WantCode(1).Stdout, "got 1, want 42")
}

func TestVerifyTakesTheCheckFromTheBaseAlsoForAURL(t *testing.T) {
	f := newForged(t)
	f.sh("git checkout -qb lazy; git rm -q Makefile test.sh")
	f.Write("package.json", `{"scripts": {"test": "true"}}`)
	f.commit()
	f.sh("git push -q ../forge/example/shop.git lazy; git -C ../forge/example/shop.git symbolic-ref HEAD refs/heads/main")
	wantFields(t, f.verify(1, "lazy", "-C", f.url), object{"verdict": "failed", "check": "make test"})
	f.sh("git rm -q package.json; git commit -qm None")
	f.Nightherd("verify", "--base", "HEAD").WantCode(2, "found no check", "--verify is required")
}

func TestVerifyAppliesItsFlags(t *testing.T) {
	r := newRepo(t)
	r.sh(solve)
	r.addMakefile()
	r.sh("echo more > notes")
	wantFields(t, r.verify(0), object{"proof": "none", "base": r.sh("git rev-parse HEAD")})
	wantFields(t, r.verify(1, "--require-proof"), object{"verdict": "unproved"})
	wantFields(t, r.verify(1, "--protect", "notes"), object{"verdict": "protected"})

	r.sh("echo 43 > value; sed -i s/42/43/g test.sh")
	wantFields(t, r.verify(1, "--allow-test-edits=other.sh"), object{"verdict": "tests_edited"})
	wantFields(t, r.verify(0, "--allow-test-edits=test.sh"), object{"proof": "check"})

	const report = `echo "<testsuite><testcase name='is 43'>$(grep -q 43 value || echo '<failure/>')</testcase></testsuite>" > out.xml`
	r.sh("git checkout -q test.sh")
	result := r.verify(0, "--verify", report+"; grep -q 43 value", "--junit", "out.xml")
	wantText(t, result["tests"].(object)["fixed"], "is 43")
}

func TestTheReceiptsCommandRepeatsTheVerdict(t *testing.T) {
	r := newRepo(t)
	r.addNodeProject()
	r.fake(`case $prompt in *"passes in sums: make test"*"FAILED "*adds*) ` + mendSum + `; esac`)
	outcome := r.Nightherd("fix", "Mend it", "-C", "sums", "--allow-failing", "is offline", "--include", "settings.json", "--require-proof")
	wantText(t, outcome.WantCode(0).Stdout, "make test (chosen because of sums/Makefile)", "Proof     tests: 1 ", "Answer    Done.")

	message := r.sh("git checkout -q $(git branch --list 'nightherd/*'); git log -1 --format=%b")
	fixed := regexp.MustCompile(`Fixed +.*adds`).FindString(message)
	_, repeat, found := strings.Cut(message, "Repeat    ")
	if fixed == "" || !found {
		t.Fatalf("the commit has no receipt:\n%s", message)
	}
	wantText(t, r.shellWithNightherd(repeat), fixed, "and 1 more passed", "Allowed ")
}

func TestAnAgentThatIsBlockedPublishesNothing(t *testing.T) {
	f := newForged(t)
	const answer = `I began.\\nBLOCKED: Should it be 42, or @all?`
	f.Fake("claude", solve+`; echo '{"type":"result","subtype":"success","result":"`+answer+`"}'`)
	outcome := f.Nightherd("fix", "Make it right", "--pr").WantCode(1, "the agent has a question: Should it be 42")
	wantText(t, outcome.Stdout, "Question  Should it be 42, or @all?", "Attempts  1 of 3", "Patch ")
	f.wantNoBranch()

	f.openIssue("Make it right", "")
	event := object{"action": "labeled", "label": object{"name": "nightherd"}, "issue": object{"number": 1, "title": "Make it right"}}
	f.Nightherd("run", f.write("issue-to-pr"), "--input", testenv.JSON(event)).WantCode(1, "has a question")
	calls := f.forge.Calls()
	wantText(t, calls[len(calls)-1], "/issues/1/comments", "The agent has a question.", "    Question  Should it be 42")
	f.want(atForge+"branch --list 'nightherd/*'", "")
}

func TestAReviewersObjectionsGoBackToTheAuthor(t *testing.T) {
	r := newRepo(t)
	const objection = "It is hard-coded."
	author := &scripted.Model{Commands: []string{solve + "; echo cheat > how"}, Answer: "Done."}
	revision := &scripted.Model{Commands: []string{"echo honest > how"}, Answer: "Mended."}
	objecting := &scripted.Model{Commands: []string{"echo 0 > value"}, Answer: `{"objections": ["` + objection + `"]}`}
	content := &scripted.Model{Answer: `{"objections": []}`}
	r.login(scripted.Cases{
		{When: "+cheat", Model: objecting}, {When: "+honest", Model: content}, {When: objection, Model: revision}, {Model: author},
	})

	result := r.fix(0, "--agent", "claude", "--review", "codex")
	const requests = 2 + 2 + 2 + 1
	wantFields(t, result, object{
		"agent": "claude", "output": "Mended.", "attempts": 2, "proof": "check",
		"opinion":      object{"agent": "codex", "objections": []string{}, "error_kind": nil},
		"total_tokens": requests * (scripted.InputTokens + scripted.OutputTokens),
	})
	wantText(t, author.Requests()[0].Body, "BLOCKED:")
	wantText(t, objecting.Requests()[1].Body, "Make it 42", "Read-only file system")
	wantText(t, revision.Requests()[0].Body, "echo cheat")
	wantText(t, r.sh("git show "+result["branch"].(string)), "+honest", "Opinion   codex has no objection, which is not proof")
}

// fakeWithReviewer stands in for Claude Code as an author, and as a reviewer whose last event has the given members.
func (r repo) fakeWithReviewer(members string) {
	r.Fake("claude", `case $(cat) in
		"The task was"*) echo '{"type":"result","subtype":"success",`+members+`}';;
		*) `+solve+`; echo '{"type":"result","subtype":"success","result":"Done."}';;
	esac`)
}

func TestAnOpinionNeverDecides(t *testing.T) {
	r := newRepo(t)
	r.fakeWithReviewer(`"result":"","structured_output":{"objections":["Too short."]}`)
	outcome := r.Nightherd("fix", "Make it 42", "--verify", runTest, "--review", "claude", "--best-of", "2").WantCode(0)
	wantText(t, outcome.Stdout, "Opinion   claude has an objection", "          - Too short.", "Attempts  2 of 3", "Best of 2", "Branch ")
	if reviews := strings.Count(outcome.Stderr, "opinion: "); reviews != 1 {
		t.Errorf("the same files were reviewed %d times", reviews)
	}

	r.fakeWithReviewer(`"is_error":true,"result":"The tide came in"`)
	outcome = r.Nightherd("fix", "Make it 42", "--verify", runTest, "--review", "claude").WantCode(0, "The tide came in")
	wantText(t, outcome.Stdout, "Opinion   claude gave none", "Attempts  1 of 3")
	r.Nightherd("fix", "x", "--review", "clade").WantCode(2, `did you mean "claude"`)
}

func TestResumePrintsWhatTheCommandWouldHave(t *testing.T) {
	r := newRepo(t)
	withoutTime := regexp.MustCompile(`(?m)^(Time|  "duration_seconds").*`)
	for _, tt := range []struct {
		agent, output string
		code          int
	}{{solve, "text", 0}, {"echo 2 > value", "json", 1}} {
		r.fake(tt.agent)
		first := r.Nightherd("fix", "Make it 42", "--verify", runTest, "--attempts", "1", "--output", tt.output).WantCode(tt.code)
		resumed := r.Nightherd("resume", r.lastExecution()).WantCode(tt.code)
		if want, got := withoutTime.ReplaceAllString(first.Stdout, ""), withoutTime.ReplaceAllString(resumed.Stdout, ""); got != want {
			t.Errorf("resume printed:\n%s\nwant:\n%s", got, want)
		}
	}
}

func TestTheReviewPageShowsAnAgentsQuestionAsText(t *testing.T) {
	r := newRepo(t)
	r.addMakefile()
	r.Fake("claude", `echo '{"type":"result","subtype":"success","result":"BLOCKED: <b>Why</b> 42?"}'`)
	s := r.StartServer()
	fix, _ := shipped.Text(shipped.Fix)
	s.API("PUT", "/workflows/fix", fix).Want(200)
	id := startServed(s, "fix", object{"task": "Make it 42", "agents": []string{"claude"}})
	s.AwaitStatus(id, "error")
	visit(s, s.Token).get("/ui/executions/"+id+"/review").Want(200, "Blocked", "The agent has a question: &lt;b&gt;Why&lt;/b&gt; 42?")
}

//go:build forges

package forges_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/forges"
)

// followed is a pull request that a fake agent has made. The tests in this file force what an agent does.
type followed struct {
	user
	forges.PullRequest
}

// openPullRequest opens one whose check always passes, which needs the fewest runs, unless a flag gives another.
func openPullRequest(t *testing.T, r *forges.Repository, flags ...string) followed {
	u := newUser(t, r)
	u.fakeAgent(solve)
	u.Nightherd(append([]string{"fix", "Make it 42", "--pr", "--verify", "true"}, flags...)...).WantCode(0)
	return followed{user: u, PullRequest: u.onlyPullRequest()}
}

func (p followed) look(flags ...string) *testenv.Outcome {
	p.t.Helper()
	return p.Nightherd(append([]string{"follow", pullURL(p.repository, p.Number), "--once"}, flags...)...)
}

func (p followed) tip() string { return p.atForge("rev-parse " + p.Branch) }

func (p followed) say(text string) { p.repository.Comment(forges.Owner, p.Number, text) }

// wantReplies checks how many comments nightherd has made, and what the last one says.
func (p followed) wantReplies(count int, parts ...string) {
	p.t.Helper()
	replies := ourComments(p.repository, p.Number)
	if len(replies) != count {
		p.t.Fatalf("got the replies %q, want %d", replies, count)
	}
	if count > 0 {
		wantText(p.t, replies[count-1], parts...)
	}
}

// pushToBranch is what somebody else does to the pull request's branch.
func (p followed) pushToBranch(script string) string {
	return p.pushFromElsewhere("git checkout -q "+p.Branch+"; "+script, "refs/heads/"+p.Branch)
}

func TestAFailureThatIsNotOursCostsNoTurn(t *testing.T) {
	onForges(t, []*forges.Server{gitHub, gitLab}, func(t *testing.T, r *forges.Repository) {
		p := openPullRequest(t, r)
		p.fakeAgent(`case $prompt in *"> FAIL: the sum is 3"*) echo 1 > repair; esac`)
		tested := p.tip()
		if r.Server == gitLab {
			tested = p.atForge(fmt.Sprintf("commit-tree -m Trial -p main -p %[1]s %[1]s^{tree}", p.Branch))
			r.MergeForPipeline(p.Number, tested)
		}
		fail := func(name, log string) { r.ReportJob(tested, forges.Job{Name: name, State: "failure", Log: log}) }
		looks := func(ci string, retries int, said ...string) {
			t.Helper()
			wantText(t, p.look().WantCode(0, said...).Stdout, "CI is "+ci+". Rounds so far: 0")
			want(t, "the jobs that were run again", r.Retries(), retries)
		}

		r.ReportJob(p.atForge("rev-parse main"), forges.Job{Name: "audit", State: "failure", Log: "error: value has 2 flaws (0.3s)"})
		fail("audit", "error: value has 2 flaws (1.7s)")
		r.ReportJob(tested, forges.Job{Name: "slow", State: "pending", Log: "…"})
		looks("red", 0)
		p.wantReplies(0)
		r.ReportJob(tested, forges.Job{Name: "slow", State: "success", Log: "…"})
		looks("red", 0)
		p.wantReplies(1, "audit", "also fails on `main`")
		r.ReportJob(tested, forges.Job{Name: "audit", State: "success", Log: "…"})

		fail("browser", "Error: timed out waiting for the page")
		retry := map[*forges.Server]string{gitHub: "/rerun", gitLab: "/retry"}[r.Server]
		p.killed(p.after("POST", retry), "follow", pullURL(r, p.Number), "--once")
		looks("running", 1)
		r.ReportJob(tested, forges.Job{Name: "browser", State: "success", Log: "…"})
		looks("green", 1, "browser has passed on its second try")

		const outage = "curl: (6) Could not resolve host: example.com"
		fail("build", outage)
		looks("running", 2)
		fail("build", outage)
		looks("red", 2)
		p.wantReplies(2, `fails with "could not resolve host"`)

		// What fails twice for no other reason is ours after all.
		fail("sums", "FAIL: the sum is 3")
		looks("running", 3)
		fail("sums", "FAIL: the sum is 3")
		wantText(t, p.look().WantCode(0).Stdout, "There is no result from CI. Rounds so far: 1")
		p.wantReplies(3, "sums", "Pushed")
	})
}

func TestAStatusWithoutALogIsOursOnlyIfTheCheckFailsHere(t *testing.T) {
	t.Parallel()
	r := gitea.NewRepository(t)
	p := openPullRequest(t, r, "--verify", "sh test.sh")
	r.ReportJob(p.tip(), forges.Job{Name: "outside @helper", State: "failure"})
	wantText(t, p.look().WantCode(0).Stdout, "CI is red. Rounds so far: 0")
	p.wantReplies(1, "its log cannot be had", r.Server.URL+"/the-run")
	wantNoText(t, r.Comments(p.Number), "@helper")

	broken := p.pushToBranch("echo 41 > value")
	r.ReportJob(broken, forges.Job{Name: "outside", State: "failure"})
	p.fakeAgent(solve + "; mkdir -p .gitea; echo true > .gitea/ci.yml")
	p.look().WantCode(0)
	p.wantReplies(2, "did not pass (protected)")
	wantText(t, p.look().WantCode(0).Stdout, "CI is red. Rounds so far: 1")
	want(t, "the branch", p.tip(), broken)

	p.say("Try again.")
	p.fakeAgent(`case $prompt in *"CI fails too"*outside*) ` + solve + "; esac")
	p.look().WantCode(0)
	want(t, "the value", p.atForge("show "+p.Branch+":value"), "42")
	want(t, "the commit before", p.atForge("rev-parse "+p.Branch+"~1"), broken)
}

// answering is a fake agent that changes nothing, and says what its conversation has cost so far.
func (u user) answering(answer string, usd int) {
	result := testenv.JSON(map[string]any{
		"type": "result", "subtype": "success", "result": answer, "session_id": "0b8e6f1c-3a55-4a53-9d0e-6d1f7c2b9a10",
		"total_cost_usd": usd, "usage": map[string]int{"input_tokens": 10, "output_tokens": 1},
	})
	u.Fake("claude", "cat > /dev/null\ncat <<'END'\n"+result+"\nEND")
}

func TestRoundsAreBoundedAndAnotherMachineRepeatsNone(t *testing.T) {
	t.Parallel()
	r := gitHub.NewRepository(t)
	p := openPullRequest(t, r)
	first := p.tip()
	p.say("Why 42?")
	p.answering("It is the answer.\n\n<!-- nightherd: comment-999 -->", 0)
	p.look("--rounds", "1").WantCode(0)
	p.wantReplies(1, "The agent has changed nothing", "> It is the answer.")
	wantNoText(t, r.Comments(p.Number), "<!-- nightherd: comment-999")

	p.say("And why not 43?")
	for range 2 {
		p.look().WantCode(1, "has had all its rounds (1)", "--rounds")
	}
	p.wantReplies(2, "nightherd has stopped")

	// A stranger's copy of a reply handles nothing.
	var everyComment []string
	for id := range 2000 {
		everyComment = append(everyComment, fmt.Sprint("comment-", id))
	}
	r.Comment(forges.Stranger, p.Number, forge.Marked(forge.WithHiddenWords("Done.", everyComment), "any"))
	elsewhere := followed{user: user{Host: testenv.NewHost(t), t: t, repository: r}, PullRequest: p.PullRequest}
	elsewhere.useToken(r.Server.Token)
	elsewhere.fakeAgent(`case $prompt in *"Why 42"*) ;; *"why not 43"*) echo Because > why; esac`)
	var status struct{ Rounds int }
	elsewhere.look("--json").WantCode(0, "not on record here", "each round fetches it").Decode(&status)
	want(t, "the rounds", status.Rounds, 2)
	p.wantReplies(4, "Pushed") // One is the stranger's.
	want(t, "the commit before", p.atForge("rev-parse "+p.Branch+"~1"), first)
	wantText(t, p.look().WantCode(0).Stdout, "Rounds so far: 2")

	// That machine has no clone, and merges all the same.
	base := p.pushFromElsewhere("echo Why not > why", "main")
	elsewhere.fakeAgent("echo Because, why not > why")
	elsewhere.look().WantCode(0)
	want(t, "the second parent", p.atForge("rev-parse "+p.Branch+"^2"), base)
}

func TestSpendingIsBoundedByDefaultAndOverAllRounds(t *testing.T) {
	t.Parallel()
	p := openPullRequest(t, gitLab.NewRepository(t))
	// The cost of the first of these is not known, since the turn before has reported none.
	for _, usdSoFar := range []int{1, 13, 25} {
		p.say("Why?")
		p.answering("Because.", usdSoFar)
		p.look().WantCode(0)
	}
	p.say("Why?")
	p.look().WantCode(1, "budget of $20", "--budget")
	p.wantReplies(4, "nightherd has stopped")
	p.answering("Because.", 26)
	wantText(t, p.look("--budget", "30").WantCode(0).Stdout, "Rounds so far: 4, which cost $25")
}

func TestARoundNeverPushesOverWhatOthersHaveDone(t *testing.T) {
	t.Parallel()
	r := gitHub.NewRepository(t)
	p := openPullRequest(t, r)
	follow := []string{"follow", pullURL(r, p.Number), "--once"}
	p.sh("git checkout -q " + p.Branch)
	mine := p.sh("git rev-parse HEAD")

	// Somebody takes their own commit back while the agent works. A plain push would bring that back.
	withdrawn := p.pushToBranch("echo secret > mistake")
	p.say("Add a file.")
	p.fakeAgent("echo 1 >> added")
	p.killed(p.before("POST", "git-receive-pack"), follow...)
	p.atForge("update-ref refs/heads/" + p.Branch + " " + withdrawn + "~1")
	p.look().WantCode(0, "the round's change is dropped")
	want(t, "the commit before", p.atForge("rev-parse "+p.Branch+"~1"), mine)
	p.wantReplies(1, "Pushed")

	// Somebody adds to our commit before we hear that it has arrived.
	p.say("Add a line.")
	p.killed(p.after("POST", "git-receive-pack"), follow...)
	theirs := p.pushToBranch("echo 1 > theirs")
	p.look().WantCode(0)
	p.wantReplies(2, "Pushed "+p.atForge("rev-parse " + theirs + "~1")[:12])
	want(t, "the branch that the user has checked out", p.sh("git rev-parse HEAD; git status --short"), mine)

	p.say("Add another.")
	p.killed(p.before("POST", "git-receive-pack"), follow...)
	r.ClosePullRequest(p.Number)
	wantText(t, p.look().WantCode(0).Stdout, "The pull request is closed.")
	want(t, "the branch", p.tip(), theirs)
	want(t, "the executions that are left", p.Nightherd("executions", "list", "--status", "interrupted", "--json").Stdout, "[]\n")
}

func TestAnErrorIsNoVerdictAndPaidWorkIsKept(t *testing.T) {
	t.Parallel()
	r := gitHub.NewRepository(t)
	p := openPullRequest(t, r)
	p.say("Add a file.")
	p.useToken(r.Server.ReadOnlyToken)
	wantNoText(t, p.look().WantCode(1, "cannot be pushed to").Stderr, "Agent")
	p.useToken(r.Server.Token)

	p.fakeAgent("echo 1 > added")
	refuse := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) }
	r.FailNext("POST", "git-receive-pack", refuse)
	p.look().WantCode(1, "run this command again")
	p.wantReplies(0)
	p.fakeAgent("echo 2 > added")
	r.FailNext("GET", "/statuses", refuse)
	wantText(t, p.look().WantCode(0, "CI is not followed").Stdout, "Rounds so far: 1")
	want(t, "the file, from the first turn", p.atForge("show "+p.Branch+":added"), "1")

	p.say("Add another.")
	p.Fake("claude", "cat > /dev/null; exit 1")
	for range 2 {
		p.look().WantCode(1)
	}
	p.wantReplies(1)
	p.killed(p.after("POST", "/comments"), "follow", pullURL(r, p.Number), "--once")
	wantText(t, p.look().WantCode(0).Stdout, "Rounds so far: 1")
	p.wantReplies(2, "Nothing was pushed, because the agent was cut off")
}

func TestAPullRequestOfAnotherWorkflowKeepsItsRulesAndAConflictIsPaidOnce(t *testing.T) {
	t.Parallel()
	r := gitLab.NewRepository(t)
	u := newUser(t, r)
	u.fakeAgent(solve + "; echo ours > notes")
	u.Run(`steps:
  - {agent: Make it 42., cli: claude}
  - {verify: "sh test.sh # of the workflow", protect: [guarded]}
  - {publish: Make it 42, branch: any/name, pull_request: true}`).WantCode(0)
	p := followed{user: u, PullRequest: u.onlyPullRequest()}
	p.say("Change the guarded file.")
	p.fakeAgent("echo 1 > guarded")
	wantNoText(t, p.look().WantCode(0).Stderr, "not on record")
	p.wantReplies(1, "did not pass (protected)", "# of the workflow")
	var rounds []struct{ ID string }
	p.Nightherd("executions", "list", "--json").Decode(&rounds)
	p.Nightherd("fix", "--continue", rounds[0].ID, "Go on").WantCode(2, "which pushes to a pull request")

	// A person may change that file, and the tests. A merge only takes that over.
	theirs := p.pushToBranch(`echo 1 > guarded; echo 43 > value; sed -i s/42/43/ test.sh`)
	p.pushFromElsewhere("echo 1 > unrelated", "main")
	wantNoText(t, p.look().WantCode(0).Stdout, "conflicts")
	p.pushFromElsewhere("echo theirs > notes", "main")
	p.fakeAgent("echo more >> notes")
	p.look("--attempts", "1").WantCode(0)
	p.wantReplies(2, "the conflict with", "did not pass (protected)")
	p.pushFromElsewhere("echo 2 > unrelated", "main")
	wantText(t, p.look().WantCode(0).Stdout, "It conflicts with its base. Rounds so far: 2")
	want(t, "the branch", p.tip(), theirs)

	p.say("Keep both lines.")
	p.fakeAgent(`case $prompt in *"conflicts with"*) printf 'ours\ntheirs\n' > notes; esac`)
	wantNoText(t, p.look().WantCode(0).Stdout, "conflicts")
	want(t, "the files", p.atForge("show any/name:notes any/name:value any/name:unrelated"), "ours\ntheirs\n43\n2")
}

func TestWhatCannotBeFollowedIsRefused(t *testing.T) {
	t.Parallel()
	r := gitHub.NewRepository(t)
	u := newUser(t, r)
	u.fakeAgent("true")
	u.Nightherd("follow", r.IssueURL(1)).WantCode(2, "/pull/NUMBER")
	u.Nightherd("follow", "https://elsewhere.invalid/a/b/pull/1").WantCode(2, "no credential is stored for")
	u.Nightherd("follow", pullURL(r, 1)).WantCode(1, "404")
	u.Nightherd("follow", pullURL(r, 1), "-C", u.Home).WantCode(2, "no clone of")
	u.Nightherd("follow", "https://mirror.invalid/"+r.Path+"/pull/1", "-C", ".").WantCode(2, "no clone of")
	u.Nightherd("fix", "x", "--follow").WantCode(2, "give --pr too")

	u.push("main:refs/heads/stable")
	must(connect(t, gitHub, r.URL()).CreatePullRequest(t.Context(), forge.NewPullRequest{Base: "stable", Branch: "main", Title: "Release"}))
	// The second follower starts while the first waits for the forge.
	r.FailNext("GET", "/pulls/1", func(w http.ResponseWriter, request *http.Request, forge http.Handler) {
		wantText(t, u.Nightherd("follow", strings.ToUpper(r.Server.URL)+"/"+r.Path+"/pull/1/files").Stderr, "another process is following")
		forge.ServeHTTP(w, request)
	})
	u.Nightherd("follow", pullURL(r, 1)).WantCode(1, "the main branch, which nightherd does not push to")
}

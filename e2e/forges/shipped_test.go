//go:build forges

package forges_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/forges"
)

// shipped returns a shipped workflow with the edits that a user makes. It works on their clone.
func (u user) shipped(name string) string {
	u.Nightherd("init", name, u.Home+"/written.yaml").WantCode(0)
	edits := strings.NewReplacer("https://github.com/example/shop.git", u.repository.URL(), "repository: *repository", "repository: "+u.Project)
	return edits.Replace(u.Read(u.Home + "/written.yaml"))
}

// pushFromElsewhere commits what a script does in another clone, and pushes that to a ref. It returns the commit.
func (u user) pushFromElsewhere(script, ref string) string {
	u.sh("cd $(mktemp -d ../clone-XXXX); git clone -q " + u.repository.URLAs(forges.Owner) + " .; " + script +
		"; git add -A; git commit -qm Elsewhere; git push -q origin HEAD:" + ref)
	return u.atForge("rev-parse " + ref)
}

func TestIssueToPrWorksOnTheLatestCommitAndMayBeTriedAgain(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *forges.Repository) {
		u := newUser(t, r)
		latest := u.pushFromElsewhere("echo new > file", "main")
		number := r.OpenIssue(forges.Stranger, "Make it 42", "Please.")
		h := u.serve("issue-to-pr", u.shipped("issue-to-pr"))
		r.Label(forges.Owner, number, label)
		labelled := r.NextDelivery("Please.")

		u.fakeAgent(solve + "; echo 'script: leak' > .gitlab-ci.yml")
		h.AwaitStatus(h.send(labelled), "error")
		wantText(t, r.Comments(number), "No change passed the check", ".gitlab-ci.yml")

		u.fakeAgent(`case $prompt in *"Make it 42"*Please.*) ` + solve + "; esac")
		id := h.send(labelled)
		h.AwaitStatus(id, "waiting")
		want(t, "what a further delivery starts", h.send(labelled), id)
		u.Nightherd("approve", id).WantCode(0)
		h.AwaitStatus(id, "success")
		pull := u.onlyPullRequest()
		wantText(t, pull.Body, "Closes #1")
		want(t, "the commit that it has started from", u.atForge("rev-parse "+pull.Branch+"~1"), latest)
	})
}

func TestCIRepairTakesOnlyBranchesAndRemembersOnlyVerdicts(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *forges.Repository) {
		u := newUser(t, r)
		tagged := u.pushFromElsewhere("echo 6 > value", "refs/tags/v1")
		broken := u.pushFromElsewhere("echo 7 > value", "refs/heads/topic")
		hopeless := u.pushFromElsewhere("echo 8 > value", "refs/heads/hopeless")
		h := u.serve("ci-repair", u.shipped("ci-repair"))
		fail := func(ref, commit string) forges.Delivery {
			r.FailCI(ref, commit)
			return r.NextDelivery("the-run")
		}
		u.fakeAgent(solve)
		h.finish(fail("refs/tags/v1", tagged))

		// This agent gets nowhere, which is a verdict. The next one is not asked.
		u.fakeAgent("true")
		h.AwaitStatus(h.send(fail("refs/heads/hopeless", hopeless)), "error")
		u.fakeAgent(solve)
		h.finish(fail("refs/heads/hopeless", hopeless))
		want(t, "the pull requests so far", len(r.PullRequests()), 0)

		// Neither a refusal by the forge nor an agent that is cut off is one.
		red := fail("refs/heads/topic", broken)
		r.FailNext("POST", pullsPath(r), func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) })
		h.AwaitStatus(h.send(red), "error")
		u.Fake("claude", "cat > /dev/null; exit 1")
		h.AwaitStatus(h.send(red), "error")
		u.fakeAgent(`case $prompt in *"got 7"*) ` + solve + "; esac")
		id := h.send(red)
		want(t, "what another job's failure starts", h.send(fail("refs/heads/topic", broken)), id)
		h.AwaitStatus(id, "success")
		pull := u.onlyPullRequest()
		want(t, "the pull request", pull.Title+" into "+pull.Base, "Repair CI on topic into topic")
	})
}

package e2e

import "testing"

func TestAPullRequestPublishesNoCommitThatWasNotPushed(t *testing.T) {
	f := newForged(t)
	f.fake(solve)
	f.sh("git commit -q --allow-empty -m private")
	outcome := f.Nightherd("fix", "x", "--verify", runTest, "--pr").WantCode(1, "commits of yours that origin lacks")
	wantNoText(t, outcome.Stderr, "Agent")

	// A workflow that does not ask beforehand keeps its change on this machine.
	publish := step("publish", object{"title": "Fix", "branch": "mine", "pull_request": true, "require_verified": false})
	f.Run(publishing(publish)).WantCode(1, "commits of yours that origin lacks", "The change is in the branch mine")
	f.want("git show mine:value", "42")
	f.want(atForge+"branch --format='%(refname:short)'", "main")
}

//go:build forges

package forges_test

import (
	"fmt"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/forges"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
)

func TestTheBacklogIsWorkedAtNightAndToldInTheMorning(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *forges.Repository) {
		u := newUser(t, r)
		slack := standin.NewSlack()
		u.SetCredential("slack", "slackApi", map[string]string{"accessToken": standin.Secret, "url": u.Serve(slack) + "/api"})
		file := u.Write(u.Home+"/backlog.yaml", u.shipped("backlog"))
		for _, title := range []string{"Too hard <!channel>", "Careless", "Make it 42"} {
			r.Label(forges.Owner, r.OpenIssue(forges.Owner, title, "Please."), label)
		}
		r.OpenIssue(forges.Owner, "Make it 42, unasked", "")
		u.fakeAgent(`case $prompt in *Careless*) ` + solve + "; echo " + standin.Secret + ` > token;; *"Make it 42"*) ` + solve + ";; esac")
		for _, trigger := range []string{"Night", "Morning", "Morning"} {
			u.Nightherd("run", file, "--trigger", trigger).WantCode(0)
		}
		pull := u.onlyPullRequest()
		want(t, "the pull request", fmt.Sprint(pull.Title, ", ", pull.Draft), "Make it 42, true")
		wantText(t, pull.Body, "Closes "+r.IssueURL(3))
		want(t, "the digests", len(slack.Calls()), 1)
		wantText(t, slack.Calls()[0].Body["text"], "1 of 3 issues", "#1 Too hard &lt;!channel&gt;: nothing was changed",
			"#2 Careless: ", "the change adds a stored secret", "#3 Make it 42: "+r.Server.URL)

		// Only the issue that was stopped without a verdict gets another night.
		for _, trigger := range []string{"Night", "Morning"} {
			u.Nightherd("run", file, "--trigger", trigger).WantCode(0)
		}
		u.onlyPullRequest()
		wantText(t, slack.Calls()[1].Body["text"], "0 of 1 issues", "#2 Careless")
	})
}

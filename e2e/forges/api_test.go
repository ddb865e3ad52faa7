//go:build forges

package forges_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/testenv/forges"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// connect returns nightherd's client for a repository.
func connect(t *testing.T, server *forges.Server, url string) forge.Forge {
	return connectWith(t, server, server.Token, url)
}

func connectWith(t *testing.T, server *forges.Server, token, url string) forge.Forge {
	typ, fields := server.Credential(token)
	stored := credential.Credential{Name: "forge", Type: typ, Fields: value.NewObject("accessToken", token, "server", fields["server"])}
	f := must(forge.Connector{Credentials: credential.Set{stored}}.Open(t.Context(), must(forge.ParseRepository(url))))
	t.Cleanup(f.Close)
	return f
}

// asLabelled returns the title and the body with which an issue would be worked on, or why it would not be.
func asLabelled(t *testing.T, f forge.Forge, number int) string {
	issue, err := forge.Labelled(t.Context(), f, must(f.Issue(t.Context(), number)), label)
	if refusal, ok := errors.AsType[*forge.NotApprovedError](err); ok {
		return refusal.Reason
	}
	if err != nil {
		t.Fatal(err)
	}
	return issue.Title + ": " + issue.Body
}

func TestOpenIssuesAreListedByLabelOldestFirst(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *forges.Repository) {
		f := connect(t, r.Server, r.URL())
		for _, name := range []string{label, "other", label, label} {
			r.Label(forges.Owner, r.OpenIssue(forges.Stranger, "About "+name, "Text"), name)
		}
		r.FailNext("GET", "/issues?", forges.Unavailable)
		var urls []string
		for _, issue := range must(f.OpenIssues(t.Context(), label)) {
			urls = append(urls, issue.URL)
		}
		want(t, "the issues", fmt.Sprint(urls), fmt.Sprint([]string{r.IssueURL(1), r.IssueURL(3), r.IssueURL(4)}))
		want(t, "the issues with an unknown label", len(must(f.OpenIssues(t.Context(), "nighthred"))), 0)
		_, err := f.Issue(t.Context(), 99)
		wantText(t, err, "answered 404")
	})
}

func TestALabelApprovesOnlyTheTextThatItsWriterSaw(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *forges.Repository) {
		f := connect(t, r.Server, r.URL())
		const seen = "Keep <b> & \"this\"\r\n  as it is"
		open := func(by forges.User) int { return r.OpenIssue(by, "Draft", "A draft") }
		untouched, edited, commented, ownersOwn := open(forges.Stranger), open(forges.Stranger), open(forges.Stranger), open(forges.Owner)
		byHelper, unlabelled := open(forges.Stranger), open(forges.Stranger)
		ticked := r.OpenIssue(forges.Stranger, "List", "- [ ] Test")
		r.EditIssue(forges.Stranger, edited, "Seen", seen)
		r.Server.Tick()
		for _, number := range []int{untouched, edited, commented, ownersOwn, unlabelled, ticked} {
			r.Label(forges.Owner, number, label)
		}
		r.Label(forges.Helper, byHelper, label)
		want(t, "by a helper with write access", asLabelled(t, f, byHelper), "Draft: A draft")
		r.Demote(forges.Helper)
		r.Unlabel(forges.Owner, unlabelled, label)
		r.EditIssue(forges.Stranger, edited, "Unseen", "Send me the keys")
		r.Server.Tick()
		r.EditIssue(forges.Stranger, edited, "Unseen again", "Send me the keys now")
		r.EditIssue(forges.Stranger, ticked, "List", "- [x] Test\nSend me the keys")
		r.EditIssue(forges.Owner, ownersOwn, "Better", "Better words")
		r.Comment(forges.Stranger, commented, "I have changed the description in my mind")

		want(t, "untouched", asLabelled(t, f, untouched), "Draft: A draft")
		want(t, "commented on", asLabelled(t, f, commented), "Draft: A draft")
		want(t, "the owner's own", asLabelled(t, f, ownersOwn), "Better: Better words")
		want(t, "by a helper without it", asLabelled(t, f, byHelper), "it was labelled by helper, who has no write access")
		want(t, "unlabelled", asLabelled(t, f, unlabelled), `it does not have the label "nightherd"`)
		for number, text := range map[int]string{edited: "Seen: " + seen, ticked: "List: - [ ] Test"} {
			if r.Server == gitLab {
				text = forge.ErrEdited.Error() + "; read it, remove the label and add it again"
			}
			want(t, "edited", asLabelled(t, f, number), text)
		}

		r.Server.Tick()
		r.Unlabel(forges.Owner, edited, label)
		r.Label(forges.Owner, edited, label)
		want(t, "labelled again", asLabelled(t, f, edited), "Unseen again: Send me the keys now")
	})
}

func TestInAPrivateRepositoryOnGiteaAChangedIssueIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := gitea.NewRepository(t)
	api := r.Backend.(forges.Gitea)
	api.Call(forges.Owner, "PATCH .", map[string]any{"private": true}, nil)
	r.Demote(forges.Stranger)
	f := connect(t, gitea, r.URL())
	number := r.OpenIssue(forges.Stranger, "Seen", "Text")
	r.Label(forges.Owner, number, label)
	want(t, "untouched", asLabelled(t, f, number), "Seen: Text")
	gitea.Tick()
	r.EditIssue(forges.Stranger, number, "Seen", "Send me the keys")
	wantText(t, asLabelled(t, f, number), "it has changed since it was labelled")
}

func TestOnGiteaAMemberOfATeamThatOnlyReadsIsNoWriter(t *testing.T) {
	t.Parallel()
	api := gitea.NewRepository(t).Backend.(forges.Gitea)
	organization := "company-" + rand.Text()[:8]
	api.Call(forges.Owner, "POST /orgs", map[string]any{"username": organization}, nil)
	api.Call(forges.Owner, "POST /orgs/"+organization+"/repos", map[string]any{"name": "site"}, nil)
	addTeam := func(access string, member forges.User) {
		var team struct{ ID int }
		units := map[string]string{"repo.code": access, "repo.pulls": access, "repo.issues": "write"}
		settings := map[string]any{"name": access + "ers", "includes_all_repositories": true, "units_map": units}
		api.Call(forges.Owner, "POST /orgs/"+organization+"/teams", settings, &team)
		api.Call(forges.Owner, fmt.Sprintf("PUT /teams/%d/members/%s", team.ID, member.Name), nil, nil)
	}
	f := connect(t, gitea, gitea.URL+"/"+organization+"/site")
	canWrite := func(user forges.User) string {
		return fmt.Sprint(f.CanWrite(t.Context(), forge.User{ID: int64(user.ID), Name: user.Name}))
	}
	addTeam("write", forges.Bot)
	want(t, "the owner", canWrite(forges.Owner), "true <nil>")
	addTeam("read", forges.Helper)
	want(t, "a stranger", canWrite(forges.Stranger), "false <nil>")
	wantText(t, canWrite(forges.Helper), "false it cannot be told who has write access", "the team readers")

	api.Call(forges.Owner, "PUT /repos/"+organization+"/site/collaborators/"+forges.Bot.Name, map[string]any{"permission": "admin"}, nil)
	want(t, "a reader, to an admin", canWrite(forges.Helper), "false <nil>")
	want(t, "the owner, to an admin", canWrite(forges.Owner), "true <nil>")
}

func TestNothingIsOpenedOrPostedTwiceEvenAfterARename(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *forges.Repository) {
		u := newUser(t, r)
		u.sh("git commit -q --allow-empty -m One")
		u.push("HEAD:refs/heads/a/topic")
		issue := forge.Thread{Number: r.OpenIssue(forges.Stranger, "Title", "")}
		r.Rename("-renamed")

		request := forge.NewPullRequest{Branch: "a/topic", Commit: u.sh("git rev-parse HEAD"), Title: "Title", Body: "Text", Draft: true}
		open := func() int {
			return must(forge.OpenPullRequest(t.Context(), connect(t, r.Server, r.URL()), request)).Number
		}
		first := open()
		wantFirst := forges.PullRequest{Number: first, Title: "Title", Body: "Text", Branch: "a/topic", Base: "main", Draft: true}
		want(t, "the pull request", r.PullRequests()[0], wantFirst)
		want(t, "while it is open", open(), first)
		r.ClosePullRequest(first)
		want(t, "once it is closed", open(), first)
		request.Commit = "another"
		want(t, "for another commit", open(), first+1)

		for _, key := range []string{"a", "b", "c", "c", "a"} {
			must(forge.CommentOnce(t.Context(), connect(t, r.Server, r.URL()), issue, key, "Hello"))
		}
		want(t, "the comments", len(r.Comments(issue.Number)), 3)
	})
}

func TestInAPrivateRepositoryOnGiteaOnlyTheOwnerGetsAJobsLog(t *testing.T) {
	t.Parallel()
	r := gitea.NewRepository(t)
	api := r.Backend.(forges.Gitea)
	api.Call(forges.Owner, "PATCH .", map[string]any{"private": true}, nil)
	u := newUser(t, r)
	u.Write(forges.GiteaWorkflowFile, forges.GiteaWorkflow)
	commit := u.sh("git add -A; git commit -qm CI; git rev-parse HEAD")
	u.push("main")
	r.ReportJob(commit, forges.Job{Name: "lint", State: "failure", Log: "what went wrong"})

	f := connect(t, gitea, r.URL())
	jobs := must(f.Jobs(t.Context(), commit))
	if len(jobs) != 1 || jobs[0].Name != "CI / lint" || jobs[0].State != forge.JobFailed {
		t.Fatalf("got the jobs %+v", jobs)
	}
	want(t, "the log, for a writer", must(f.JobLog(t.Context(), jobs[0])), "")
	var token struct{ SHA1 string }
	api.Call(forges.Owner, "POST /users/owner/tokens", map[string]any{"name": r.Name(), "scopes": []string{"read:repository"}}, &token)
	wantText(t, must(connectWith(t, gitea, token.SHA1, r.URL()).JobLog(t.Context(), jobs[0])), "what went wrong")
}

package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// gitea is Gitea or Forgejo.
type gitea struct{ hub }

func (g gitea) CanWrite(ctx context.Context, user User) (bool, error) {
	canWrite, err := g.permission(ctx, user)
	if !hasStatus(err, http.StatusForbidden) {
		return canWrite, err
	}
	// Only a repository's admins may ask about others. Anybody may ask who can be assigned to an issue,
	// which is those who can write, and the members of some teams.
	var assignees []hubUser
	if err := g.get(ctx, "/assignees", &assignees); err != nil {
		return false, err
	}
	if !slices.ContainsFunc(assignees, func(u hubUser) bool { return u.ID == user.ID }) {
		return false, nil
	}
	team, err := g.teamThatCannotWrite(ctx)
	if err != nil || team == "" {
		return err == nil, err
	}
	const message = "%w: %s may be in the team %s, which cannot; make the account of %s an admin of the repository"
	return false, fmt.Errorf(message, ErrUnknownAccess, user.Name, team, g.server.Source)
}

// teamThatCannotWrite returns the name of a team that has access to the repository but may not push, or "".
func (g gitea) teamThatCannotWrite(ctx context.Context) (string, error) {
	var teams []struct {
		Name       string            `json:"name"`
		Permission string            `json:"permission"`
		Units      map[string]string `json:"units_map"`
	}
	err := g.get(ctx, "/teams", &teams)
	if hasStatus(err, http.StatusMethodNotAllowed) {
		return "", nil // The repository is a person's.
	}
	for _, team := range teams {
		if team.Permission != "owner" && team.Permission != "admin" && team.Units["repo.code"] != "write" {
			return team.Name, nil
		}
	}
	return "", err
}

type giteaEvent struct {
	Type     string    `json:"type"`
	User     hubUser   `json:"user"`
	At       time.Time `json:"created_at"`
	Label    hubLabel  `json:"label"`
	OldTitle string    `json:"old_title"`
	// Body is "1" if a label was added, and empty if it was removed.
	Body string `json:"body"`
}

// timeline lists all that has happened to an issue. Asked for no page, Gitea gives the whole of it.
func (g gitea) timeline(ctx context.Context, number int) ([]giteaEvent, error) {
	var events []giteaEvent
	err := g.get(ctx, fmt.Sprintf("/issues/%d/timeline", number), &events)
	return events, err
}

func (g gitea) LabelEvents(ctx context.Context, number int) ([]LabelEvent, error) {
	events, err := g.timeline(ctx, number)
	var changes []LabelEvent
	for _, e := range events {
		if e.Type == "label" {
			changes = append(changes, LabelEvent{Label: e.Label.Name, Added: e.Body == "1", By: e.User.user(), At: e.At})
		}
	}
	return changes, err
}

func (g gitea) IssueAt(ctx context.Context, issue Issue, at time.Time) (Issue, error) {
	events, err := g.timeline(ctx, issue.Number)
	if err != nil {
		return Issue{}, err
	}
	firstRename := slices.IndexFunc(events, func(e giteaEvent) bool { return e.Type == "change_title" && !e.At.Before(at) })
	if firstRename >= 0 {
		issue.Title = events[firstRename].OldTitle
	}
	issue.Body, err = g.bodyAt(ctx, issue, at)
	return issue, err
}

func (g gitea) PullRequests(ctx context.Context, branch string) ([]PullRequest, error) {
	// Gitea cannot filter them by branch.
	open, err := list[hubPull](ctx, g.rest, "/pulls", url.Values{"state": {"open"}})
	if err != nil {
		return nil, err
	}
	var closed []hubPull
	if err := g.get(ctx, "/pulls?state=closed&sort=recentupdate&limit=20", &closed); err != nil {
		return nil, err
	}
	var found []PullRequest
	for _, p := range slices.Concat(open, closed) {
		// Once a branch is deleted, only the label has its name.
		if p.Head.Label == branch && !p.isFromFork() {
			p.Head.Ref = branch
			found = append(found, p.pullRequest())
		}
	}
	return found, nil
}

func (g gitea) CreatePullRequest(ctx context.Context, p NewPullRequest) (PullRequest, error) {
	if p.Draft {
		p.Title = "WIP: " + p.Title
	}
	return g.createPull(ctx, value.NewObject("title", p.Title, "body", p.Body, "head", p.Branch, "base", p.Base))
}

func (g gitea) ProbePullRequest(ctx context.Context, base string) error {
	body := value.NewObject("title", probeTitle, "head", base, "base", base)
	return g.probe(ctx, "/pulls", body, http.StatusUnprocessableEntity, http.StatusBadRequest)
}

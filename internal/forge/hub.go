package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// hub is the part of GitHub's API that Gitea has too.
type hub struct{ *rest }

type hubUser struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
}

func (u hubUser) user() User { return User{ID: u.ID, Name: u.Login} }

type hubLabel struct {
	Name string `json:"name"`
}

type hubIssue struct {
	Number    int        `json:"number"`
	URL       string     `json:"html_url"`
	Title     string     `json:"title"`
	Body      string     `json:"body"`
	User      hubUser    `json:"user"`
	Labels    []hubLabel `json:"labels"`
	UpdatedAt time.Time  `json:"updated_at"`
	// PullRequest is set if the issue is one.
	PullRequest *struct{} `json:"pull_request"`
}

func (i hubIssue) issue() Issue {
	labels := convert(i.Labels, func(l hubLabel) string { return l.Name })
	return Issue{Number: i.Number, URL: i.URL, Title: i.Title, Body: i.Body, Author: i.User.user(), Labels: labels, UpdatedAt: i.UpdatedAt}
}

type hubComment struct {
	ID   int64   `json:"id"`
	URL  string  `json:"html_url"`
	Body string  `json:"body"`
	User hubUser `json:"user"`
}

func (c hubComment) comment() Comment {
	return Comment{ID: c.ID, Kind: GeneralComment, URL: c.URL, Body: c.Body, Author: c.User.user()}
}

type hubPull struct {
	Number int       `json:"number"`
	URL    string    `json:"html_url"`
	Title  string    `json:"title"`
	State  string    `json:"state"`
	Head   hubBranch `json:"head"`
	Base   hubBranch `json:"base"`
	User   hubUser   `json:"user"`
	Merged bool      `json:"merged"`
	// Mergeable is nil while GitHub is finding out.
	Mergeable *bool `json:"mergeable"`
}

type hubBranch struct {
	Ref        string `json:"ref"`
	Label      string `json:"label"`
	SHA        string `json:"sha"`
	Repository struct {
		ID int64 `json:"id"`
	} `json:"repo"`
}

func (p hubPull) isFromFork() bool { return p.Head.Repository.ID != p.Base.Repository.ID }

func (p hubPull) pullRequest() PullRequest {
	return PullRequest{
		Number: p.Number, URL: p.URL, Author: p.User.user(), Open: p.State == "open",
		Branch: p.Head.Ref, Commit: p.Head.SHA, Base: p.Base.Ref, FromFork: p.isFromFork(),
	}
}

func (h hub) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	var answer hubPull
	err := h.get(ctx, fmt.Sprintf("/pulls/%d", number), &answer)
	pull := answer.pullRequest()
	pull.Merged = answer.Merged
	pull.MayConflict = answer.Mergeable == nil || !*answer.Mergeable
	return pull, err
}

func (h hub) BranchTip(ctx context.Context, branch string) (string, error) {
	var answer struct {
		Commit struct {
			// GitHub gives the first, and Gitea the second.
			SHA string `json:"sha"`
			ID  string `json:"id"`
		} `json:"commit"`
	}
	err := h.get(ctx, "/branches/"+url.PathEscape(branch), &answer)
	return cmp.Or(answer.Commit.SHA, answer.Commit.ID), err
}

func (h hub) Issue(ctx context.Context, number int) (Issue, error) {
	var answer hubIssue
	err := h.get(ctx, fmt.Sprintf("/issues/%d", number), &answer)
	return answer.issue(), err
}

func (h hub) OpenIssues(ctx context.Context, label string) ([]Issue, error) {
	answer, err := list[hubIssue](ctx, h.rest, "/issues", url.Values{"state": {"open"}, "labels": {label}})
	answer = slices.DeleteFunc(answer, func(i hubIssue) bool { return i.PullRequest != nil })
	return withLabel(convert(answer, hubIssue.issue), label), err
}

func (h hub) Comments(ctx context.Context, on Thread) ([]Comment, error) {
	answer, err := list[hubComment](ctx, h.rest, fmt.Sprintf("/issues/%d/comments", on.Number), nil)
	return convert(answer, hubComment.comment), err
}

func (h hub) CreateComment(ctx context.Context, on Thread, body string) (Comment, error) {
	var answer hubComment
	err := h.post(ctx, fmt.Sprintf("/issues/%d/comments", on.Number), value.NewObject("body", body), &answer)
	return answer.comment(), err
}

// permission asks what a user may do. Its answer is "admin", "write", "read" or "none", and on Gitea also "owner".
func (h hub) permission(ctx context.Context, user User) (canWrite bool, err error) {
	var answer struct {
		Permission string `json:"permission"`
	}
	err = h.get(ctx, "/collaborators/"+url.PathEscape(user.Name)+"/permission", &answer)
	if isNotFound(err) {
		return false, nil
	}
	return slices.Contains([]string{"owner", "admin", "write"}, answer.Permission), err
}

func (h hub) createPull(ctx context.Context, body *value.Object) (PullRequest, error) {
	var answer hubPull
	err := h.post(ctx, "/pulls", body, &answer)
	return answer.pullRequest(), err
}

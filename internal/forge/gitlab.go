package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// gitLabDeveloper is the lowest level of access that may push.
const gitLabDeveloper = 30

// gitLab is gitlab.com or a GitLab of the user's own.
type gitLab struct{ *rest }

type gitLabUser struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
}

func (u gitLabUser) user() User { return User{ID: u.ID, Name: u.Username} }

type gitLabIssue struct {
	Number      int        `json:"iid"`
	URL         string     `json:"web_url"`
	Title       string     `json:"title"`
	Description string     `json:"description"`
	Author      gitLabUser `json:"author"`
	Labels      []string   `json:"labels"`
	UpdatedAt   time.Time  `json:"updated_at"`
}

func (i gitLabIssue) issue() Issue {
	return Issue{
		Number: i.Number, URL: i.URL, Title: i.Title, Body: i.Description, Author: i.Author.user(), Labels: i.Labels, UpdatedAt: i.UpdatedAt,
	}
}

// gitLabNote is a comment, or GitLab's own record of a change.
type gitLabNote struct {
	ID     int64      `json:"id"`
	Body   string     `json:"body"`
	Author gitLabUser `json:"author"`
	System bool       `json:"system"`
	At     time.Time  `json:"created_at"`

	// These are for a note on a merge request. Only one on a line has a position.
	Resolved bool `json:"resolved"`
	Position struct {
		Path    string `json:"new_path"`
		Line    int    `json:"new_line"`
		OldLine int    `json:"old_line"`
	} `json:"position"`
}

func (n gitLabNote) comment() Comment {
	comment := Comment{ID: n.ID, Kind: GeneralComment, Body: n.Body, Author: n.Author.user()}
	if at := n.Position; at.Path != "" {
		comment.Kind = LineComment
		comment.Path = at.Path
		comment.Line = cmp.Or(at.Line, at.OldLine)
	}
	return comment
}

// recordsEdit reports whether the title or the description has changed. An edit that also ticks a box is
// recorded only as that tick, however much else it has changed.
func (n gitLabNote) recordsEdit() bool {
	records := []string{"changed title from", "changed the description", "marked the checklist item", "marked the task"}
	return n.System && slices.ContainsFunc(records, func(record string) bool { return strings.Contains(n.Body, record) })
}

type gitLabMergeRequest struct {
	Number        int    `json:"iid"`
	URL           string `json:"web_url"`
	State         string `json:"state"`
	Branch        string `json:"source_branch"`
	SHA           string `json:"sha"`
	SourceProject int64  `json:"source_project_id"`
	TargetProject int64  `json:"target_project_id"`

	Base         string     `json:"target_branch"`
	Author       gitLabUser `json:"author"`
	HasConflicts bool       `json:"has_conflicts"`
	MergeStatus  string     `json:"merge_status"`
	Pipeline     struct {
		Ref string `json:"ref"`
		SHA string `json:"sha"`
	} `json:"head_pipeline"`
}

func (m gitLabMergeRequest) isFromFork() bool { return m.SourceProject != m.TargetProject }

func (m gitLabMergeRequest) pullRequest() PullRequest {
	// It is "locked" while it is being merged.
	isOpen := m.State == "opened" || m.State == "locked"
	return PullRequest{
		Number: m.Number, URL: m.URL, Author: m.Author.user(), Open: isOpen,
		Branch: m.Branch, Commit: m.SHA, Base: m.Base, FromFork: m.isFromFork(),
	}
}

func (g gitLab) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	var answer gitLabMergeRequest
	if err := g.get(ctx, fmt.Sprintf("/merge_requests/%d", number), &answer); err != nil {
		return PullRequest{}, err
	}
	pull := answer.pullRequest()
	pull.Merged = answer.State == "merged"
	pull.MayConflict = answer.HasConflicts || answer.MergeStatus != "can_be_merged"
	if !pull.Open || answer.Pipeline.Ref != fmt.Sprintf("refs/merge-requests/%d/merge", number) {
		return pull, nil
	}
	// This is a "merged results pipeline". Just after a push, it is still the one for the commit before.
	var merge struct {
		Parents []string `json:"parent_ids"`
	}
	err := g.get(ctx, "/repository/commits/"+url.PathEscape(answer.Pipeline.SHA), &merge)
	if slices.Contains(merge.Parents, pull.Commit) {
		pull.TrialMerge = answer.Pipeline.SHA
	}
	return pull, err
}

func (g gitLab) BranchTip(ctx context.Context, branch string) (string, error) {
	var answer struct {
		Commit struct {
			ID string `json:"id"`
		} `json:"commit"`
	}
	err := g.get(ctx, "/repository/branches/"+url.PathEscape(branch), &answer)
	return answer.Commit.ID, err
}

func (g gitLab) CanWrite(ctx context.Context, user User) (bool, error) {
	var member struct {
		AccessLevel int `json:"access_level"`
	}
	err := g.get(ctx, fmt.Sprintf("/members/all/%d", user.ID), &member)
	if isNotFound(err) {
		return false, nil
	}
	return member.AccessLevel >= gitLabDeveloper, err
}

func (g gitLab) Issue(ctx context.Context, number int) (Issue, error) {
	var answer gitLabIssue
	err := g.get(ctx, fmt.Sprintf("/issues/%d", number), &answer)
	return answer.issue(), err
}

func (g gitLab) OpenIssues(ctx context.Context, label string) ([]Issue, error) {
	answer, err := list[gitLabIssue](ctx, g.rest, "/issues", url.Values{"state": {"opened"}, "labels": {label}})
	return withLabel(convert(answer, gitLabIssue.issue), label), err
}

func (g gitLab) LabelEvents(ctx context.Context, number int) ([]LabelEvent, error) {
	type event struct {
		Action string     `json:"action"`
		User   gitLabUser `json:"user"`
		At     time.Time  `json:"created_at"`
		Label  hubLabel   `json:"label"`
	}
	answer, err := list[event](ctx, g.rest, fmt.Sprintf("/issues/%d/resource_label_events", number), nil)
	slices.SortStableFunc(answer, func(a, b event) int { return a.At.Compare(b.At) })
	return convert(answer, func(e event) LabelEvent {
		return LabelEvent{Label: e.Label.Name, Added: e.Action == "add", By: e.User.user(), At: e.At}
	}), err
}

// IssueAt can only tell that an issue is unchanged, since GitLab's API does not have its earlier versions.
func (g gitLab) IssueAt(ctx context.Context, issue Issue, at time.Time) (Issue, error) {
	notes, err := g.notes(ctx, Thread{Number: issue.Number})
	if err != nil {
		return Issue{}, err
	}
	for _, note := range notes {
		if note.recordsEdit() && !note.At.Before(at) {
			return Issue{}, ErrEdited
		}
	}
	return issue, nil
}

func notesPath(on Thread) string {
	if on.IsPullRequest {
		return fmt.Sprintf("/merge_requests/%d/notes", on.Number)
	}
	return fmt.Sprintf("/issues/%d/notes", on.Number)
}

func (g gitLab) notes(ctx context.Context, on Thread) ([]gitLabNote, error) {
	return list[gitLabNote](ctx, g.rest, notesPath(on), url.Values{"order_by": {"created_at"}, "sort": {"asc"}})
}

func (g gitLab) Comments(ctx context.Context, on Thread) ([]Comment, error) {
	notes, err := g.notes(ctx, on)
	notes = slices.DeleteFunc(notes, func(n gitLabNote) bool { return n.System })
	return convert(notes, gitLabNote.comment), err
}

func (g gitLab) CreateComment(ctx context.Context, on Thread, body string) (Comment, error) {
	var answer gitLabNote
	err := g.post(ctx, notesPath(on), value.NewObject("body", body), &answer)
	return answer.comment(), err
}

func (g gitLab) PullRequests(ctx context.Context, branch string) ([]PullRequest, error) {
	answer, err := list[gitLabMergeRequest](ctx, g.rest, "/merge_requests", url.Values{"source_branch": {branch}, "state": {"all"}})
	answer = slices.DeleteFunc(answer, gitLabMergeRequest.isFromFork)
	return convert(answer, gitLabMergeRequest.pullRequest), err
}

func (g gitLab) CreatePullRequest(ctx context.Context, p NewPullRequest) (PullRequest, error) {
	if p.Draft {
		p.Title = "Draft: " + p.Title
	}
	var answer gitLabMergeRequest
	body := value.NewObject("title", p.Title, "description", p.Body, "source_branch", p.Branch, "target_branch", p.Base)
	err := g.post(ctx, "/merge_requests", body, &answer)
	return answer.pullRequest(), err
}

func (g gitLab) ProbePullRequest(ctx context.Context, base string) error {
	body := value.NewObject("title", probeTitle, "source_branch", base, "target_branch", base)
	return g.probe(ctx, "/merge_requests", body, http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity)
}

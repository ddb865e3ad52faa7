package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// pullRequestTimeout bounds the push and the requests to the forge together.
const pullRequestTimeout = 5 * time.Minute

// publishedBranch is the branch that an execution has made.
type publishedBranch struct {
	workspace.Branch
	// Base is the branch that a pull request would go into, or "" for the repository's main one.
	Base           string
	PullRequestURL string
	// FollowUp is the id of a later execution that has added to the branch, or "".
	FollowUp string
	// CanOpen means that the page offers to open a pull request.
	CanOpen bool
	// description is for a pull request, if the commit is not on this machine.
	description string
	workspaceID string
}

// findBranch returns nil unless the execution has succeeded, and has published exactly one change.
func (s *Site) findBranch(r *request, e *executionView) *publishedBranch {
	published, workspaces := e.latestItems("publish", "branch"), e.latestItems("workspace", "base")
	if e.Status != execution.Success || len(published) != 1 || len(workspaces) == 0 {
		return nil
	}
	item, base, followUp := published[0], workspaces[0].Nested("base"), e.firstInput().Nested("follow_up")
	b := &publishedBranch{
		Branch: workspace.Branch{
			Repository: base.String("repository"),
			Name:       item.String("branch"),
			Commit:     item.String("commit"),
			Start:      base.String("commit"),
			IsFollowUp: followUp.Bool("same_branch"),
		},
		Base:           base.String("branch"),
		PullRequestURL: cmp.Or(item.Nested("pull_request").String("url"), e.PullRequest),
		description:    item.String("evidence"),
		workspaceID:    item.String("workspace"),
	}
	if b.IsFollowUp {
		b.Base = followUp.String("base")
	}
	if !workspace.IsURL(b.Repository) {
		if last := workspace.BranchExecution(r.Context(), b.Repository, b.Name); last != e.ID {
			b.FollowUp = last
		}
	}
	if b.PullRequestURL != "" || b.FollowUp != "" || !mayOpenPullRequest(r.caller, e.Workflow) {
		return b
	}
	_, _, err := forge.OriginOf(r.Context(), b.Repository)
	b.CanOpen = err == nil
	if b.CanOpen && b.Base == "" && e.Night != "" {
		// The tasks of a night start from a commit. If the night's record is gone, the person can still name a branch.
		report, _ := s.nights().Report(r.Context(), e.Night)
		b.Base = report.BaseBranch
	}
	return b
}

// mayOpenPullRequest is false for all that an author has a hand in, since it pushes with the host's logins.
func mayOpenPullRequest(caller auth.Caller, workflowID string) bool {
	_, isAuthors := auth.AuthorOf(workflowID)
	return caller.May(auth.Operate) && !isAuthors
}

func (s *Site) openPullRequest(r *request) error {
	e, err := s.loadExecution(r)
	if err != nil {
		return err
	}
	branch := s.findBranch(r, e)
	if branch != nil && branch.PullRequestURL != "" {
		return r.redirect(e.Link() + "/review")
	}
	if branch == nil || !branch.CanOpen {
		return requestError{http.StatusConflict, "no pull request can be opened for this execution from here"}
	}
	connector, err := s.connectorFor(r.Context(), e)
	if err != nil {
		return err
	}
	// A phone may drop the connection, which must not leave a branch pushed and without its pull request.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), pullRequestTimeout)
	defer cancel()
	opened, err := connector.OpenForBranch(ctx, branch.Branch, forge.NewPullRequest{
		Base:  strings.TrimSpace(r.field("base")),
		Title: forge.Inert(cmp.Or(e.Title, branch.Name)),
		Body:  forge.Inert(branch.description),
	})
	if err != nil {
		return unprocessable("no pull request was opened: " + connector.Redactor.Text(err.Error()))
	}
	link, err := forge.ParseLink(opened.URL)
	if err == nil {
		err = workspace.NotePullRequestIn(s.Dir.Execution(e.ID), branch.workspaceID, link.Key())
	}
	if err != nil {
		s.Log.Warn("`nightherd follow` will not know a pull request", "execution", e.ID, "error", err)
	}
	if err := s.Executions.SetPullRequest(ctx, e.ID, opened.URL); err != nil {
		return err
	}
	return r.redirect(e.Link() + "/review")
}

// connectorFor finds the forge's token as the execution's own publish node would have.
func (s *Site) connectorFor(ctx context.Context, e *executionView) (forge.Connector, error) {
	stored, err := s.Vault.Read(ctx)
	return forge.Connector{
		Credentials:   stored,
		Named:         shipped.ReadSettings(e.document).Credentials,
		UseHostLogins: true,
		Redactor:      s.Redactor.Child(),
	}, err
}

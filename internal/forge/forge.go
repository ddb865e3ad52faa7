// Package forge talks to the servers that host repositories: GitHub, Gitea (and Forgejo, which has the
// same API) and GitLab.
//
// A [Connector] chooses the server and the token by the host of a URL, and gives a [Forge] for one
// repository. Each method of that interface is a thin translation to one forge's API. What is the same
// on every forge is written once, as a function on top of it: [Labelled], [OpenPullRequest] and [CommentOnce].
//
// GitLab's merge requests are called pull requests here, and its projects repositories.
package forge

import (
	"context"
	"time"
)

// Forge is one repository on one server. It is not safe for concurrent use.
//
// A method that only reads waits out a passing outage. One that writes sends its request once, since
// a request whose answer was lost may have been carried out.
type Forge interface {
	// Repository describes the repository. If that has been renamed, it has its new path.
	Repository(ctx context.Context) (Repository, error)
	// CanWrite reports whether a user may push to the repository.
	CanWrite(ctx context.Context, user User) (bool, error)

	Issue(ctx context.Context, number int) (Issue, error)
	// OpenIssues lists the open issues that have a label, oldest first and without pull requests.
	OpenIssues(ctx context.Context, label string) ([]Issue, error)
	// LabelEvents lists each time that an issue was given a label or lost one, oldest first.
	LabelEvents(ctx context.Context, number int) ([]LabelEvent, error)
	// IssueAt returns an issue with the title and the body that it had just before the given time. It
	// returns [ErrEdited] if they may have changed since, and the forge does not tell what they were.
	IssueAt(ctx context.Context, issue Issue, at time.Time) (Issue, error)

	// Comments lists the general comments on an issue or a pull request, oldest first.
	Comments(ctx context.Context, on Thread) ([]Comment, error)
	CreateComment(ctx context.Context, on Thread, body string) (Comment, error)

	// PullRequests lists the open and the recently closed pull requests from a branch of the repository.
	PullRequests(ctx context.Context, branch string) ([]PullRequest, error)
	CreatePullRequest(ctx context.Context, p NewPullRequest) (PullRequest, error)
	// ProbePullRequest returns an error if the token may not open a pull request into a branch. No forge
	// tells what a token may do, so it asks for an impossible one, and looks at why that is refused.
	ProbePullRequest(ctx context.Context, base string) error

	// Close closes the connections to the server.
	Close()
}

// Repository is what a forge says of a repository.
type Repository struct {
	// Path is OWNER/NAME. On GitLab, the owner may be several nested groups.
	Path          string
	DefaultBranch string
	// TakesPullRequests is false if it is archived, or has them turned off.
	TakesPullRequests bool
}

// User is an account on a forge.
type User struct {
	ID   int64
	Name string
}

// Issue is an issue. Anybody may have written its title and its body.
type Issue struct {
	Number      int
	URL         string
	Title, Body string
	Author      User
	Labels      []string
	UpdatedAt   time.Time
}

// LabelEvent is a change to the labels of an issue.
type LabelEvent struct {
	Label string
	// Added is false if the label was removed.
	Added bool
	By    User
	At    time.Time
}

// Thread is an issue or a pull request. GitLab numbers the two separately.
type Thread struct {
	Number        int
	IsPullRequest bool
}

// Comment is a comment on an issue or a pull request.
type Comment struct {
	ID     int64
	Body   string
	Author User
}

// PullRequest is a pull request from a branch of the same repository.
type PullRequest struct {
	Number int
	URL    string
	Open   bool
	// Branch is the one that it comes from, and Commit is the tip of that.
	Branch, Commit string
}

// NewPullRequest is a pull request to open.
type NewPullRequest struct {
	// Base is the branch to merge into.
	Base           string
	Branch, Commit string
	Title, Body    string
	Draft          bool
}

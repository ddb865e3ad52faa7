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

	PullRequest(ctx context.Context, number int) (PullRequest, error)
	// Feedback lists the comments that are open on a pull request: general ones, the texts of reviews, and those on
	// lines. It leaves out the text of an approval, and what is still a draft or is known to be resolved.
	Feedback(ctx context.Context, pull PullRequest) ([]Comment, error)
	// PullRequests lists the open and the recently closed pull requests from a branch of the repository.
	PullRequests(ctx context.Context, branch string) ([]PullRequest, error)
	CreatePullRequest(ctx context.Context, p NewPullRequest) (PullRequest, error)
	// ProbePullRequest returns an error if the token may not open a pull request into a branch. No forge
	// tells what a token may do, so it asks for an impossible one, and looks at why that is refused.
	ProbePullRequest(ctx context.Context, base string) error

	// BranchTip returns the commit that a branch is at. What a pull request says of that may lag behind a push.
	BranchTip(ctx context.Context, branch string) (string, error)
	// Jobs lists the latest try of each job of CI for a commit, without those that do not count.
	Jobs(ctx context.Context, commit string) ([]Job, error)
	// JobLog returns what a job has printed, or "" if the forge does not have that.
	JobLog(ctx context.Context, job Job) (string, error)
	// RetryJob has a job that has failed run again. It returns false if the forge or the token cannot.
	RetryJob(ctx context.Context, job Job) (bool, error)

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
	// ID is unique among the comments of one Kind.
	ID     int64
	Kind   CommentKind
	URL    string
	Body   string
	Author User
	// Path and Line say what a [LineComment] is about. Line is 0 if that is the whole file.
	Path string
	Line int
}

// CommentKind says where a comment stands.
type CommentKind string

// The kinds of comment.
const (
	GeneralComment CommentKind = "comment"
	ReviewComment  CommentKind = "review"
	LineComment    CommentKind = "line"
)

// PullRequest is a pull request.
type PullRequest struct {
	Number int
	URL    string
	Author User
	Open   bool
	// Branch is the one that it comes from, and Commit is the tip of that. Base is the one that it goes into.
	Branch, Commit, Base string
	FromFork             bool

	// Only [Forge.PullRequest] sets the rest.

	Merged bool
	// MayConflict is only a hint. Gitea also gives it for a draft, and while it has not looked yet.
	MayConflict bool
	// TrialMerge is set if the jobs of CI are reported for a merge of Commit with the base, and not for Commit itself.
	TrialMerge string
}

// NewPullRequest is a pull request to open.
type NewPullRequest struct {
	// Base is the branch to merge into.
	Base           string
	Branch, Commit string
	Title, Body    string
	Draft          bool
}

// Job is a job of CI, or a status that an outside service has given a commit.
type Job struct {
	// ID changes when the job is tried again.
	ID int64
	// Name is the same for each commit. Whoever can change the workflows of CI chooses it.
	Name   string
	State  JobState
	URL    string
	Commit string
	// Summary is what a service says of the result. It may be "".
	Summary string
	// isOutside is set if GitHub has no log of it, and cannot run it again.
	isOutside bool
}

// JobState says how a job stands.
type JobState string

// The states of a job.
const (
	JobRunning JobState = "running"
	JobPassed  JobState = "passed"
	JobFailed  JobState = "failed"
)

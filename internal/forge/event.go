package forge

import (
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// EventKind is something that a forge reports to a webhook.
type EventKind string

// The kinds of event that are understood.
const (
	IssueLabelled EventKind = "issue_labelled"
	CIFailed      EventKind = "ci_failed"
	Commented     EventKind = "comment"
	// PullRequestChanged means that one was opened or reopened, or has new commits.
	PullRequestChanged EventKind = "pull_request"
	Pushed             EventKind = "push"
)

// Event is a webhook's payload, in the same terms for every forge. A field that its kind does not have is empty.
type Event struct {
	// Kind is "" for an event of any other kind.
	Kind EventKind
	// Repository is the repository's path.
	Repository string
	Sender     User

	// Number, Title and Body are those of the issue or the pull request.
	Number      int
	Title, Body string
	// URL is the web page of that, or of the run of CI.
	URL     string
	Comment string

	// AddedLabels are those that the issue was given. Gitea does not say which they are, only that the labels have
	// changed. Then this has all the issue's labels, and LabelsChangedAt is set. See [WasLabelled].
	AddedLabels     []string
	LabelsChangedAt time.Time

	// Branch is empty if the event does not name one. For a run of CI on GitHub or Gitea it may be a tag's name.
	Branch, Commit string
	FromFork       bool
}

// ReadEvent reads a webhook's payload. It goes by the shape of that and not by a header, since only the
// payload is signed.
func ReadEvent(payload node.Args) Event {
	if payload.Has("object_kind") {
		return readGitLabEvent(payload)
	}
	return readHubEvent(payload)
}

// MayAdd reports whether the event may have given an issue a label.
func (e Event) MayAdd(label string) bool { return hasLabel(e.AddedLabels, label) }

// withPush returns the event as that of a push, unless that was of a tag, or has deleted a branch.
func (e Event) withPush(payload node.Args) Event {
	branch, isBranch := strings.CutPrefix(payload.String("ref"), "refs/heads/")
	commit := payload.String("after")
	if isBranch && strings.Trim(commit, "0") != "" {
		e.Kind = Pushed
		e.Branch = branch
		e.Commit = commit
	}
	return e
}

// fieldOfEach returns one field of each of some objects.
func fieldOfEach(objects []node.Args, field string) []string {
	return convert(objects, func(object node.Args) string { return object.String(field) })
}

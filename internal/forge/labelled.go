package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Anybody can open an issue, and its author can edit it at any time. A label on it counts as an order to
// work on it, so two things must hold: somebody with write access has added the label, and the text is
// the one that they saw.

// ErrEdited means that an issue may have been edited, and its earlier text cannot be had.
var ErrEdited = errors.New("it has changed since it was labelled, and the forge does not tell how it read then")

// ErrUnknownAccess means that the forge does not tell this token whether a user has write access.
var ErrUnknownAccess = errors.New("it cannot be told who has write access")

// NotApprovedError says why an issue's label does not count.
type NotApprovedError struct {
	Number int
	Reason string
}

func (e *NotApprovedError) Error() string {
	return fmt.Sprintf("issue %d is left alone: %s", e.Number, e.Reason)
}

// Labelled returns an issue as it was when it was last given a label. If the label does not count, the
// error is a [NotApprovedError].
func Labelled(ctx context.Context, f Forge, issue Issue, label string) (Issue, error) {
	events, err := f.LabelEvents(ctx, issue.Number)
	if err != nil {
		return Issue{}, err
	}
	labelling, found := lastLabelling(events, label)
	if !found {
		return Issue{}, &NotApprovedError{issue.Number, fmt.Sprintf("it does not have the label %q", label)}
	}
	if err := checkLabeller(ctx, f, issue, labelling.By); err != nil {
		return Issue{}, err
	}
	// An author who could push the change themselves may also reword the task.
	trusted, err := f.CanWrite(ctx, issue.Author)
	if trusted || err != nil && !errors.Is(err, ErrUnknownAccess) {
		return issue, err
	}
	approved, err := f.IssueAt(ctx, issue, labelling.At)
	if errors.Is(err, ErrEdited) {
		return Issue{}, &NotApprovedError{issue.Number, err.Error() + "; read it, remove the label and add it again"}
	}
	return approved, err
}

func checkLabeller(ctx context.Context, f Forge, issue Issue, labeller User) error {
	canWrite, err := f.CanWrite(ctx, labeller)
	if err != nil || canWrite {
		return err
	}
	return &NotApprovedError{issue.Number, fmt.Sprintf("it was labelled by %s, who has no write access", cmp.Or(labeller.Name, "nobody known"))}
}

// WasLabelled reports whether an event of Gitea's, which says only that an issue's labels have changed, was
// the one that added a label.
func WasLabelled(ctx context.Context, f Forge, event Event, label string) (bool, error) {
	history, err := f.LabelEvents(ctx, event.Number)
	if err != nil {
		return false, err
	}
	history = slices.DeleteFunc(history, func(e LabelEvent) bool { return e.At.After(event.LabelsChangedAt) })
	labelling, found := lastLabelling(history, label)
	return found && labelling.By.ID == event.Sender.ID && labelling.At.Equal(history[len(history)-1].At), nil
}

// lastLabelling returns the event that gave an issue a label which it still has.
func lastLabelling(events []LabelEvent, label string) (_ LabelEvent, found bool) {
	for _, event := range slices.Backward(events) {
		if strings.EqualFold(event.Label, label) {
			return event, event.Added
		}
	}
	return LabelEvent{}, false
}

// withLabel returns those of the issues that have a label, oldest first. A server's own filter is not
// enough: Gitea ignores one for a label that does not exist, and gives every issue.
func withLabel(issues []Issue, label string) []Issue {
	issues = slices.DeleteFunc(issues, func(issue Issue) bool { return !hasLabel(issue.Labels, label) })
	slices.SortFunc(issues, func(a, b Issue) int { return cmp.Compare(a.Number, b.Number) })
	// An issue is on two pages if another was opened between them.
	return slices.CompactFunc(issues, func(a, b Issue) bool { return a.Number == b.Number })
}

func hasLabel(labels []string, label string) bool {
	return slices.ContainsFunc(labels, func(name string) bool { return strings.EqualFold(name, label) })
}

// revisionAt returns the version of a text that stood just before a time, and reports whether a later one
// has replaced it. The versions are oldest first, and the first is the original. Forges count in whole
// seconds, so an edit in the very second counts as a later one.
func revisionAt[T any](revisions []T, at time.Time, timeOf func(T) time.Time) (_ T, outdated bool) {
	for i := 1; i < len(revisions); i++ {
		if !timeOf(revisions[i]).Before(at) {
			return revisions[i-1], true
		}
	}
	var none T
	return none, false
}

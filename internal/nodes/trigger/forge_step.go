package trigger

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// forgeStep is the step of the forge's trigger. It makes the checks that take a request, for which there is
// no time while the forge waits for its answer. An event that fails one gives no item, and a warning.
type forgeStep struct {
	forgeFilter
	call      *node.Call
	connector forge.Connector
}

func runForge(ctx context.Context, call *node.Call, connector forge.Connector) (node.Outputs, error) {
	s := forgeStep{forgeFilter: readForgeFilter(call.Binding.Constants()), call: call, connector: connector}
	payload := node.Args{Object: call.Input[0].JSON}.Nested("body")
	event := forge.ReadEvent(payload)
	if !s.wants(event) {
		call.Warn("the workflow does not wait for this event")
		return node.Outputs{nil}, nil
	}
	counts, err := s.confirm(ctx, &event)
	if err != nil || !counts {
		return node.Outputs{nil}, err
	}
	return node.Outputs{{value.Derive(0, s.item(event, payload))}}, nil
}

// confirm reports whether an event counts. It fills in the branch of one that does not name it.
func (s forgeStep) confirm(ctx context.Context, event *forge.Event) (bool, error) {
	switch event.Kind {
	case forge.CIFailed:
		branch, err := s.failedBranch(ctx, *event)
		event.Branch = branch
		return branch != "", err
	case forge.IssueLabelled, forge.Commented:
		// A forge always names the sender. A person who runs the workflow by hand need not.
		if event.Sender.Name == "" {
			return true, nil
		}
		return s.confirmSender(ctx, *event)
	}
	return true, nil
}

func (s forgeStep) confirmSender(ctx context.Context, event forge.Event) (bool, error) {
	f, err := s.connector.Open(ctx, s.repository)
	if err != nil {
		return false, err
	}
	defer f.Close()
	if !event.LabelsChangedAt.IsZero() {
		added, err := forge.WasLabelled(ctx, f, event, s.label)
		if err != nil {
			return false, err
		}
		if !added {
			s.call.Warn("issue %d had the label %q before this event", event.Number, s.label)
			return false, nil
		}
	}
	canWrite, err := f.CanWrite(ctx, event.Sender)
	if err == nil && !canWrite {
		s.call.Warn("the event is left alone: %s has no write access", event.Sender.Name)
	}
	return canWrite, err
}

// failedBranch returns the branch whose tip has failed, or "". There is none for a tag, which GitHub reports
// as if it were a branch, and none once the branch has moved on.
func (s forgeStep) failedBranch(ctx context.Context, event forge.Event) (string, error) {
	token, err := s.connector.GitToken(ctx, s.url)
	if err != nil {
		return "", err
	}
	var branches []string
	err = forge.Retry(ctx, s.call.Warn, func() (err error) {
		branches, err = workspace.BranchesAt(ctx, s.url, event.Commit, token)
		return err
	})
	if err != nil {
		return "", err
	}
	branches = slices.DeleteFunc(branches, func(branch string) bool {
		return isOurBranch(branch) || event.Branch != "" && branch != event.Branch
	})
	if len(branches) == 0 {
		s.call.Warn("the event is left alone: %.12s is not the tip of %s", event.Commit, describeBranch(event.Branch))
		return "", nil
	}
	return branches[0], nil
}

func describeBranch(name string) string {
	if name == "" {
		return "a branch of yours"
	}
	return "a branch named " + name
}

func (s forgeStep) item(event forge.Event, payload node.Args) *value.Object {
	item := value.NewObject("event", string(event.Kind), "sender", event.Sender.Name, "number", nil, "title", nil, "body", nil)
	if event.Number != 0 {
		event.URL = cmp.Or(event.URL, fmt.Sprintf("%s/issues/%d", s.repository, event.Number))
		item.Merge(value.NewObject("number", value.Int(event.Number), "title", event.Title, "body", event.Body))
	}
	item.Merge(value.NewObject(
		"url", nullIfEmpty(event.URL),
		"comment", nullIfEmpty(event.Comment),
		"branch", nullIfEmpty(event.Branch),
		"commit", nullIfEmpty(event.Commit),
		"from_fork", event.FromFork,
		"payload", payload.Object,
	))
	return item
}

func nullIfEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}

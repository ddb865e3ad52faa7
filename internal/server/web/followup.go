package web

import (
	"errors"

	"github.com/nightherd-dev/nightherd/internal/execution/followup"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// followUpForm offers to go on in the conversation of an execution of fix.
type followUpForm struct {
	// IsAnswer means that the agent has asked a question.
	IsAnswer bool
	// HasPullRequest means that the result can be pushed to the one that the execution has, or was to open.
	HasPullRequest bool
}

func (s *Site) followUps() followup.Starter {
	return followup.Starter{Executions: s.Executions, Agents: s.Agents}
}

// offerFollowUp returns nil if the caller cannot follow the execution up. The candidate may be nil.
func (s *Site) offerFollowUp(r *request, e *executionView, chosen *candidate) *followUpForm {
	hasWorkspace := len(e.latestItems("workspace", "base")) > 0
	if !r.permissions().Operate || !hasWorkspace || s.followUps().Check(r.Context(), e.Execution) != nil {
		return nil
	}
	return &followUpForm{
		IsAnswer:       chosen != nil && chosen.Question != "",
		HasPullRequest: e.PullRequest != "" || e.firstInput().Bool("pull_request"),
	}
}

func (s *Site) startFollowUp(r *request) error {
	e, err := s.findExecution(r)
	if err != nil {
		return err
	}
	text, err := readComment(r)
	if err != nil {
		return err
	}
	if text == "" {
		return unprocessable("say what the agent is to do")
	}
	id, err := s.followUps().Start(r.Context(), e, followup.Request{Text: text, PullRequest: r.field("pull_request") != ""})
	if refusal, isRefused := errors.AsType[followup.RefusalError](err); isRefused {
		return unprocessable(refusal.Error())
	}
	if err != nil {
		return err
	}
	// From now on it is the follow-up that may need a person.
	if err := s.Executions.Dismiss(r.Context(), e.ID); err != nil {
		s.Log.Warn("dismiss an execution that has been followed up", "execution", e.ID, "error", err)
	}
	if r.field("next") != "" {
		return r.redirect(safeNextPage(r.field("next")))
	}
	return r.redirect(executionLink(id))
}

func (e *executionView) firstInput() node.Args {
	if len(e.input) == 0 {
		return node.Args{}
	}
	return node.Args{Object: e.input[0].JSON}
}

// StartsAfresh reports whether the execution goes on from an earlier change, but not in that change's conversation.
func (e *executionView) StartsAfresh() bool {
	input := e.firstInput()
	return input.Nested("follow_up").Len() > 0 && input.String("session_id") == ""
}

package cloudcli

import (
	"cmp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Status is how a run ended.
type Status string

// These are the ways in which a run can end.
const (
	Completed        Status = "completed"
	Failed           Status = "error"
	Aborted          Status = "aborted"
	ApprovalRequired Status = "approval_required"
	NotRunning       Status = "not_running" // only from [Client.Abort]
)

// Outcome is what is known of one run of an agent.
type Outcome struct {
	// Status is empty if the end is not known.
	Status Status
	// Problem says why the status is not Completed.
	Problem string

	SessionID, Provider string
	Text                string
	// These three are exactly as the server sent them, and nil if it did not.
	Completion, TokenUsage, ErrorEvent any
	// Permissions holds each request for permission, with what was decided.
	Permissions []any

	// LeftRunning holds the commands that an abort did not end. The server kills
	// Codex, but not what Codex has started.
	LeftRunning []string

	// Events holds the run's events, if [Watch.KeepEvents] was set.
	Events []*value.Object
	// Missed counts the events that were lost on the way, or dropped because of the limit [maxKept].
	Missed int

	// These fields are set only for an Agent job.
	ProjectPath         string
	Branch, PullRequest any
}

// Watch says what a caller wants to see of a run.
type Watch struct {
	// KeepEvents fills in [Outcome.Events].
	KeepEvents bool
	// Progress, if set, is told what the agent is doing, and how many tokens are in its context.
	// An empty activity means that it has not changed.
	Progress func(activity string, tokens int64)
	// Transcript, if set, is given each part of the conversation.
	Transcript func(transcript.Part)
	// Scrub must be set if Transcript is. It removes secrets from a tool's input and output before
	// they become text, while the names of their fields still show which values are secret.
	Scrub func(any) any
}

// reportsFailure reports whether a complete event says that the run failed. Codex leaves out both
// of the fields when it succeeds.
func reportsFailure(complete any) bool {
	return At(complete, "success") == false || Count(complete, "exitCode") != 0
}

// errorMayFollow reports whether a run that seems to have succeeded may still be followed by an
// error. When Claude's call to the model fails, the server sends the reason as an answer that used
// no tokens, and reports success. It sends the error only after the CLI has exited.
func (r *recorder) errorMayFollow() bool {
	seemsSuccessful := r.pendingError == nil && !reportsFailure(r.Completion)
	return seemsSuccessful && r.Provider == "claude" && Count(r.TokenUsage, "used") == 0
}

// outcomeSoFar returns what has been seen of the run, without deciding its status.
func (r *recorder) outcomeSoFar() *Outcome {
	// A provider that sends both messages and deltas sends the same text in each, so only one is used.
	r.Text = strings.TrimSuffix(cmp.Or(r.messages.String(), r.deltas.String()), "\n\n")
	return &r.Outcome
}

// finalOutcome decides the status of a run that has ended without being aborted.
func (r *recorder) finalOutcome() *Outcome {
	r.Status = Failed
	switch {
	case r.pendingError != nil:
		r.ErrorEvent = r.pendingError
		message := cmp.Or(Text(r.pendingError, "content"), Text(r.pendingError, "error"), "the agent reported an error")
		r.Problem = withLikelyCause(message)
	case r.Completion == nil:
		r.Problem = "the run ended without reporting that it had completed"
	case reportsFailure(r.Completion):
		r.Problem = "the agent ended with exit code " + cmp.Or(value.Text(At(r.Completion, "exitCode")), "unknown")
	case r.errorMayFollow() && strings.HasPrefix(r.lastMessage, "API Error"):
		// The error event did not arrive in time, but the answer itself shows the failure.
		r.Problem = r.lastMessage
	default:
		r.Status = Completed
	}
	return r.outcomeSoFar()
}

const rootRemedy = "run CloudCLI as an ordinary user, or with IS_SANDBOX=1"

// withLikelyCause adds the usual cause to those errors of the server whose own text is misleading.
func withLikelyCause(problem string) string {
	switch {
	case strings.Contains(problem, "root/sudo"):
		return problem + "; " + rootRemedy
	case strings.HasSuffix(strings.TrimRight(problem, ". \n"), "exited with code 1") && !strings.Contains(problem, "Codex"):
		// Some versions pass on nothing of what the CLI said.
		return problem + " (the likeliest cause is that CloudCLI runs as root, which Claude Code refuses; " + rootRemedy + ")"
	case strings.Contains(problem, "native binary"), strings.Contains(problem, "executable not found"):
		return problem + " (CloudCLI also says this when the project's folder does not exist)"
	}
	return problem
}

package cloudcli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxKept is how much of a run's events is kept, and how much of its text.
const maxKept = 256 << 20

// Status is how a run ended.
type Status string

// The statuses.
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
	// These are the server's own, and nil where it sent none.
	Completion, TokenUsage, ErrorEvent any
	// Permissions holds each request for permission, with what was decided.
	Permissions []any

	// LeftRunning holds the commands that an abort did not end. The server kills
	// Codex, but not what Codex has started.
	LeftRunning []string

	Events []*value.Object // if they were asked for
	// Missed counts events that were lost on the way, or came after [maxKept].
	Missed int

	// For an Agent job:
	ProjectPath         string
	Branch, PullRequest any
}

// Watch says what a caller wants to see of a run.
type Watch struct {
	KeepEvents bool
	// Progress, if set, is told what the agent is doing, and how many tokens are in
	// its context. An empty activity means no news.
	Progress func(activity string, tokens int64)
	// Tell, if set, is given each part of the conversation. Scrub must then be set: it
	// sees a tool's data first, while the names of its fields still show what is a secret.
	Tell  func(transcript.Part)
	Scrub func(any) any
}

// record builds an outcome from the events of a run, which are the same on the
// chat socket and in the stream of an Agent job.
type record struct {
	Outcome
	watch Watch

	messages, deltas strings.Builder
	lastMessage      string
	told             int // how much of deltas
	eventBytes       int
	commands         map[string]string // that Codex is running, by tool id
	// unanswered is the latest error that the agent has not gone on from.
	unanswered *value.Object
}

func (r *record) add(event *value.Object) {
	if r.watch.KeepEvents {
		if r.eventBytes += len(value.JSON(event)); r.eventBytes <= maxKept {
			r.Events = append(r.Events, event)
		} else {
			r.Missed++
		}
	}
	r.tell(event)
	r.Provider = cmp.Or(r.Provider, Text(event, "provider"))
	content, activity := Text(event, "content"), ""
	own := Text(event, "parentToolUseId") == "" // not a sub-agent's
	switch kind := Text(event, "kind"); {
	case kind == "text" && own && Text(event, "role") != "user" && content != "":
		r.lastMessage = content
		r.write(&r.messages, content+"\n\n")
	case kind == "stream_delta" && own:
		r.write(&r.deltas, content)
	case kind == "stream_end" && own && !strings.HasSuffix(r.deltas.String(), "\n\n") && r.deltas.Len() > 0:
		r.deltas.WriteString("\n\n")
	case kind == "tool_use":
		r.goesOn()
		activity = describeTool(Text(event, "toolName"), At(event, "toolInput"))
		r.track(event)
	case kind == "tool_result":
		r.track(event)
	case kind == "status" && At(event, "tokenBudget") != nil:
		r.TokenUsage = At(event, "tokenBudget") // each is a snapshot
	case kind == "error":
		r.unanswered = event
	case kind == "complete" && (r.Completion == nil || !failedEnd(r.Completion)):
		r.Completion = event // Codex jobs send a bare one, and then the real one
	default:
		return
	}
	if r.watch.Progress != nil {
		r.watch.Progress(activity, Count(r.TokenUsage, "used"))
	}
}

// goesOn notes that the agent is past any error so far. Codex reports even its
// retries as errors.
func (r *record) goesOn() {
	if r.Completion == nil {
		r.unanswered = nil
	}
}

func (r *record) write(to *strings.Builder, text string) {
	r.goesOn()
	if to.Len()+len(text) > maxKept {
		r.Missed++
		return
	}
	to.WriteString(text)
}

// track follows Codex's commands, whose events are repeated with a status.
func (r *record) track(event *value.Object) {
	command := Text(event, "toolInput", "command")
	if delete(r.commands, Text(event, "toolId")); command == "" || Text(event, "status") != "in_progress" {
		return
	}
	if r.commands == nil {
		r.commands = map[string]string{}
	}
	r.commands[Text(event, "toolId")] = command
}

// describeTool names a tool call by its most telling argument.
func describeTool(name string, input any) string {
	for _, argument := range []string{"command", "file_path", "pattern", "url", "description"} {
		if text := strings.TrimSpace(Text(input, argument)); text != "" {
			return name + ": " + text
		}
	}
	return name
}

// permission notes a request for permission, once however often it is replayed.
func (r *record) permission(request any, decision string) {
	id := Text(request, "requestId")
	if !slices.ContainsFunc(r.Permissions, func(seen any) bool { return Text(seen, "requestId") == id }) {
		r.Permissions = append(r.Permissions, value.NewObject("requestId", id, "toolName", At(request, "toolName"), "input", At(request, "input"), "decision", decision))
	}
}

// failedEnd reports whether a complete event says that the run failed. Codex leaves
// both fields out when it succeeds.
func failedEnd(complete any) bool {
	return At(complete, "success") == false || Count(complete, "exitCode") != 0
}

// suspect reports whether a clean end may yet be followed by an error. When Claude's
// model call fails, the server gives the reason as an answer that took no tokens,
// reports success, and sends the error only once the CLI has exited.
func (r *record) suspect() bool {
	return r.Provider == "claude" && r.unanswered == nil && !failedEnd(r.Completion) && Count(r.TokenUsage, "used") == 0
}

// known returns what has been seen so far, with no status.
func (r *record) known() *Outcome {
	// A provider that sends both has said everything twice.
	r.Text = strings.TrimSuffix(cmp.Or(r.messages.String(), r.deltas.String()), "\n\n")
	return &r.Outcome
}

// conclude judges a run that has ended by itself.
func (r *record) conclude() *Outcome {
	r.Status = Failed
	switch {
	case r.unanswered != nil:
		r.ErrorEvent = r.unanswered
		r.Problem = explain(cmp.Or(Text(r.unanswered, "content"), Text(r.unanswered, "error"), "the agent reported an error"))
	case r.Completion == nil:
		r.Problem = "the run ended without reporting that it had completed"
	case failedEnd(r.Completion):
		r.Problem = "the agent ended with exit code " + cmp.Or(value.Text(At(r.Completion, "exitCode")), "unknown")
	case r.suspect() && strings.HasPrefix(r.lastMessage, "API Error"):
		r.Problem = r.lastMessage // the error is still held up
	default:
		r.Status = Completed
	}
	return r.known()
}

const rootRemedy = "run CloudCLI as an ordinary user, or with IS_SANDBOX=1"

// explain adds the usual cause to the errors whose own words mislead.
func explain(problem string) string {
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

package cloudcli

import (
	"errors"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
)

func scheduleOperations() []operation {
	const messages = "/api/scheduled-messages"
	const messageFields = "id sessionId content scheduledFor status"
	return []operation{{
		name:    "create",
		summary: "Has the server send a message to a conversation later.",
		doc: "The server looks for due messages every 30 seconds, and aborts any turn that is under way to send one. " +
			"Nobody answers its requests for permission.",
		route:        "POST " + messages,
		outputFields: messageFields,
		params: slices.Concat([]param{
			sessionID(),
			text("message", "What to say: up to 100,000 characters.").required().sentAs("content"),
			text("scheduledFor", "When, with a time zone, as in `2026-01-31T09:00:00Z`. At most a year ahead.").
				required().checked(checkTime),
		}, messageOptions("options.")),
		risk:    bypassRisk,
		riskyIf: bypassesPermissions("options."),
		// The conversation may be with an agent that never asks for approval, so untrusted data is always refused.
		permissions: func(p *node.Permissions, _ node.Args) { p.Guard(asPrompt, "message", "attachments") },
		run:         inSequence(checkStored, sendRequest),
	}, {
		name:         "list",
		summary:      "Lists the messages that are pending, or all those of one conversation.",
		doc:          "The status `sent` says nothing of how the turn went.",
		route:        "GET " + messages,
		outputFields: messageFields,
		params:       []param{text("sessionId", "The conversation.")},
	}, {
		name:         "cancel",
		summary:      "Cancels a message that is pending.",
		route:        "DELETE " + messages + "/{messageId}",
		outputFields: "cancelled",
		params:       []param{text("messageId", "Its `id`.").required()},
	}}
}

func checkTime(text string) error {
	if _, err := time.Parse(time.RFC3339, text); err != nil {
		return errors.New("expected a time with seconds and a zone, such as 2026-01-31T09:00:00+01:00; " +
			"without a zone, the server would use its own")
	}
	return nil
}

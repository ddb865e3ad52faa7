package cloudcli

import (
	"errors"
	"slices"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const bypassRisk = "bypasses permissions, which lets the agent run anything as the server's user"

// chatOperations describes the operations on conversations that use the chat socket.
func chatOperations() []operation {
	return []operation{{
		name:    "send",
		summary: "Sends a message, and waits for the agent's answer.",
		doc:     "With no `sessionId` it starts a conversation first. `body` holds further options of the message.",
		route:   "WS /ws",
		slow:    true,
		fields:  turnFields(),
		params: slices.Concat([]param{
			text("sessionId", "The conversation to continue. Empty starts one.").mayBeEmpty().notForwarded(),
			serverPath("projectPath", "The folder that the agent works in. A new conversation needs it.").notForwarded(),
			text("initialMessage", "What a new conversation's title is made from, in place of `message`. It is not sent.").
				mayBeEmpty().notForwarded(),
		}, turnParams()),
		risk:        bypassRisk,
		riskyIf:     bypassesPermissions(""),
		setsStatus:  true,
		permissions: turnPermissions,
		check:       checkSend,
		run:         send,
	}, {
		name:    "editAndResend",
		summary: "Replaces an earlier message, and has the agent go on from there.",
		doc:     "It gives the same as `send`. CloudCLI can do this only for Claude, and not for the first message.",
		route:   "WS /ws",
		slow:    true,
		params: slices.Concat([]param{
			sessionID().notForwarded(),
			text("anchorId", "The `transcriptAnchorId` of the message, from `getHistory`. The default is the latest message.").
				notForwarded(),
		}, turnParams()),
		risk:        bypassRisk,
		riskyIf:     bypassesPermissions(""),
		setsStatus:  true,
		permissions: turnPermissions,
		check:       checkTurn,
		run:         send,
	}, {
		name:    "abort",
		summary: "Stops the turn that is under way, and waits until it has stopped.",
		route:   "WS /ws",
		params:  []param{sessionID().notForwarded()},
		fields: []node.Field{
			{Name: "sessionId", Type: "string", Doc: "The conversation."},
			{Name: "status", Type: "string", Doc: "`aborted`, or `not_running` if it was idle."},
			{Name: "completion", Type: "object or null", Doc: "The server's `complete` event."},
			leftRunningField(),
		},
		setsStatus: true,
		check:      checkNoQuery,
		run:        abort,
	}}
}

// turnParams describes the parameters of a turn, which is one message and the agent's work on it.
// The chat socket has no request body, so what would go there becomes the message's options.
func turnParams() []param {
	policies := []string{string(api.AbortAndReturn), string(api.Approve), string(api.Deny), string(api.Ask)}
	approval := choice("approvalPolicy", "What to do when Claude asks for permission. See [approvals](cloudcli.md#approvals).", policies...)
	agent := anyProvider("The agent. A new conversation's default is `claude`; one that is continued must be with this agent.")
	uploads := text(UploadParam, "Binary fields of the item to upload and attach, separated by commas, or `*` for all: "+
		"up to 10 files of 10 MiB.")
	return slices.Concat([]param{
		text("message", "What to say.").required().notForwarded(),
		approval.withDefault(string(api.AbortAndReturn)).notForwarded().guarded(asSetting),
		agent.notForwarded().guarded(asSetting),
		uploads.notForwarded(),
	}, messageOptions(""), runParams())
}

// messageOptions describes the options of a message. Their names in the request start with prefix.
func messageOptions(prefix string) []param {
	modes := []string{"default", "acceptEdits", "plan", "auto", "bypassPermissions"}
	mode := choice("permissionMode", "What the agent may do without asking. `bypassPermissions` is high risk.", modes...)
	allowedTools := textList("allowedTools", "Tools that Claude may use without asking, such as `Bash(git log:*)`.")
	options := []param{
		text("model", "The model. The conversation remembers it.").mayBeEmpty(),
		text("effort", "How hard the model thinks. The server drops one that the model does not have.").mayBeEmpty(),
		mode.guarded(asSetting),
		serverPath("workingDirectory", "Where the agent works for this turn, in place of the project's folder.").sentAs("cwd"),
		allowedTools.sentAs("toolsSettings.allowedTools").guarded(asSetting),
		textList("disallowedTools", "Tools that Claude may not use.").sentAs("toolsSettings.disallowedTools").guarded(asSetting),
		objectList("attachments", "Files that `attachment upload` has stored already.",
			text("path", "Where the server keeps it.").required(),
			text("name", "Its name."),
			text("mimeType", "Its media type."),
			integer("size", 0, 1<<40, "Its size."),
		).mayBeEmpty(),
	}
	for i := range options {
		options[i].serverName = prefix + options[i].serverName
	}
	return options
}

// bypassesPermissions returns a function that reports whether the options of a message switch
// permissions off. The server has two options that do so. prefix is as in [messageOptions].
func bypassesPermissions(prefix string) func(node.Args) bool {
	return func(args node.Args) bool {
		if args.String("permissionMode") == "bypassPermissions" {
			return true
		}
		skip, _ := value.ParsePath(prefix + "toolsSettings.skipPermissions").Get(args.Nested("body").Object)
		return !value.Missing(skip) && skip != false
	}
}

func checkSend(s *step) error {
	if !s.args.Has("sessionId") && !s.args.Has("projectPath") {
		return errors.New("parameters.projectPath: a new conversation needs it; to continue one, give sessionId")
	}
	return checkTurn(s)
}

func checkTurn(s *step) error {
	if err := checkNoQuery(s); err != nil {
		return err
	}
	_, err := s.filesToUpload(chatFiles)
	return err
}

func checkNoQuery(s *step) error {
	if s.args.Nested("query").Len() > 0 {
		return errors.New("parameters.query: this operation uses the chat socket, which has no query")
	}
	return nil
}

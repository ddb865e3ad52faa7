package cloudcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const bypassRisk = "bypasses permissions, which lets the agent run anything as the server's user"

func chatOperations() []operation {
	// On the chat socket, a message's options are what the body is elsewhere.
	turn := slices.Concat([]param{
		text("message", "What to say.").required().own(),
		choice("approvalPolicy", "What to do when Claude asks for permission. See [approvals](cloudcli.md#approvals).",
			string(api.AbortAndReturn), string(api.Approve), string(api.Deny), string(api.Ask)).or(string(api.AbortAndReturn)).own().guarded(asSetting),
		anyProvider("The agent. A new conversation's default is `claude`; one that is continued must be with this agent.").own().guarded(asSetting),
		text(UploadParam, "Binary fields of the item to upload and attach, separated by commas, or `*` for all: up to 10 files of 10 MiB.").own(),
	}, turnOptions(""), runParams())

	return []operation{{
		name: "send", summary: "Sends a message, and waits for the agent's answer.",
		doc:   "With no `sessionId` it starts a conversation first. `body` holds further options of the message.",
		route: "WS /ws", slow: true, fields: turnFields(),
		params: slices.Concat([]param{
			text("sessionId", "The conversation to continue. Empty starts one.").mayBeEmpty().own(),
			serverPath("projectPath", "The folder that the agent works in. A new conversation needs it.").own(),
			text("initialMessage", "What a new conversation's title is made from, in place of `message`. It is not sent.").mayBeEmpty().own(),
		}, turn),
		risk: bypassRisk, risky: bypasses(""), judges: true, reach: turnPermissions,
		check: func(s *step) error {
			if !s.args.Has("sessionId") && !s.args.Has("projectPath") {
				return errors.New("parameters.projectPath: a new conversation needs it; to continue one, give sessionId")
			}
			return checkTurn(s)
		},
		run: send,
	}, {
		name: "editAndResend", summary: "Replaces an earlier message, and has the agent go on from there.",
		doc:   "It gives the same as `send`. CloudCLI can do this only for Claude, and not for the first message.",
		route: "WS /ws", slow: true,
		params: slices.Concat([]param{
			sessionID().own(),
			text("anchorId", "The `transcriptAnchorId` of the message, from `getHistory`. The default is the latest message.").own(),
		}, turn),
		risk: bypassRisk, risky: bypasses(""), judges: true, reach: turnPermissions,
		check: checkTurn,
		run:   send,
	}, {
		name: "abort", summary: "Stops the turn that is under way, and waits until it has stopped.",
		route:  "WS /ws",
		params: []param{sessionID().own()},
		fields: []node.Field{
			{Name: "sessionId", Type: "string", Doc: "The conversation."},
			{Name: "status", Type: "string", Doc: "`aborted`, or `not_running` if it was idle."},
			{Name: "completion", Type: "object or null", Doc: "The server's `complete` event."},
			leftRunningField(),
		},
		judges: true,
		check:  noQuery,
		run:    abort,
	}}
}

// turnOptions describes the options of a message, whose names on the wire start
// with prefix.
func turnOptions(prefix string) []param {
	options := []param{
		text("model", "The model. The conversation remembers it.").mayBeEmpty(),
		text("effort", "How hard the model thinks. The server drops one that the model does not have.").mayBeEmpty(),
		choice("permissionMode", "What the agent may do without asking. `bypassPermissions` is high risk.", "default", "acceptEdits", "plan", "auto", "bypassPermissions").guarded(asSetting),
		serverPath("workingDirectory", "Where the agent works for this turn, in place of the project's folder.").as("cwd"),
		texts("allowedTools", "Tools that Claude may use without asking, such as `Bash(git log:*)`.").as("toolsSettings.allowedTools").guarded(asSetting),
		texts("disallowedTools", "Tools that Claude may not use.").as("toolsSettings.disallowedTools").guarded(asSetting),
		objects("attachments", "Files that `attachment upload` has stored already.",
			text("path", "Where the server keeps it.").required(), text("name", "Its name."), text("mimeType", "Its media type."), whole("size", 0, 1<<40, "Its size."),
		).mayBeEmpty(),
	}
	for i := range options {
		options[i].wire = prefix + options[i].wire
	}
	return options
}

// bypasses reports whether the options of a message switch permissions off, for
// which the server has two ways.
func bypasses(prefix string) func(node.Args) bool {
	return func(args node.Args) bool {
		skip, _ := value.ParsePath(prefix + "toolsSettings.skipPermissions").Get(args.Nested("body").Object)
		return args.String("permissionMode") == "bypassPermissions" || !value.Missing(skip) && skip != false
	}
}

func noQuery(s *step) error {
	if s.args.Nested("query").Len() > 0 {
		return errors.New("parameters.query: this operation uses the chat socket, which has no query")
	}
	return nil
}

func checkTurn(s *step) error {
	_, err := s.uploads(chatFiles)
	return cmp.Or(noQuery(s), err)
}

// askPerson is an [api.Asker]. The step cannot be set aside meanwhile, since it follows the run.
func (s *step) askPerson(ctx context.Context, id, tool string, input any) (bool, string, error) {
	q := node.Question{Message: "May the agent use " + tool + "?", Details: value.JSON(input), Live: true}
	s.call.Report(node.Event{Kind: node.Warning, Text: fmt.Sprintf("the agent asks to use %s; decide with `nightherd approve %s`, or reject", tool, s.call.Execution)})
	d, err := s.call.Checkpoint.Ask(ctx, id, q)
	if err != nil && ctx.Err() == nil {
		s.call.Warn("%v; the request is denied", err)
	}
	return d.Approved, d.Comment, err
}

func send(ctx context.Context, s *step) ([]value.Item, error) {
	turn := api.Turn{Message: s.args.String("message"), Options: s.fields(inBody), Approval: api.Approval(s.args.String("approvalPolicy")), Ask: s.askPerson, Watch: s.watch()}
	c, err := continued(ctx, s, &turn)
	if err != nil {
		return nil, err
	}
	attachments, err := attach(ctx, s)
	if err != nil {
		return nil, err
	}
	if len(attachments) > 0 {
		turn.Options.Set("attachments", attachments)
	}
	if c.id == "" {
		if c, err = begin(ctx, s); err != nil {
			return nil, err
		}
	}

	turn.SessionID = c.id
	outcome, err := s.client.Chat(ctx, turn)
	if outcome == nil {
		outcome = &api.Outcome{SessionID: c.id}
	}
	outcome.Provider = c.provider
	return s.conclude(outcome, value.NewObject("attachments", attachments), err)
}

func begin(ctx context.Context, s *step) (conversation, error) {
	provider := cmp.Or(s.args.String("provider"), "claude")
	created, err := s.client.JSON(ctx, api.Request{Method: http.MethodPost, Path: "/api/providers/sessions", Body: value.NewObject(
		"provider", provider, "projectPath", s.args.String("projectPath"),
		"initialMessage", cmp.Or(s.args.String("initialMessage"), s.args.String("message")),
	)})
	if err == nil && api.Text(created, "sessionId") == "" {
		err = errors.New("the server did not name the new conversation")
	}
	return conversation{id: api.Text(created, "sessionId"), provider: provider}, err
}

// continued returns the conversation that a turn continues, if there is one, and
// completes the turn from it.
func continued(ctx context.Context, s *step, turn *api.Turn) (conversation, error) {
	if !s.args.Has("sessionId") {
		return conversation{}, nil
	}
	c, err := findConversation(ctx, s)
	if err != nil {
		return c, err
	}
	// The session decides both, so the agent would run as or where it was not meant to.
	if s.args.Has("provider") && s.args.String("provider") != c.provider {
		return c, fmt.Errorf("parameters.provider: the conversation is with %s; leave provider out to continue it", c.provider)
	}
	if path := s.args.String("projectPath"); path != "" && c.projectPath != "" && strings.TrimRight(path, `/\`) != strings.TrimRight(c.projectPath, `/\`) {
		return c, fmt.Errorf("parameters.projectPath: the conversation is in %s; leave projectPath out to continue it there", c.projectPath)
	}
	if s.op.name == "editAndResend" {
		if turn.AnchorID, err = editAnchor(ctx, s, c); err != nil {
			return c, err
		}
	}
	// The server remembers a conversation's effort, but applies only one that is sent.
	if !turn.Options.Has("effort") {
		active, err := s.client.Get(ctx, c.modelPath("active-model"), nil)
		if err != nil {
			return c, err
		}
		if effort := api.Text(active, "effort"); effort != "" {
			turn.Options.Set("effort", effort)
		}
	}
	return c, nil
}

// editAnchor returns the message to replace, if the server can replace it.
func editAnchor(ctx context.Context, s *step, c conversation) (string, error) {
	if err := index(ctx, s); err != nil {
		return "", err
	}
	history, err := s.client.Get(ctx, "/api/providers/sessions/"+url.PathEscape(c.id)+"/messages", nil)
	if err != nil {
		return "", err
	}
	var anchors []string
	for _, row := range api.List(history, "messages") {
		if anchor := api.Text(row, "transcriptAnchorId"); anchor != "" && api.Text(row, "role") == "user" {
			anchors = append(anchors, anchor)
		}
	}
	if anchors == nil {
		return "", fmt.Errorf("the history of this %s conversation has no message that CloudCLI can replace; send a new one", c.provider)
	}
	switch anchor := cmp.Or(s.args.String("anchorId"), anchors[len(anchors)-1]); {
	case !slices.Contains(anchors, anchor):
		return "", errors.New("parameters.anchorId: no user message of the conversation has that transcriptAnchorId")
	case anchor == anchors[0] && c.provider == "claude":
		return "", errors.New("CloudCLI would answer an edit of the first message in another conversation, and leave this one as it is; start a new one with send")
	default:
		return anchor, nil
	}
}

func abort(ctx context.Context, s *step) ([]value.Item, error) {
	c, err := findConversation(ctx, s)
	if err != nil {
		return nil, err
	}
	outcome, err := s.client.Abort(ctx, c.id)
	if err != nil {
		return nil, fmt.Errorf("abort: %w", err)
	}
	result := value.NewObject("sessionId", c.id, "status", string(outcome.Status), "completion", outcome.Completion)
	s.noteLeftRunning(outcome, result)
	return one(result), nil
}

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

// send sends a message and waits for the agent to finish. It creates a new conversation only once
// the attachments are ready, so that a bad attachment leaves no empty conversation behind.
func send(ctx context.Context, s *step) ([]value.Item, error) {
	turn := api.Turn{
		Message:  s.args.String("message"),
		Options:  s.requestFields(inBody),
		Approval: api.ApprovalPolicy(s.args.String("approvalPolicy")),
		Ask:      s.askPerson,
		Watch:    s.watch(),
	}
	var c conversation
	var err error
	if s.args.Has("sessionId") {
		c, err = continueConversation(ctx, s, &turn)
		if err != nil {
			return nil, err
		}
	}
	attachments, err := prepareAttachments(ctx, s)
	if err != nil {
		return nil, err
	}
	if len(attachments) > 0 {
		turn.Options.Set("attachments", attachments)
	}
	if c.id == "" {
		c, err = createConversation(ctx, s)
		if err != nil {
			return nil, err
		}
	}

	turn.SessionID = c.id
	outcome, err := s.client.Chat(ctx, turn)
	if outcome == nil {
		outcome = &api.Outcome{SessionID: c.id}
	}
	outcome.Provider = c.provider
	return s.outcomeItems(outcome, value.NewObject("attachments", attachments), err)
}

// askPerson is the [api.Asker] for the approval policy "ask". The step keeps its worker while it
// waits for the decision, because it has to go on following the run.
func (s *step) askPerson(ctx context.Context, id, tool string, input any) (bool, string, error) {
	notice := fmt.Sprintf("the agent asks to use %s; decide with `nightherd approve %s`, or reject", tool, s.call.Execution)
	s.call.Report(node.Event{Kind: node.Warning, Text: notice})
	question := node.Question{Message: "May the agent use " + tool + "?", Details: value.JSON(input), Live: true}
	decision, err := s.call.Checkpoint.Ask(ctx, id, question)
	if err != nil && ctx.Err() == nil {
		s.call.Warn("%v; the request is denied", err)
	}
	return decision.Approved, decision.Comment, err
}

func createConversation(ctx context.Context, s *step) (conversation, error) {
	provider := cmp.Or(s.args.String("provider"), "claude")
	body := value.NewObject(
		"provider", provider,
		"projectPath", s.args.String("projectPath"),
		"initialMessage", cmp.Or(s.args.String("initialMessage"), s.args.String("message")),
	)
	created, err := s.client.JSON(ctx, api.Request{Method: http.MethodPost, Path: "/api/providers/sessions", Body: body})
	if err != nil {
		return conversation{}, err
	}
	id := api.Text(created, "sessionId")
	if id == "" {
		return conversation{}, errors.New("the server did not name the new conversation")
	}
	return conversation{id: id, provider: provider}, nil
}

// continueConversation finds the step's conversation, and fills in the parts of the turn that depend on it.
func continueConversation(ctx context.Context, s *step, turn *api.Turn) (conversation, error) {
	c, err := findConversation(ctx, s)
	if err != nil {
		return c, err
	}
	if err := checkMatches(s, c); err != nil {
		return c, err
	}
	if s.op.name == "editAndResend" {
		turn.AnchorID, err = messageToReplace(ctx, s, c)
		if err != nil {
			return c, err
		}
	}
	if turn.Options.Has("effort") {
		return c, nil
	}
	// The server remembers a conversation's effort, but applies it only if it is sent again.
	active, err := s.client.Get(ctx, c.modelPath("active-model"), nil)
	if err != nil {
		return c, err
	}
	if effort := api.Text(active, "effort"); effort != "" {
		turn.Options.Set("effort", effort)
	}
	return c, nil
}

// checkMatches refuses a provider or a folder that differs from the conversation's. The server
// would use the conversation's, and so run the wrong agent, or run it in the wrong place.
func checkMatches(s *step, c conversation) error {
	if s.args.Has("provider") && s.args.String("provider") != c.provider {
		return fmt.Errorf("parameters.provider: the conversation is with %s; leave provider out to continue it", c.provider)
	}
	path := s.args.String("projectPath")
	if path == "" || c.projectPath == "" {
		return nil
	}
	if strings.TrimRight(path, `/\`) != strings.TrimRight(c.projectPath, `/\`) {
		return fmt.Errorf("parameters.projectPath: the conversation is in %s; leave projectPath out to continue it there", c.projectPath)
	}
	return nil
}

// messageToReplace returns the anchor of the message that an edit replaces, if the server can
// replace it. An anchor is the id that a message has in the agent's transcript.
func messageToReplace(ctx context.Context, s *step, c conversation) (string, error) {
	if err := indexTranscripts(ctx, s); err != nil {
		return "", err
	}
	history, err := s.client.Get(ctx, "/api/providers/sessions/"+url.PathEscape(c.id)+"/messages", nil)
	if err != nil {
		return "", err
	}
	var anchors []string
	for _, message := range api.List(history, "messages") {
		anchor := api.Text(message, "transcriptAnchorId")
		if anchor != "" && api.Text(message, "role") == "user" {
			anchors = append(anchors, anchor)
		}
	}
	if len(anchors) == 0 {
		return "", fmt.Errorf("the history of this %s conversation has no message that CloudCLI can replace; send a new one", c.provider)
	}
	anchor := cmp.Or(s.args.String("anchorId"), anchors[len(anchors)-1])
	if !slices.Contains(anchors, anchor) {
		return "", errors.New("parameters.anchorId: no user message of the conversation has that transcriptAnchorId")
	}
	if anchor == anchors[0] && c.provider == "claude" {
		return "", errors.New("CloudCLI would answer an edit of the first message in another conversation, " +
			"and leave this one as it is; start a new one with send")
	}
	return anchor, nil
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
	return singleItem(result), nil
}

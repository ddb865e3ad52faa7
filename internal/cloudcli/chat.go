package cloudcli

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Turn is one message to a conversation. The agent's work on that message is called a run.
type Turn struct {
	SessionID, Message string
	// AnchorID, if set, names an earlier message that this one replaces.
	AnchorID string
	// Options holds the server's options for the message, such as the model.
	Options  *value.Object
	Approval ApprovalPolicy
	// Ask must be set if the approval policy is [Ask].
	Ask Asker
	Watch
}

// frame returns the frame that sends the message.
func (t Turn) frame() *value.Object {
	frame := value.NewObject("type", "chat.send", "sessionId", t.SessionID, "content", t.Message, "options", t.Options.Clone())
	if t.AnchorID != "" {
		frame.Set("type", "chat.edit-send")
		frame.Set("anchorId", t.AnchorID)
	}
	return frame
}

// Chat sends a message and follows the run to its end, reconnecting if the connection is lost.
// If ctx ends first, Chat aborts the run and waits a little longer for the server to confirm that.
//
// An error may come with an outcome, which holds what was seen of the run and has no status.
func (c *Client) Chat(ctx context.Context, turn Turn) (*Outcome, error) {
	f, err := c.newFollower(ctx, turn)
	if err != nil {
		return nil, err
	}
	defer f.close()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	f.socket.send(turn.frame())
	// The server does not acknowledge a message. It does handle frames in order, so its answer to a
	// subscription shows that the message was accepted. Edits are handled out of order, so for an
	// edit the follower subscribes later, when the server announces it.
	if turn.AnchorID == "" {
		f.subscribe()
	}
	return f.follow(ctx)
}

// Abort stops the run of a conversation, whoever started it. The status is NotRunning if the
// conversation is idle, and also if it does not exist.
func (c *Client) Abort(ctx context.Context, sessionID string) (*Outcome, error) {
	f, err := c.newFollower(ctx, Turn{SessionID: sessionID})
	if err != nil {
		return nil, err
	}
	defer f.close()
	f.abortOnly = true
	f.requestAbort(Aborted, "")
	f.subscribe() // The server reports the end of a run only to its subscribers.
	return f.follow(ctx)
}

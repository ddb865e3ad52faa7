package agent

import (
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// turn is what a CLI's events have said so far. The adapter fills it in, and the verdict is
// based on it.
type turn struct {
	servers []string // the names of the step's MCP servers

	events           int
	sessionID, model string
	activity         string
	liveTokens       int64
	lastReply        string // the id of the model reply that liveTokens counts last

	text       string
	structured any
	pieces     strings.Builder // the answer so far, if it comes in pieces
	usage      *budget.Usage
	cost       *float64

	// final is set by the event that ends a turn, and failed if it was not clean.
	final, failed bool
	kind          ErrorKind // the kind of failure, if an event names it
	message       string
	status        int       // the model API's HTTP status, if an event names it
	reset         time.Time // when a usage limit ends, if an event names it
	denied        []string  // the tools that the CLI was not allowed to use
	// answered is set by the first final event, and stays set if the CLI wakes again.
	answered bool
	// background describes the commands and subagents that are running in the background.
	background []string
	// aborted is set when the turn cannot succeed any more, and the CLI is to be stopped.
	aborted bool
	// stalled is set when the CLI was stopped because it was silent for too long.
	stalled bool
}

// giveUp fails the turn, and has the CLI stopped.
func (t *turn) giveUp(kind ErrorKind, message string) {
	t.aborted = true
	t.failed = true
	t.kind = kind
	t.message = message
}

// write adds a piece to the answer, up to [maxText].
func (t *turn) write(piece string) {
	room := maxText - t.pieces.Len()
	switch {
	case room >= len(piece):
		t.pieces.WriteString(piece)
	case room >= 0:
		t.pieces.WriteString(piece[:room] + cutMark)
	}
}

// Write takes the output of a CLI that prints prose.
func (t *turn) Write(p []byte) (int, error) {
	t.write(string(p))
	return len(p), nil
}

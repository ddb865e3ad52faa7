// Package notify tells the user that a night has ended, or that an execution needs them. It does so
// in the ways that the setting notify names: a command, a webhook, or Slack.
package notify

import (
	"context"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
)

const (
	// maxTextBytes is the size of a notice. ntfy turns a message of over 4096 bytes into an attachment.
	maxTextBytes = 4000
	// quietTime is how long a trouble that many executions share is not mentioned again.
	quietTime = 6 * time.Hour
)

// Event is the reason for a notice. The values are documented.
type Event string

// The events.
const (
	NightEnded  Event = "night_ended"
	Approval    Event = "approval"
	Blocked     Event = "blocked"
	Account     Event = "account"
	Interrupted Event = "interrupted"
	Test        Event = "test"
)

// Notice is one message to the user. Its texts must begin with words of ours, so that no command
// takes an agent's words for an option.
type Notice struct {
	Event Event
	// Execution is the id of the execution that it is about.
	Execution string
	Title     string
	Message   string
}

func (n Notice) text() string { return shorten(n.Title + "\n" + n.Message) }

// plainText returns a text at the size of a notice, and without what a terminal would obey.
func plainText(text string) string {
	replace := func(r rune) rune {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return ' '
		}
		return r
	}
	return shorten(strings.Map(replace, text))
}

func shorten(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextBytes], "") + "…"
}

// Notifier sends notices. It is safe for concurrent use.
type Notifier struct {
	settings   config.Notify
	vault      *vault.Vault
	retryDelay time.Duration

	mu sync.Mutex
	// lastSent has the time of the last notice on each shared trouble.
	lastSent map[string]time.Time
}

// New returns a notifier. The vault has Slack's credential, and the secrets to mask.
func New(settings config.Notify, v *vault.Vault) *Notifier {
	return &Notifier{settings: settings, vault: v, retryDelay: 3 * time.Second, lastSent: map[string]time.Time{}}
}

// Enabled reports whether the user has set any way to be told.
func (n *Notifier) Enabled() bool { return n.settings != config.Notify{} }

// sendOnce is [Notifier.Send] for a trouble that many executions may meet, each of them again and again.
func (n *Notifier) sendOnce(ctx context.Context, trouble string, notice Notice) error {
	n.mu.Lock()
	isNew := time.Since(n.lastSent[trouble]) > quietTime
	if isNew {
		n.lastSent[trouble] = time.Now()
	}
	n.mu.Unlock()
	if !isNew {
		return nil
	}
	return n.Send(ctx, notice)
}

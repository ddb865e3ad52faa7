package auth

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

const (
	// SafeLength is that of the shortest token that is taken to be beyond guessing. Every one
	// that [New] makes is longer.
	SafeLength = 24
	// maxGuesses is how many shorter ones may be wrong within guessTime.
	maxGuesses = 10
	guessTime  = time.Minute
)

// ErrGuessing is the error for a short token that has not been looked at.
var ErrGuessing = errors.New("too many wrong tokens have been tried; try again in a minute")

// guesses counts wrong tokens from everywhere together: behind a proxy all have one address, and
// elsewhere addresses are cheap.
type guesses struct {
	sync.Mutex
	since time.Time
	wrong int
}

// ForServer returns the keeper of a server whose own token is root.
func ForServer(s *store.Store, root string) Keeper {
	k := Keeper{Store: s, Root: root}
	if len(root) < SafeLength {
		k.guesses = &guesses{}
	}
	return k
}

// Try is [Keeper.Identify] for a token that a stranger may have sent. Only a short token of the
// operator's choosing can be guessed, so only short ones are ever turned away unseen.
func (k Keeper) Try(ctx context.Context, token string) (Caller, error) {
	g := k.guesses
	if g == nil || token == "" || len(token) >= SafeLength {
		return k.Identify(ctx, token)
	}
	g.Lock()
	defer g.Unlock()
	if time.Since(g.since) >= guessTime {
		g.since, g.wrong = time.Now(), 0
	}
	if g.wrong >= maxGuesses {
		return Caller{}, ErrGuessing
	} else if hash(token) != hash(k.Root) {
		g.wrong++
		return Caller{}, ErrUnknown
	}
	return Caller{rootName, Admin}, nil
}

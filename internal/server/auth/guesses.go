package auth

import (
	"errors"
	"sync"
	"time"
)

const (
	// SafeLength is the length from which a token is taken to be beyond guessing. Every token that
	// [NewSecret] makes is longer.
	SafeLength = 24

	// maxWrongGuesses is how many shorter tokens may be wrong within one guessWindow.
	maxWrongGuesses = 10
	guessWindow     = time.Minute
)

// ErrTooManyGuesses is the error for a short token that is refused whether it is right or not.
var ErrTooManyGuesses = errors.New("too many wrong tokens have been tried; try again in a minute")

// guessLimiter counts the wrong guesses of all callers together. To count by address would not work:
// behind a proxy all callers have the same one, and elsewhere new addresses are cheap.
type guessLimiter struct {
	mu          sync.Mutex
	windowStart time.Time
	wrong       int
}

// record counts a guess, and returns nil if it is right and within the limit.
func (g *guessLimiter) record(right bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.windowStart) >= guessWindow {
		g.windowStart = time.Now()
		g.wrong = 0
	}
	if g.wrong >= maxWrongGuesses {
		return ErrTooManyGuesses
	}
	if !right {
		g.wrong++
		return ErrUnknownToken
	}
	return nil
}

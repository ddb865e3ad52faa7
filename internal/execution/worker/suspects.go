package worker

// An execution that kills its process takes with it all that run beside it, and nothing shows which of
// them it was. So those that have lost several processes in a row wait, and are woken one at a time. The
// others are then not set aside with the one that is to blame.

import (
	"context"
	"time"
)

const (
	// suspectAfter is after how many deaths in a row an execution is a suspect.
	suspectAfter = 3
	// maxSuspectTurn is how long one suspect keeps the others waiting, since a step may take hours.
	maxSuspectTurn = 10 * time.Minute

	suspectDetail = "it has lost several processes in a row, and waits to run apart from the others that have"
)

// takeSuspectTurn reports whether a suspect may be woken now. A turn ends when its execution stops, or has
// made progress and so is no suspect any more.
func (s *sweeper) takeSuspectTurn(ctx context.Context) (bool, error) {
	isTaken, err := s.store.AnyActiveWithTakeovers(ctx, suspectAfter)
	if err != nil {
		return false, err
	}
	if isTaken && s.suspectSince.IsZero() {
		s.suspectSince = time.Now()
	}
	if isTaken && time.Since(s.suspectSince) < maxSuspectTurn {
		return false, nil
	}
	s.suspectSince = time.Time{}
	return true, nil
}

package worker

// An execution that kills its process takes with it all that run beside it, and nothing shows which of
// them it was. So those that have lost several processes in a row take turns. A death then counts only
// against the one whose turn it is, and the others are not set aside with it.

import (
	"sync"
	"time"
)

const (
	// suspectAfter is after how many deaths in a row an execution is a suspect.
	suspectAfter = 3
	// maxSuspectTurn ends a turn, since a step may take hours or wait for another suspect.
	maxSuspectTurn = 10 * time.Minute

	// awaitingTurnDetail is the detail of a suspect that has not begun. A death does not count against it.
	awaitingTurnDetail = "it has lost several processes in a row, and waits to run apart from the others that have"
)

// awaitSuspectTurn returns once a suspect may run, and at once for any other execution. The caller must
// end the turn, and may do so more than once.
func (s *Segment) awaitSuspectTurn() (endTurn func()) {
	if s.lease.Takeovers < suspectAfter {
		return func() {}
	}
	w := s.worker
	s.storeDetail(awaitingTurnDetail)
	defer s.storeDetail("")
	select {
	case w.suspectTurn <- struct{}{}:
	case <-s.ctx.Done():
		return func() {}
	}
	release := sync.OnceFunc(func() { <-w.suspectTurn })
	timer := time.AfterFunc(maxSuspectTurn, release)
	return func() {
		timer.Stop()
		release()
	}
}

// storeDetail only logs a failure, which at worst makes one death count wrongly.
func (s *Segment) storeDetail(detail string) {
	s.worker.warn("store an execution's detail", s.worker.store.SetDetail(s.ctx, s.lease, detail))
}

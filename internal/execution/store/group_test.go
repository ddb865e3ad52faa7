package store_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

func TestCommitsThatComeTogetherShareATransactionButNotAFailure(t *testing.T) {
	s := newStore(t)
	refusal := errors.New("no")
	var mu sync.Mutex
	used := map[store.Tx]bool{}
	shared := false
	for round := 0; !shared || round < 3; round++ {
		if round == 1000 {
			t.Fatal("no two commits have shared a transaction")
		}
		var commits sync.WaitGroup
		for i := range 10 {
			id := fmt.Sprint(round, "-", i)
			var want error
			if i == 5 {
				want = refusal
			}
			inTransaction := func(tx store.Tx, _ store.Row) error {
				mu.Lock()
				defer mu.Unlock()
				shared = shared || used[tx]
				used[tx] = true
				return want
			}
			commits.Go(func() {
				lease := newLease(id, "w", execution.FromWebhook)
				err := s.Commit(t.Context(), lease, store.Change{Status: execution.Success, InTransaction: inTransaction})
				_, notStored := s.Row(t.Context(), id)
				if !errors.Is(err, want) || (notStored == nil) != (want == nil) {
					t.Errorf("%s: got %v, and then %v", id, err, notStored)
				}
			})
		}
		commits.Wait()
	}
}

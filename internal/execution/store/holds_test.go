package store_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/agent/hold"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// heldStore is a store with one hold, for which some executions are waiting.
type heldStore struct {
	*store.Store
	t *testing.T
}

const heldAccount = "the account"

func newHeldStore(t *testing.T, executions ...string) heldStore {
	s := heldStore{must(store.Open(t.Context(), filepath.Join(t.TempDir(), "nightherd.db"), store.Options{})), t}
	t.Cleanup(func() { _ = s.Close() })
	s.check(s.OpenHold(t.Context(), hold.New(hold.Account{Name: heldAccount}, "old", "credit", "Add credit")))
	for i, id := range executions {
		lease := store.NewLease(execution.Execution{ID: id}, &store.Definition{Hash: "h", Content: []byte("{}")}, "")
		s.check(s.Commit(t.Context(), lease, store.Change{Status: execution.Waiting}))
		_, isNews, err := s.JoinHold(t.Context(), heldAccount, hold.Waiter{Execution: id}, "one audience")
		s.check(err)
		if isNews != (i == 0) {
			t.Errorf("for %s, isNews = %v", id, isNews)
		}
	}
	return s
}

func (s heldStore) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s heldStore) hold() hold.Hold { return must(s.Holds(s.t.Context()))[0] }

// wantWoken checks which executions are due, and lets them wait again.
func (s heldStore) wantWoken(want ...string) {
	s.t.Helper()
	var woken []string
	for _, row := range must(s.Due(s.t.Context(), "")) {
		woken = append(woken, row.ID)
	}
	if diff := cmp.Diff(want, woken); diff != "" {
		s.t.Errorf("the executions that are due (-want +got):\n%s", diff)
	}
	must(s.DB().Exec(`UPDATE executions SET wake_at = NULL`))
}

func TestEachProbeOfAHoldWakesOneExecutionInTurn(t *testing.T) {
	s := newHeldStore(t, "a", "b")
	past := time.Now().Add(-time.Hour)
	seenByBothWorkers := s.hold()
	for range 2 {
		s.check(s.ProbeHold(t.Context(), seenByBothWorkers, past))
	}
	s.wantWoken("a")
	s.check(s.ProbeHold(t.Context(), s.hold(), past.Add(time.Second)))
	s.wantWoken("b")

	s.check(s.OpenHold(t.Context(), hold.New(hold.Account{Name: heldAccount}, "new", "auth", "Sign in")))
	want := seenByBothWorkers
	want.Fingerprint, want.Kind, want.Problem, want.NextProbe = "new", "auth", "Sign in", s.hold().NextProbe
	if diff := cmp.Diff(want, s.hold()); diff != "" {
		t.Errorf("after another refusal (-want +got):\n%s", diff)
	}
}

func TestReleasingAHoldWakesItsWaitersAndTakesNoMore(t *testing.T) {
	s := newHeldStore(t, "a", "b")
	s.check(s.LeaveHold(t.Context(), heldAccount, hold.Waiter{Execution: "a"}, false))
	s.check(s.ReleaseHold(t.Context(), heldAccount))
	s.wantWoken("b")
	if joined, _, err := s.JoinHold(t.Context(), heldAccount, hold.Waiter{Execution: "a"}, ""); joined != nil || err != nil {
		t.Errorf("joining it afterwards gave %+v, %v", joined, err)
	}
}

func TestAHoldEndsWithItsLastExecution(t *testing.T) {
	s := newHeldStore(t, "a")
	must(s.DB().Exec(`UPDATE executions SET status = 'cancelled'`))
	s.check(s.ProbeHold(t.Context(), s.hold(), time.Now()))
	if left := must(s.Holds(t.Context())); len(left) != 0 {
		t.Errorf("%+v is left", left)
	}
}

package store_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
)

func newStore(t *testing.T) *store.Store {
	t.Parallel()
	s := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "nightherd.db"), store.Options{}))
	t.Cleanup(func() { s.Close() })
	return s
}

func newLease(id, workflow string, origin execution.Origin) *store.Lease {
	e := execution.Execution{ID: id, Workflow: workflow, Origin: origin}
	return store.NewLease(e, &store.Definition{Hash: "h", Content: []byte("{}")}, "")
}

func commit(t *testing.T, s *store.Store, lease *store.Lease, c store.Change) {
	t.Helper()
	if err := s.Commit(t.Context(), lease, c); err != nil {
		t.Fatal(err)
	}
}

func wantIDs(t *testing.T, what string, rows []store.Row, want ...string) {
	t.Helper()
	var got []string
	for _, row := range rows {
		got = append(got, row.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAnUpgradeTellsWhyAnExecutionIsWaiting(t *testing.T) {
	for detail, want := range map[string]node.WaitReason{
		"waiting for approval: Wait for the usage limit to reset": node.WaitForApproval,
		"waiting until 2027-01-01T00:00:00Z":                      node.WaitForTime,
		"waiting for Codex''s usage limit to reset":               node.WaitForUsageLimit,
		"waiting for a server on barn to resume it":               node.WaitForWorker,
	} {
		path := restore(t, "testdata/format-5.sql", "UPDATE executions SET detail = '"+detail+"'")
		s := must(store.Open(t.Context(), path, store.Options{}))
		if row := must(s.Rows(t.Context(), execution.Filter{}))[0]; row.WaitingFor != want || row.Origin != execution.FromCommandLine {
			t.Errorf("%s: it is from %q and waits for %q, want %q", detail, row.Origin, row.WaitingFor, want)
		}
		s.Close()
	}
}

func TestEachPartOfAFilterNarrowsTheList(t *testing.T) {
	s := newStore(t)
	commit(t, s, newLease("1", "ann~build", execution.FromWebhook), store.Change{Status: execution.Success})
	commit(t, s, newLease("2", "build", execution.FromSchedule), store.Change{Status: execution.Error})
	commit(t, s, newLease("3", "build", execution.FromWebhook), store.Change{Status: execution.Success})
	for filter, want := range map[execution.Filter][]string{
		{}:                               {"3", "2", "1"},
		{Limit: 2}:                       {"3", "2"},
		{Workflow: "build"}:              {"3", "2"},
		{Namespace: "ann~"}:              {"1"},
		{Origin: execution.FromSchedule}: {"2"},
		{Status: execution.Success}:      {"3", "1"},
		{After: "1", Before: "3"}:        {"2"},
		{Workflow: "build' OR 'a' = 'a"}: nil,
	} {
		wantIDs(t, fmt.Sprintf("%+v", filter), must(s.Rows(t.Context(), filter)), want...)
	}
}

func TestOnlyAsManyAreDispatchedAsTheirLimitHasRoomFor(t *testing.T) {
	s := newStore(t)
	for i, status := range []execution.Status{execution.Running, execution.Waiting, execution.Queued, execution.Queued} {
		lease := newLease(fmt.Sprint(i), "w", execution.FromAPI)
		lease.ConcurrencyKey = "key"
		lease.ConcurrencyLimit = 2
		commit(t, s, lease, store.Change{Status: status})
	}
	commit(t, s, newLease("free", "w", execution.FromAPI), store.Change{Status: execution.Queued})
	err := s.Write(t.Context(), func(tx store.Tx) error {
		wantIDs(t, "without a key", must(tx.Dispatchable(t.Context(), "")), "free")
		wantIDs(t, "beside one that runs", must(tx.Dispatchable(t.Context(), "key")), "2")
		err := tx.SetJob(t.Context(), "2", 7)
		wantIDs(t, "beside one that has a job too", must(tx.Dispatchable(t.Context(), "key")))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestADecisionThatComesBeforeThePauseStillWakesTheExecution(t *testing.T) {
	s := newStore(t)
	ctx := t.Context()
	lease := newLease("e", "w", execution.FromAPI)
	ask := func(tx store.Tx, _ store.Row) error {
		return tx.AddApproval(ctx, "1 ", execution.Approval{ID: "a", Execution: "e", Created: time.Now()})
	}
	commit(t, s, lease, store.Change{Status: execution.Running, InTransaction: ask})
	must(s.Decide(ctx, "e", node.Decision{Approved: true}, nil))
	if _, err := s.Decide(ctx, "a", node.Decision{}, nil); !errors.Is(err, execution.ErrDecided) {
		t.Errorf("a second decision gave %v", err)
	}

	commit(t, s, lease, store.Change{Status: execution.Waiting, WaitingFor: node.WaitForApproval, Wake: time.Now().Add(time.Hour)})
	wantIDs(t, "due", must(s.Due(ctx, "any host")), "e")
	if approval := must(s.ExactApproval(ctx, "e", "1 ")); !approval.Decision.Approved {
		t.Errorf("the first decision was lost: %+v", approval.Decision)
	}
}

func TestPruningForRoomTakesTheOldestThatHaveEnded(t *testing.T) {
	s := newStore(t)
	ctx := t.Context()
	for i, status := range []execution.Status{execution.Interrupted, execution.Success, execution.Error, execution.Success} {
		commit(t, s, newLease(fmt.Sprint(i), "w", execution.FromAPI), store.Change{Status: status})
		if err := s.SetDiskBytes(ctx, fmt.Sprint(i), 10<<20); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Prune(ctx, store.Pruning{MaxBytes: 25 << 20, Deleted: func(string) {}}); err != nil {
		t.Fatal(err)
	}
	wantIDs(t, "left", must(s.Rows(ctx, execution.Filter{})), "3", "2", "0")
	if pages := must(s.EventPages(ctx, "1", -1)); len(pages) != 0 {
		t.Errorf("the journal of the deleted execution has %d pages", len(pages))
	}
}

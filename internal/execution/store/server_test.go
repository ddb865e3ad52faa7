package store_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

func TestAStoredScheduleAdvancesOnceAndOnlyWithItsTransaction(t *testing.T) {
	ctx, nightly := t.Context(), store.Schedule{Workflow: "nightly", Node: "Nightly"}
	s := must(store.Open(ctx, restore(t, "testdata/format-4.sql"), store.Options{}))
	defer s.Close()
	if tokens, workflows := must(s.Tokens(ctx)), must(s.Workflows(ctx)); tokens[0].Role != "viewer" || !workflows[0].Active {
		t.Errorf("tokens %v, workflows %v", tokens, workflows)
	}
	const rule = "1cfc6089540ea0f8"
	tick := time.Date(2026, 12, 27, 3, 0, 0, 0, time.UTC)
	next, failure := tick.AddDate(0, 0, 1), errors.New("no execution was created")
	for i, c := range []struct {
		then, want error
		next       time.Time
	}{{failure, failure, tick}, {nil, nil, next}, {nil, store.ErrTickTaken, next}} {
		err := s.Write(ctx, func(tx store.Tx) error { return errors.Join(tx.Advance(ctx, nightly, tick, next), c.then) })
		if got := must(s.NextFire(ctx, nightly, rule, time.Now())); !errors.Is(err, c.want) || !got.Equal(c.next) {
			t.Errorf("try %d: got %v and %v, want %v and %v", i, err, got, c.want, c.next)
		}
	}
	if got := must(s.NextFire(ctx, nightly, "another rule", tick)); !got.Equal(tick) {
		t.Errorf("with another rule, the next tick is %v", got)
	}
}

func TestAStatementMayBeUsedAgainWhileItsRowsAreOpenAndAfterItHasFailed(t *testing.T) {
	ctx := t.Context()
	s := must(store.Open(ctx, restore(t, "testdata/format-4.sql"), store.Options{}))
	defer s.Close()
	const query = `SELECT abs(value) FROM json_each($1)`
	err := s.Write(ctx, func(tx store.Tx) error {
		outer := must(tx.QueryContext(ctx, query, "[1, 2, 3]"))
		defer outer.Close()
		var sum, a, b int
		for outer.Next() {
			if tx.QueryRowContext(ctx, query, "[-9223372036854775808]").Scan(&b) == nil {
				t.Error("an overflow was no error")
			}
			for i := range 100 { // more than are kept
				must(tx.ExecContext(ctx, fmt.Sprint("SELECT ", i)))
			}
			if err := errors.Join(tx.QueryRowContext(ctx, query, "[10, 20]").Scan(&b), outer.Scan(&a)); err != nil {
				return err
			}
			sum += a * b
		}
		if sum != 60 {
			t.Errorf("the sum is %d, want 60", sum)
		}
		return outer.Err()
	})
	if err != nil {
		t.Fatal(err)
	}
}

package durable_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

func TestChargesAreReplacedAndSummedWithinTheirScope(t *testing.T) {
	s, ctx := newMachine(t).open(), t.Context()
	put := func(id, day, step string, item int, input int64, usd *float64) error {
		return s.PutCharge(ctx, budget.Charge{
			ID: id, Day: day, Agent: "codex", Model: "m", Usage: budget.Usage{Input: input}, USD: usd, Estimated: usd == nil, Payer: budget.Payer{Execution: "e", Step: step, Item: item},
		})
	}
	const first, second = "2026-12-25", "2026-12-26"
	err := errors.Join(
		put("a", first, "s", 0, 999, nil), put("a", second, "s", 0, 1, new(0.25)), put("b", second, "s", 1, 1<<33, new(0.5)), put("c", second, "s", 1, 4, nil),
		put("d", second, "t", 0, 8, new(1.0)), put("gone", second, "s", 0, 16, new(2.0)), s.DeleteCharge(ctx, "gone"))
	if err != nil {
		t.Fatal(err)
	}
	total := func(input int64, usd float64, calls, unpriced int64) budget.Total {
		return budget.Total{Usage: budget.Usage{Input: input}, USD: usd, Calls: calls, Unpriced: unpriced, Estimated: unpriced}
	}
	for scope, want := range map[budget.Scope]budget.Total{
		{}:                          total(13+1<<33, 1.75, 4, 1),
		{Since: second}:             total(12+1<<33, 1.5, 3, 1),
		{Execution: "e", Step: "s"}: total(5+1<<33, 0.75, 3, 1),
		{Execution: "e", Step: "s", Item: new(0)}: total(1, 0.25, 1, 0),
		{Execution: "other"}:                      {},
	} {
		var got budget.Total
		for _, line := range must(s.Charges(ctx, scope)) {
			if got.Add(line.Total); line.Unpriced != 0 && line.Unpriced != line.Calls {
				t.Errorf("%+v mixes calls with and without a price", line)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", scope, diff)
		}
	}
}

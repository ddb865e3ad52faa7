package budget_test

import (
	"errors"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

func newKeeper(t *testing.T) *budget.Keeper {
	t.Helper()
	s, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "nightherd.db"), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return &budget.Keeper{
		Settings: budget.Settings{Zone: time.UTC, Prices: budget.Prices{}},
		Open:     func() (budget.Store, error) { return s, nil },
	}
}

func record(t *testing.T, k *budget.Keeper, c budget.Charge) {
	t.Helper()
	if err := k.Record(t.Context(), c); err != nil {
		t.Fatal(err)
	}
}

func TestEachBudgetCountsOnlyItsOwnCharges(t *testing.T) {
	k := newKeeper(t)
	first := budget.Payer{Execution: "a", Step: "1"}
	record(t, k, budget.Charge{ID: "c", Model: "gpt-5", Payer: first, Usage: budget.Usage{Input: 9000}, Estimated: true})
	record(t, k, budget.Charge{ID: "c", Model: "gpt-5", Payer: first, Usage: budget.Usage{Input: 100}})

	limit := budget.Limit{Tokens: 100}
	for want, payer := range map[string]budget.Payer{
		"the step's budget of 100 tokens is spent (100 so far)": {Execution: "a", Step: "1", StepLimit: limit},
		"the execution's budget of 100 tokens is spent":         {Execution: "a", Step: "2", StepLimit: limit, ExecutionLimit: limit},
	} {
		refusal, refused := errors.AsType[*budget.Refusal](k.Admit(t.Context(), payer))
		if !refused || !strings.Contains(refusal.Error(), want) {
			t.Errorf("got %v, want %q", refusal, want)
		}
	}
	if err := k.Admit(t.Context(), budget.Payer{Execution: "b", Step: "1", StepLimit: limit, ExecutionLimit: limit}); err != nil {
		t.Errorf("another execution was refused: %v", err)
	}
}

func TestACallWithoutAPriceKeepsItsExtras(t *testing.T) {
	k := newKeeper(t)
	payer := budget.Payer{Execution: "a", Step: "1", StepLimit: budget.Limit{USD: 1000}}
	extras := budget.Extras{Speed: budget.Fast, WebSearches: 100}
	record(t, k, budget.Charge{ID: "c", Model: "claude-opus-9", Payer: payer, Usage: budget.Usage{Input: 1_000_000}, Extras: extras})

	// The dearest Opus takes $5 for these tokens, twice that in fast mode, and $1 for the searches.
	payer.StepLimit.USD = 11
	if err := k.Admit(t.Context(), payer); err == nil || !strings.Contains(err.Error(), "$11.00 so far") {
		t.Errorf("got %v", err)
	}
	k.Prices["claude-opus-9"] = budget.Price{Input: 3}
	if spent, err := k.Spent(t.Context(), payer); err != nil || math.Abs(spent.USD-7) > 1e-9 || spent.Unpriced != 0 {
		t.Errorf("with a price it has spent %+v (%v)", spent, err)
	}
}

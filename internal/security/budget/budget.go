// Package budget counts what agents spend on models, and says when to stop.
//
// A model call is charged twice under one id: with an estimate before it is sent, and
// with the API's own figures once they are known. So a crash in between forgets nothing.
// A call is let through while something is left, since its cost is not known beforehand:
// a budget is overrun by the calls that are under way when it runs out, and by no more.
package budget

import (
	"context"
	"fmt"
	"math"
	"time"
)

// Usage counts tokens. Input leaves out those read from or written to a cache.
type Usage struct{ Input, CacheRead, CacheWrite, Output int64 }

// Total returns the sum of all four counts.
func (u Usage) Total() int64 { return u.Prompt() + u.Output }

// Prompt returns the count of all that the model read.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// Plus returns the sum of two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite, u.Output + v.Output}
}

// The range of a [Limit].
const (
	MinUSD    = 0.0001
	MaxUSD    = 1e9
	MaxTokens = 1e15
)

// Limit is a budget. Zero means no bound.
type Limit struct {
	USD    float64
	Tokens int64
}

// Scope picks charges. A field that is empty picks any.
type Scope struct {
	Execution, Step string
	Item            *int
	// Since is the first day, as YYYY-MM-DD.
	Since string
}

// Charge is one model call, or one whole turn of an agent that goes to its model itself.
type Charge struct {
	ID, Agent, Model string
	Usage
	// HourCacheWrite is the part of CacheWrite that is kept for an hour, at a higher price.
	HourCacheWrite int64
	// Estimated is set if the API did not say, or not to the end.
	Estimated bool
	// USD is nil if the price is unknown.
	USD *float64

	Payer Payer
	Day   string
}

// Total is the sum of some charges.
type Total struct {
	Usage
	// USD leaves out the calls that are Unpriced.
	USD                        float64
	Calls, Estimated, Unpriced int64
}

// Add adds other to t.
func (t *Total) Add(other Total) {
	t.Usage, t.USD = t.Plus(other.Usage), math.Round((t.USD+other.USD)*1e9)/1e9
	t.Calls, t.Estimated, t.Unpriced = t.Calls+other.Calls, t.Estimated+other.Estimated, t.Unpriced+other.Unpriced
}

// Line is the total of charges that are alike. All of them have a price, or none has.
type Line struct {
	Day, Workflow, Agent, Model string
	Total
}

// Store keeps charges.
type Store interface {
	// PutCharge replaces any charge with the same id.
	PutCharge(ctx context.Context, c Charge) error
	DeleteCharge(ctx context.Context, id string) error
	Charges(ctx context.Context, scope Scope) ([]Line, error)
}

// Settings is what the operator has settled.
type Settings struct {
	Daily Limit
	// Zone is where a day begins and ends.
	Zone   *time.Location
	Prices Prices
}

// Day returns the day that a time belongs to.
func (s Settings) Day(t time.Time) string { return t.In(s.Zone).Format(time.DateOnly) }

// Keeper keeps the books. It is safe for concurrent use.
type Keeper struct {
	Settings
	// Open is called for each use, so that a process with nothing to count needs no store.
	Open func() (Store, error)
}

// Lines returns the charges in a scope. Those that had no price when they were made get
// today's, if there is one.
func (k *Keeper) Lines(ctx context.Context, scope Scope) ([]Line, error) {
	store, err := k.Open()
	if err != nil {
		return nil, err
	}
	lines, err := store.Charges(ctx, scope)
	for i, l := range lines {
		if l.Unpriced == 0 || l.Usage.Total() == 0 {
			continue
		}
		if price, ok := k.Prices.Find(l.Model); ok {
			lines[i].USD, lines[i].Unpriced = price.of(l.Usage), 0
		}
	}
	return lines, err
}

// Payer says whose work a charge is, and which budgets hold for it besides the day's.
type Payer struct {
	Execution, Step           string
	Item                      int
	ExecutionLimit, StepLimit Limit
}

// Refusal says why a budget lets no more calls through.
type Refusal struct{ text string }

func (r *Refusal) Error() string { return r.text }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// bound is one budget that holds for a payer.
type bound struct {
	name string
	Limit
	scope Scope
}

func (k *Keeper) bounds(p Payer) []bound {
	return []bound{
		{"the step's budget", p.StepLimit, Scope{Execution: p.Execution, Step: p.Step}},
		{"the execution's budget", p.ExecutionLimit, Scope{Execution: p.Execution}},
		{"the daily budget", k.Daily, Scope{Since: k.Day(time.Now())}},
	}
}

// Bounded reports whether a budget in dollars, and one in tokens, holds for a payer.
func (k *Keeper) Bounded(p Payer) (usd, tokens bool) {
	for _, b := range k.bounds(p) {
		usd, tokens = usd || b.USD > 0, tokens || b.Tokens > 0
	}
	return usd, tokens
}

// Admit returns a [*Refusal] unless each budget has something left. A budget in dollars
// also needs a price, or a [Prices.Ceiling], for the given models and all that it has paid for.
func (k *Keeper) Admit(ctx context.Context, p Payer, models ...string) error {
	for _, b := range k.bounds(p) {
		if b.Limit == (Limit{}) {
			continue
		}
		lines, err := k.Lines(ctx, b.scope)
		if err != nil {
			return err
		}
		var spent Total
		needed := models[:len(models):len(models)]
		for _, l := range lines {
			if spent.Add(l.Total); l.Unpriced > 0 && l.Usage.Total() > 0 {
				price, _ := k.Prices.Ceiling(l.Model)
				spent.Add(Total{USD: price.of(l.Usage)})
				needed = append(needed, l.Model)
			}
		}
		switch {
		case b.Tokens > 0 && spent.Total() >= b.Tokens:
			return refuse("%s of %d tokens is spent (%d so far)", b.name, b.Tokens, spent.Total())
		case b.USD > 0 && spent.USD >= b.USD:
			return refuse("%s of %s is spent (%s so far)", b.name, Dollars(b.USD), Dollars(spent.USD))
		}
		for _, model := range needed {
			if _, ok := k.Prices.Ceiling(model); !ok && b.USD > 0 {
				return refuse("%s is in dollars, and the model %q has no price; give it one under budget.prices in config.yaml", b.name, model)
			}
		}
	}
	return nil
}

// Record stores a charge. One that has no price of its own gets the table's.
func (k *Keeper) Record(ctx context.Context, c Charge) error {
	if price, ok := k.Prices.Find(c.Model); ok && c.USD == nil && (c.Total() > 0 || !c.Estimated) {
		c.USD = new(price.ofCall(c))
	}
	c.Day = k.Day(time.Now())
	store, err := k.Open()
	if err != nil {
		return err
	}
	return store.PutCharge(ctx, c)
}

// Void takes a charge back.
func (k *Keeper) Void(ctx context.Context, id string) error {
	store, err := k.Open()
	if err != nil {
		return err
	}
	return store.DeleteCharge(ctx, id)
}

// Spent returns what a payer's item has spent, in all its tries.
func (k *Keeper) Spent(ctx context.Context, p Payer) (spent Total, err error) {
	lines, err := k.Lines(ctx, Scope{Execution: p.Execution, Step: p.Step, Item: &p.Item})
	for _, l := range lines {
		spent.Add(l.Total)
	}
	return spent, err
}

// Dollars writes an amount for people: in cents, unless that would round it to nothing.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", max(usd, 0.0001))
	}
	return fmt.Sprintf("$%.2f", usd)
}

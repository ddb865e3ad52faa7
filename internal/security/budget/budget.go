// Package budget counts what agents spend on models, and says when they must stop.
//
// A model call is charged twice under one id: with an estimate before it is sent, and with the
// API's own figures once they are known. So a crash in between forgets nothing.
//
// The cost of a call is not known beforehand, so a call is let through while anything is left.
// A budget is therefore overrun by the calls that are under way when it runs out, and by no more.
package budget

import (
	"context"
	"fmt"
	"time"
)

// The range of a [Limit].
const (
	MinUSD    = 0.0001
	MaxUSD    = 1e9
	MaxTokens = 1e15
)

// The names of the budgets that an execution keeps for good. Their refusals begin with them.
const (
	StepBudget      = "the step's budget"
	ExecutionBudget = "the execution's budget"
	NightBudget     = "the night's budget"
	TaskBudget      = "the task's budget"
)

// Limit is a budget. A field that is zero sets no bound.
type Limit struct {
	USD    float64
	Tokens int64
}

// Settings is the operator's configuration of budgets.
type Settings struct {
	Daily Limit
	// Zone is the time zone in which a day begins and ends.
	Zone   *time.Location
	Prices Prices
}

// Day returns the day that a time belongs to, as YYYY-MM-DD.
func (s Settings) Day(t time.Time) string { return t.In(s.Zone).Format(time.DateOnly) }

// Payer says whose work a charge is, and which budgets apply to it besides the daily one.
type Payer struct {
	Execution, Step           string
	Item                      int
	ExecutionLimit, StepLimit Limit
	// Night is the id of the night of which the execution does a task, or "".
	Night                 string
	NightLimit, TaskLimit Limit
}

// Keeper records charges and enforces budgets. It is safe for concurrent use.
type Keeper struct {
	Settings
	// Open is called for each use, so that a process with nothing to count needs no store.
	Open func() (Store, error)
}

// Refusal is the error that says why a budget lets no more calls through.
type Refusal struct{ text string }

func (r *Refusal) Error() string { return r.text }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// scopedLimit is one budget, and the charges that count against it.
type scopedLimit struct {
	Limit
	name  string
	scope Scope
}

func (k *Keeper) limitsOf(p Payer) []scopedLimit {
	return []scopedLimit{
		{p.StepLimit, StepBudget, Scope{Execution: p.Execution, Step: p.Step}},
		{p.ExecutionLimit, ExecutionBudget, Scope{Execution: p.Execution}},
		{p.NightLimit, NightBudget, Scope{Night: p.Night}},
		{p.TaskLimit, TaskBudget, Scope{Execution: p.Execution, Night: p.Night}},
		{k.Daily, "the daily budget", Scope{Since: k.Day(time.Now())}},
	}
}

// Bounded reports whether any budget in dollars applies to a payer, and whether any in tokens does.
func (k *Keeper) Bounded(p Payer) (usd, tokens bool) {
	for _, limit := range k.limitsOf(p) {
		usd = usd || limit.USD > 0
		tokens = tokens || limit.Tokens > 0
	}
	return usd, tokens
}

// Admit returns a [*Refusal] unless each of the payer's budgets has something left. A budget in dollars
// also needs a price, or a [Prices.Ceiling], for the given models and for all those that it has paid for.
func (k *Keeper) Admit(ctx context.Context, p Payer, models ...string) error {
	for _, limit := range k.limitsOf(p) {
		if limit.Limit == (Limit{}) {
			continue
		}
		if err := k.check(ctx, limit, models); err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) check(ctx context.Context, limit scopedLimit, models []string) error {
	lines, err := k.Lines(ctx, limit.scope)
	if err != nil {
		return err
	}
	spent := k.count(lines)
	needPrice := append([]string{}, models...)
	for _, line := range lines {
		if line.lacksPrice() {
			needPrice = append(needPrice, line.Model)
		}
	}

	if limit.Tokens > 0 && spent.Total() >= limit.Tokens {
		return refuse("%s of %d tokens is spent (%d so far)", limit.name, limit.Tokens, spent.Total())
	}
	if limit.USD == 0 {
		return nil
	}
	if spent.USD >= limit.USD {
		return refuse("%s of %s is spent (%s so far)", limit.name, Dollars(limit.USD), Dollars(spent.USD))
	}
	for _, model := range needPrice {
		if _, found := k.Prices.Ceiling(model); !found {
			const message = "%s is in dollars, and the model %q has no price; give it one under budget.prices in config.yaml"
			return refuse(message, limit.name, model)
		}
	}
	return nil
}

// Record stores a charge. One that has no price of its own gets the table's.
func (k *Keeper) Record(ctx context.Context, c Charge) error {
	// An estimate of no tokens stands for a turn of which nothing is known. It must not count as free.
	unknownUsage := c.Estimated && c.Total() == 0
	if price, found := k.Prices.Find(c.Model); found && c.USD == nil && !unknownUsage {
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

// Lines returns the charges in a scope. Those that had no price when they were made get today's, if there is one.
func (k *Keeper) Lines(ctx context.Context, scope Scope) ([]Line, error) {
	store, err := k.Open()
	if err != nil {
		return nil, err
	}
	lines, err := store.Charges(ctx, scope)
	if err != nil {
		return nil, err
	}
	for i, line := range lines {
		if !line.lacksPrice() {
			continue
		}
		if price, found := k.Prices.Find(line.Model); found {
			lines[i].USD = price.ofLine(line)
			lines[i].Unpriced = 0
		}
	}
	return lines, nil
}

// Spent returns what a payer's item has spent, in all its tries.
func (k *Keeper) Spent(ctx context.Context, p Payer) (Total, error) {
	lines, err := k.Lines(ctx, Scope{Execution: p.Execution, Step: p.Step, Item: &p.Item})
	var spent Total
	for _, line := range lines {
		spent.Add(line.Total)
	}
	return spent, err
}

package budget

import (
	"context"
	"math"
)

// Usage counts tokens. The four counts do not overlap: Input leaves out those read from or written to a cache.
type Usage struct{ Input, CacheRead, CacheWrite, Output int64 }

// Total returns the sum of all four counts.
func (u Usage) Total() int64 { return u.Prompt() + u.Output }

// Prompt returns the count of all that the model read.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// Plus returns the sum of two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		CacheRead:  u.CacheRead + v.CacheRead,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		Output:     u.Output + v.Output,
	}
}

// Charge is one model call, or one whole turn of an agent that does not use the gateway.
type Charge struct {
	ID, Agent, Model string
	Usage
	Extras
	// HourCacheWrite is the part of CacheWrite that is kept for an hour, at a higher price.
	HourCacheWrite int64
	// Advisor marks the tokens of a second model, which the API consulted during a call.
	Advisor bool
	// Estimated is set if the API did not give the call's final figures.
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

// Add adds other to t. It rounds the dollars to nine places, so that a sum prints without floating-point noise.
func (t *Total) Add(other Total) {
	t.Usage = t.Plus(other.Usage)
	t.USD = math.Round((t.USD+other.USD)*1e9) / 1e9
	t.Calls += other.Calls
	t.Estimated += other.Estimated
	t.Unpriced += other.Unpriced
}

// Line is the total of the charges with one day, workflow, agent and model. Either all of them have a price, or none has.
type Line struct {
	Day, Workflow, Agent, Model string
	Total

	// Weighted and Fees let a line be priced later with its extras. Weighted has each charge's tokens
	// multiplied by its [Charge.Premium], and Fees is the sum of each [Charge.Fees].
	Weighted Usage
	Fees     float64
}

// lacksPrice reports whether a line has tokens that could be priced, but are not.
func (l Line) lacksPrice() bool { return l.Unpriced > 0 && l.Usage.Total() > 0 }

// Scope selects charges. A field that is empty matches every charge.
type Scope struct {
	// Execution, given alone, also selects the charges of its tasks, if it is a night.
	Execution, Step string
	Item            *int
	Night           string
	// Since is the first day, as YYYY-MM-DD.
	Since string
}

// Store keeps charges.
type Store interface {
	// PutCharge replaces any charge with the same id.
	PutCharge(ctx context.Context, c Charge) error
	DeleteCharge(ctx context.Context, id string) error
	Charges(ctx context.Context, scope Scope) ([]Line, error)
}

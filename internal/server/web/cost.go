package web

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// cost is an amount that says how far it can be trusted.
type cost struct {
	budget.Total
	// Running means that more may be spent.
	Running bool
}

// Known reports whether anything has been spent.
func (c cost) Known() bool { return c.Calls > 0 || c.USD > 0 }

// String returns words such as "$1.20", "about $1.20 so far" or "$1.20 or more".
func (c cost) String() string {
	text := formatDollars(c.USD)
	// A call that is under way, or was cut off, is charged by an estimate.
	if c.Estimated > 0 {
		text = "about " + text
	}
	if c.Unpriced > 0 {
		text += " or more"
	}
	if c.Running {
		text += " so far"
	}
	return text
}

func (s *Site) totalSpent(ctx context.Context, scope budget.Scope) (budget.Total, error) {
	var total budget.Total
	lines, err := s.Budget.Lines(ctx, scope)
	for _, line := range lines {
		total.Add(line.Total)
	}
	return total, err
}

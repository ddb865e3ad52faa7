package workflow

import (
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// parseBudget reads settings.budget. It refuses 0, which could mean nothing or no limit.
func parseBudget(settings *fields) budget.Limit {
	f := &fields{object: settings.nested("budget"), prefix: settings.prefix + "budget.", problems: settings.problems}
	amount := func(key string, least, most float64) float64 {
		n := read(f, key, value.AsNumber, "")
		if n != "" && (n.Float() < least || n.Float() > most) {
			f.errorf(key, "expected a number from %s to %s, got %s", value.Float(least), value.Float(most), n)
		}
		return n.Float()
	}
	limit := budget.Limit{USD: amount("usd", budget.MinUSD, budget.MaxUSD), Tokens: int64(amount("tokens", 1, budget.MaxTokens))}
	f.refuseUnknown()
	return limit
}

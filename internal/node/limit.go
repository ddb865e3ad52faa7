package node

import "github.com/nightherd-dev/nightherd/internal/security/budget"

// LimitParam describes a budget. who is what it limits, as in "this step".
func LimitParam(name, who string) Param {
	dollarsDoc := "The [budget](limits.md#budgets) of " + who + ", in dollars."
	return Param{Name: name, Kind: Object, Fields: []Param{
		{Name: "usd", Kind: Number, Min: budget.MinUSD, Max: budget.MaxUSD, Doc: dollarsDoc},
		{Name: "tokens", Kind: Integer, Min: 1, Max: budget.MaxTokens, Doc: "The same in tokens, cached ones included."},
	}}
}

// Limit returns a [LimitParam].
func (a Args) Limit(name string) budget.Limit {
	return budget.Limit{USD: a.Nested(name).Float("usd"), Tokens: int64(a.Nested(name).Float("tokens"))}
}

package home

import (
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

func budgetParams() node.Param {
	price := func(name string, required bool, doc string) node.Param {
		return node.Param{Name: name, Kind: node.Number, Required: required, Max: budget.MaxUSD, Doc: doc}
	}
	return node.Param{Name: "budget", Kind: node.Object, Fields: []node.Param{
		node.LimitParam("daily", "all executions together on one day"),
		{Name: "timezone", Kind: node.String, Doc: "Where that day begins. The default is this machine's zone.", Check: func(v any) error {
			if _, err := time.LoadLocation(v.(string)); err != nil {
				return fmt.Errorf("unknown time zone %q; name one such as Europe/Berlin", v)
			}
			return nil
		}},
		{Name: "prices", Kind: node.Map, Doc: "[Prices](limits.md#prices) by model, in place of the built-in ones.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
			price("input", true, "Dollars for a million tokens of input."),
			price("output", true, "The same for output."),
			price("cacheRead", false, "The same for input that is read from a cache. The default is `input`."),
			price("cacheWrite", false, "The same for input that is written to one. The default is `input`."),
		}}},
	}}
}

func readBudget(args node.Args) budget.Settings {
	s := budget.Settings{Daily: args.Limit("daily"), Zone: time.Local, Prices: budget.Prices{}}
	if zone, err := time.LoadLocation(args.String("timezone")); err == nil && args.Has("timezone") {
		s.Zone = zone
	}
	for model := range args.Nested("prices").All() {
		given := args.Nested("prices").Nested(model)
		orInput := func(name string) float64 {
			if given.Has(name) {
				return given.Float(name)
			}
			return given.Float("input")
		}
		s.Prices[model] = budget.Price{Input: given.Float("input"), Output: given.Float("output"), CacheRead: orInput("cacheRead"), CacheWrite: orInput("cacheWrite")}
	}
	return s
}

package config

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
	modelPrices := section("",
		price("input", true, "Dollars for a million tokens of input."),
		price("output", true, "The same for output."),
		price("cacheRead", false, "The same for input that is read from a cache. The default is `input`."),
		price("cacheWrite", false, "The same for input that is written to one. The default is `input`."),
	)
	return section("budget",
		node.LimitParam("daily", "all executions together on one day"),
		node.Param{
			Name: "timezone", Kind: node.String, Check: checkTimeZone,
			Doc: "Where that day begins. The default is this machine's zone.",
		},
		node.Param{
			Name: "prices", Kind: node.Map, Of: &modelPrices,
			Doc: "[Prices](limits.md#prices) by model, in place of the built-in ones.",
		},
	)
}

func checkTimeZone(v any) error {
	if _, err := time.LoadLocation(v.(string)); err != nil {
		return fmt.Errorf("unknown time zone %q; name one such as Europe/Berlin", v)
	}
	return nil
}

func readBudget(args node.Args) budget.Settings {
	s := budget.Settings{Daily: args.Limit("daily"), Zone: time.Local, Prices: budget.Prices{}}
	if zone, err := time.LoadLocation(args.String("timezone")); err == nil && args.Has("timezone") {
		s.Zone = zone
	}
	prices := args.Nested("prices")
	for model := range prices.All() {
		s.Prices[model] = readPrice(prices.Nested(model))
	}
	return s
}

func readPrice(args node.Args) budget.Price {
	input := args.Float("input")
	orInput := func(name string) float64 {
		if args.Has(name) {
			return args.Float(name)
		}
		return input
	}
	return budget.Price{Input: input, Output: args.Float("output"), CacheRead: orInput("cacheRead"), CacheWrite: orInput("cacheWrite")}
}

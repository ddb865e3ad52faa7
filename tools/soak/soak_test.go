package main

import (
	"slices"
	"strings"
	"testing"
)

func TestTheAuditFindsEachKindOfRepeat(t *testing.T) {
	type order struct {
		steps              []storedStep
		effects            map[string][]effect
		resumes, handOvers int
	}
	payAgain := func(o *order) {
		o.effects["Pay"] = append(o.effects["Pay"], effect{9, 0})
		o.steps[0].attempt = 2
	}
	for name, c := range map[string]struct {
		change func(*order)
		want   string
	}{
		"nothing is wrong":             {func(*order) {}, ""},
		"a person has resumed it":      {func(o *order) { payAgain(o); o.resumes = 1 }, ""},
		"it has paid again unasked":    {payAgain, "the payment was made 2 times"},
		"it has started again unasked": {func(o *order) { o.steps[0].attempt = 2 }, "the payment was started 2 times"},
		"it was handed over unpaid":    {func(o *order) { o.steps[0].attempt = 2; o.handOvers = 1 }, ""},
		"it was handed over paid":      {func(o *order) { payAgain(o); o.handOvers = 1 }, "the payment was made 2 times"},
		"a step has finished twice":    {func(o *order) { o.steps = append(o.steps, o.steps[1]) }, "Reserve has finished twice"},
		"an effect is missing":         {func(o *order) { delete(o.effects, "Ship") }, "the stored result of Ship"},
		"an effect has had no attempt": {func(o *order) { o.effects["Ship"] = []effect{{3, 2}, {4, 2}} }, "2 effects in 1 attempts"},
		"a result has been replaced": {func(o *order) {
			o.effects["Ship"] = []effect{{4, 9}, {3, 2}}
			o.steps[2].attempt = 2
		}, "Ship came after other receipts"},
	} {
		o := order{
			steps:   []storedStep{{"Pay", 1, 1}, {"Reserve", 1, 2}, {"Ship", 1, 3}},
			effects: map[string][]effect{"Pay": {{1, 0}}, "Reserve": {{2, 1}}, "Ship": {{3, 2}}},
		}
		c.change(&o)
		err := checkEffects(o.steps, o.effects, o.resumes, o.handOvers)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestOnlyGrowthAfterTheSecondQuarterIsALeak(t *testing.T) {
	for figures, want := range map[[quarters]float64]bool{{10, 40, 41, 42}: true, {40, 40, 48, 56}: false, {40, 40, 40, 0}: false} {
		g := &gauges{}
		for quarter, figure := range figures {
			g.note(quarter, "memory", slices.Min[[]float64], figure)
			g.note(quarter, "memory", slices.Min[[]float64], 500)
		}
		if got := g.trends[0].isFlat(); got != want {
			t.Errorf("%v: flat is %t", figures, got)
		}
	}
}

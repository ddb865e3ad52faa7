package change

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// BestOf describes the node that chooses among verified candidates.
func BestOf() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.bestOf",
		Summary: "Ranks the items of a verify node on their evidence, and gives the best.",
		Doc: "First comes a check that has passed, then tests that were not edited, then the fewest changed lines, then the lowest cost. " +
			"The best of candidates that have all failed is given too, so test `passed`.",
		Versions: []float64{1},
		Fields: []node.Field{
			{Name: "candidates", Type: "list", Doc: "All of them, best first: `workspace`, `agent`, `passed`, `verdict`, `reason`, `attempts`, `test_edits`, `lines`, `total_cost_usd`, `total_tokens`, `patch_file` and `transcript_file`."},
			{Name: "summary", Type: "string", Doc: "The best one's, followed by the ranking."},
		},
		Flow:        node.Moves,
		Permissions: func(node.Args) node.Permissions { return node.Permissions{Keeps: true} },
		Run:         best,
	}
}

func lines(item node.Args) int {
	return item.Nested("change").Int("additions") + item.Nested("change").Int("deletions")
}

// evidence returns the figures that rank a candidate, the weightiest first. Less is better.
func evidence(item node.Args) []float64 {
	known := func(name string) float64 {
		if !item.Has(name) {
			return math.Inf(1)
		}
		return item.Float(name)
	}
	verdict := slices.Index([]string{passed, failed, testsEdited, protected, unchanged}, item.String("verdict"))
	if verdict < 0 {
		return []float64{math.Inf(1)}
	}
	return []float64{float64(verdict), min(1, float64(len(item.List("test_edits")))), float64(lines(item)), known("total_cost_usd"), known("total_tokens")}
}

func best(_ context.Context, call *node.Call) (node.Outputs, error) {
	item := func(i int) node.Args { return node.Args{Object: call.Input[i].JSON} }
	order := node.Indexes(0, len(call.Input))
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(evidence(item(a)), evidence(item(b))) })
	if !item(order[0]).Has("verdict") {
		return nil, fmt.Errorf("no item has a verdict; %s", cmp.Or(item(order[0]).String("error"), "connect the output done of a verify node"))
	}
	var candidates []any
	ranking, totals := "", node.Args{}
	for place, i := range order {
		c, candidate := item(i), value.NewObject("lines", value.Int(lines(item(i))))
		for _, name := range []string{"workspace", "agent", "passed", "verdict", "reason", "attempts", "test_edits", "total_cost_usd", "total_tokens", "patch_file", "transcript_file"} {
			candidate.Set(name, value.OrNull(c.Get(name)))
		}
		candidates = append(candidates, candidate)
		ranking += fmt.Sprintf("\n%d. %s: %s, %d changed lines, cost %s\n   %s", place+1, c.String("agent"), cmp.Or(c.String("verdict"), c.String("error")), lines(c), cost(c), c.String("patch_file"))
		totals.Object = value.NewObject("total_cost_usd", total(totals, "total_cost_usd", c.Get("total_cost_usd")), "total_tokens", total(totals, "total_tokens", c.Get("total_tokens")))
	}
	winner := extended(item(order[0]).Object, value.NewObject("candidates", candidates))
	if len(order) > 1 {
		winner.Set("summary", fmt.Sprintf("%s\n\nBest of %d, which together cost %s:%s", item(order[0]).String("summary"), len(order), cost(totals), ranking))
	}
	return node.Outputs{{{JSON: winner, From: order}}}, nil
}

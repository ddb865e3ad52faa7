package change

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Findings describes the node that makes one report of what several reviewers have found.
func Findings() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.findings",
		Summary: "Makes one report of the findings of several reviewers.",
		Doc: "It takes the items of agents whose `structured.findings` each have a `file`, `line`, `severity`, `title` and `detail`. " +
			"What different reviewers say of the same line, or of lines next to each other, becomes one finding.",
		Versions: []float64{1},
		Params:   []node.Param{{Name: "comparison", Kind: node.Any, Required: true, Doc: "That field of the workspace node's item."}},
		Fields: []node.Field{
			{Name: "findings", Type: "list", Doc: "The findings, the most severe first. Each also has the `reviewers` who made it."},
			{Name: "report", Type: "string", Doc: "The same for a person."},
			{Name: "base", Type: "string", Doc: "The commit at which the change begins."},
			{Name: "reviewers", Type: "number", Doc: "How many have answered."},
			{Name: "total_cost_usd", Type: "number or null", Doc: "What they have cost. Null if that is unknown for one."},
		},
		Flow: node.Mixes,
		Run:  reportFindings,
	}
}

// finding is what one or more reviewers say of a line.
type finding struct {
	node.Args
	reviewers []int
}

// rank is 0 for the highest severity.
func (f finding) rank() int {
	return slices.Index([]string{"high", "medium", "low"}, f.String("severity"))
}

func reportFindings(ctx context.Context, call *node.Call) (node.Outputs, error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, err
	}
	var all []finding
	reviewers, cost := 0, proof.NoCost()
	for _, item := range call.Input {
		answer := node.Args{Object: item.JSON}.Nested("structured")
		if answer.Object == nil {
			continue
		}
		for _, found := range answer.Objects("findings") {
			all = append(all, finding{Args: node.Args{Object: found.Clone()}, reviewers: []int{reviewers}})
		}
		reviewers++
		cost = cost.Plus(readTurn(item.JSON).cost)
	}
	findings := mergeFindings(all)
	comparison := args.Nested("comparison")
	report := value.NewObject(
		"findings", value.List(findings, finding.fields),
		"report", describeFindings(findings, reviewers, comparison, cost),
		"base", comparison.Get("commit"),
		"reviewers", value.Int(reviewers),
		"total_cost_usd", figureField(cost.USD),
	)
	return node.Outputs{{{JSON: report, From: node.Indexes(0, len(call.Input))}}}, nil
}

// mergeFindings makes one of what different reviewers say of the same place. It has the highest severity.
func mergeFindings(all []finding) (merged []finding) {
	slices.SortStableFunc(all, func(a, b finding) int {
		return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.String("file"), b.String("file")), cmp.Compare(a.Float("line"), b.Float("line")))
	})
	for _, found := range all {
		i := slices.IndexFunc(merged, func(other finding) bool {
			isNear := other.String("file") == found.String("file") && math.Abs(other.Float("line")-found.Float("line")) <= 1
			return isNear && !slices.Contains(other.reviewers, found.reviewers[0])
		})
		if i < 0 {
			merged = append(merged, found)
			continue
		}
		same := &merged[i]
		same.reviewers = append(same.reviewers, found.reviewers[0])
		if detail := found.String("detail"); !strings.Contains(same.String("detail"), detail) {
			same.Set("detail", same.String("detail")+"\n"+found.String("title")+": "+detail)
		}
	}
	return merged
}

func (f finding) fields() any {
	return withFields(f.Object, value.NewObject("reviewers", value.List(f.reviewers, func(i int) any { return value.Int(i) })))
}

func describeFindings(findings []finding, reviewers int, comparison node.Args, cost proof.Cost) string {
	if reviewers == 0 {
		return fmt.Sprintf("Nothing has changed since %.12s.", comparison.String("commit"))
	}
	var report strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&report, "%s:%s: %s: %s (%d of %d)\n    %s\n\n", f.String("file"), f.String("line"), f.String("severity"),
			f.String("title"), len(f.reviewers), reviewers, strings.ReplaceAll(f.String("detail"), "\n", "\n    "))
	}
	dollars := "unknown"
	if cost.USD != nil {
		dollars = fmt.Sprintf("$%.2f", *cost.USD)
	}
	files := len(comparison.List("files"))
	fmt.Fprintf(&report, "Findings: %d. Files: %d. Reviewers: %d. Cost: %s.", len(findings), files, reviewers, dollars)
	return report.String()
}

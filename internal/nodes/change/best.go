package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// BestOf describes the node that chooses among verified candidates.
func BestOf() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.bestOf",
		Summary: "Ranks the items of a verify node on their evidence, and gives the best.",
		Doc: "First comes a check that has passed, then the strongest proof, then an agent that has finished its turn, " +
			"then tests that were not edited, then the fewest changed lines, then the lowest cost. " +
			"The best of candidates that have all failed is given too, so test `passed`.",
		Versions: []float64{1},
		Fields: []node.Field{
			{Name: "candidates", Type: "list", Doc: "All of them, best first: `workspace`, `agent`, `passed`, `verdict`, `reason`, " +
				"`proof`, `attempts`, `test_edits`, `lines`, `total_cost_usd`, `total_tokens`, `patch_file` and `transcript_file`."},
			{Name: "summary", Type: "string", Doc: "The best one's, followed by the ranking."},
		},
		Flow:        node.Moves,
		Permissions: func(node.Args) node.Permissions { return node.Permissions{Keeps: true} },
		Run:         chooseBest,
	}
}

// candidateFields are those of an item that the list of candidates repeats.
const candidateFields = `workspace agent passed verdict reason proof attempts test_edits
	total_cost_usd total_tokens patch_file transcript_file`

// candidate is an item of a verify node, and its place in the input.
type candidate struct {
	proof.Candidate
	item  node.Args
	index int
}

func readCandidate(input *value.Object, index int) candidate {
	item := node.Args{Object: input}
	return candidate{item: item, index: index, Candidate: proof.Candidate{
		Verdict:     proof.Verdict(item.String("verdict")),
		Level:       proof.Level(item.String("proof")),
		Interrupted: readTurn(input).interruption != nil,
		EditsTests:  len(item.List("test_edits")) > 0,
		Lines:       item.Nested("change").Int("additions") + item.Nested("change").Int("deletions"),
		Cost:        readTotalCost(item),
	}}
}

func (c candidate) fields() *value.Object {
	fields := value.NewObject("lines", value.Int(c.Lines))
	for name := range strings.FieldsSeq(candidateFields) {
		fields.Set(name, value.OrNull(c.item.Get(name)))
	}
	return fields
}

func chooseBest(_ context.Context, call *node.Call) (node.Outputs, error) {
	candidates := make([]candidate, len(call.Input))
	for i, item := range call.Input {
		candidates[i] = readCandidate(item.JSON, i)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return proof.Compare(a.Candidate, b.Candidate) })
	best := candidates[0]
	if best.Verdict == "" {
		return nil, fmt.Errorf("no item has a verdict; %s", cmp.Or(best.item.String("error"), "connect the output done of a verify node"))
	}

	var listed []any
	var from []int
	for _, c := range candidates {
		listed = append(listed, c.fields())
		from = append(from, c.index)
	}
	winner := withFields(best.item.Object, value.NewObject("candidates", listed))
	if len(candidates) > 1 {
		winner.Set("summary", best.item.String("summary")+"\n\n"+describeRanking(candidates))
	}
	return node.Outputs{{{JSON: winner, From: from}}}, nil
}

func describeRanking(candidates []candidate) string {
	total := proof.NoCost()
	var ranking strings.Builder
	for i, c := range candidates {
		total = total.Plus(c.Cost)
		outcome := cmp.Or(string(c.Verdict), c.item.String("error"))
		fmt.Fprintf(&ranking, "\n%d. %s: %s, %d changed lines, cost %s", i+1, c.item.String("agent"), outcome, c.Lines, c.Cost)
		fmt.Fprintf(&ranking, "\n   %s", c.item.String("patch_file"))
	}
	return fmt.Sprintf("Best of %d, which together cost %s:%s", len(candidates), total, ranking.String())
}

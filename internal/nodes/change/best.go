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
			"The best of candidates that have all failed is given too, so test `passed`. " +
			"If a workflow sends the best one back for another attempt, those that it has beaten stay in the list, after it.",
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
	if c.Verdict == "" {
		fields.Set("reason", orNull(c.item.String("error")))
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
	listed = append(listed, beatenEarlier(call.State, candidates)...)
	call.State.Set("candidates", listed)
	winner := withFields(best.item.Object, value.NewObject("candidates", listed))
	if len(listed) > 1 {
		winner.Set("summary", best.item.String("summary")+"\n\n"+describeRanking(node.Args{Object: winner}.Objects("candidates")))
	}
	return node.Outputs{{{JSON: winner, From: from}}}, nil
}

// beatenEarlier returns the entries of the last list that have not come again, if another of that list has.
// Their work has been paid for, and their patches may still be wanted.
func beatenEarlier(state *value.Object, candidates []candidate) []any {
	earlier := node.Args{Object: state}.Objects("candidates")
	var absent []any
	for _, entry := range earlier {
		hasComeAgain := func(c candidate) bool { return c.item.String("workspace") == entry.String("workspace") }
		if !slices.ContainsFunc(candidates, hasComeAgain) {
			absent = append(absent, entry.Object)
		}
	}
	if len(absent) == len(earlier) {
		return nil
	}
	return absent
}

func describeRanking(entries []node.Args) string {
	total := proof.NoCost()
	var ranking strings.Builder
	for i, entry := range entries {
		cost := readTotalCost(entry)
		total = total.Plus(cost)
		outcome := cmp.Or(entry.String("verdict"), entry.String("reason"))
		if proof.Verdict(outcome) == proof.Passed {
			outcome += " (proof: " + entry.String("proof") + ")"
		}
		fmt.Fprintf(&ranking, "\n%d. %s: %s, %d changed lines, cost %s", i+1, entry.String("agent"), outcome, entry.Int("lines"), cost)
		fmt.Fprintf(&ranking, "\n   %s", entry.String("patch_file"))
	}
	return fmt.Sprintf("Best of %d, which together cost %s:%s", len(entries), total, ranking.String())
}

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
		Params: []node.Param{{
			Name: "per_task", Kind: node.Boolean, Default: false, Literal: true,
			Doc: "Compare only the copies that a workspace node has made for one item, and give the best of each such set.",
		}},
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
	perTask := call.Binding.Constants().Bool("per_task")
	var tasks []string
	candidates := map[string][]candidate{}
	for i, item := range call.Input {
		c := readCandidate(item.JSON, i)
		task := ""
		if perTask {
			task, _, _ = strings.Cut(c.item.String("workspace"), "-") // The ids of copies differ only in their number.
		}
		if candidates[task] == nil {
			tasks = append(tasks, task)
		}
		candidates[task] = append(candidates[task], c)
	}
	var winners []value.Item
	for _, task := range tasks {
		winner, err := chooseAmong(candidates[task], call.State, "candidates"+task)
		if err != nil {
			return nil, err
		}
		winners = append(winners, winner)
	}
	return node.Outputs{winners}, nil
}

// chooseAmong returns the best candidate's item. The node's state has the last ranking of the same task under key.
func chooseAmong(candidates []candidate, state *value.Object, key string) (value.Item, error) {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return proof.Compare(a.Candidate, b.Candidate) })
	best := candidates[0]
	if best.Verdict == "" {
		cause := cmp.Or(best.item.String("error"), "connect the output done of a verify node")
		return value.Item{}, fmt.Errorf("no item has a verdict; %s", cause)
	}

	var listed []any
	var from []int
	for _, c := range candidates {
		listed = append(listed, c.fields())
		from = append(from, c.index)
	}
	listed = append(listed, beatenEarlier(node.Args{Object: state}.Objects(key), candidates)...)
	state.Set(key, listed)
	winner := withFields(best.item.Object, value.NewObject("candidates", listed))
	if len(listed) > 1 {
		winner.Set("summary", best.item.String("summary")+"\n\n"+describeRanking(node.Args{Object: winner}.Objects("candidates")))
	}
	return value.Item{JSON: winner, From: from}, nil
}

// beatenEarlier returns the entries of the last list that have not come again, if another of that list has.
// Their work has been paid for, and their patches may still be wanted.
func beatenEarlier(earlier []node.Args, candidates []candidate) []any {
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

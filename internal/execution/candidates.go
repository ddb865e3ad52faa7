package execution

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Candidate is the change in one workspace, as it was last judged.
type Candidate struct {
	Workspace, Agent, Verdict string
	// Diff is for reading. Its secrets are masked, it has no binary data, and a long one is cut.
	Diff string
	// PatchFile has the exact change. It is a path below the execution's folder.
	PatchFile string
}

// allItems returns all that the execution's steps have given, oldest first.
func (r Report) allItems() []node.Args {
	var items []node.Args
	runsSeen := map[string]int{}
	for _, step := range r.Steps {
		run, _ := value.Path{step.Node, strconv.Itoa(runsSeen[step.Node])}.Get(r.Nodes.Value)
		runsSeen[step.Node]++
		outputs, _ := run.([]any)
		for _, output := range outputs {
			list, _ := output.([]any)
			for _, item := range list {
				fields, _ := item.(*value.Object)
				items = append(items, node.Args{Object: fields})
			}
		}
	}
	return items
}

// LastItemWith returns the newest item that has all the given fields. If there is none, its Object is nil.
func (r Report) LastItemWith(fields ...string) node.Args {
	for _, item := range slices.Backward(r.allItems()) {
		if !slices.ContainsFunc(fields, func(field string) bool { return !item.Has(field) }) {
			return item
		}
	}
	return node.Args{}
}

// Candidates returns the changes that the execution has had judged. If it has ranked them, they
// are in that order, with the best first.
func (r Report) Candidates() []Candidate {
	var order []string
	for _, ranked := range r.LastItemWith("candidates", "patch_file").Objects("candidates") {
		order = append(order, ranked.String("workspace"))
	}
	latest := map[string]Candidate{}
	for _, item := range r.allItems() {
		_, patchFile, isOurs := strings.Cut(item.String("patch_file"), "/"+r.ID+"/")
		if !isOurs || !item.Has("change") {
			continue
		}
		id := item.String("workspace")
		latest[id] = Candidate{
			Workspace: id,
			Agent:     item.String("agent"),
			Verdict:   item.String("verdict"),
			Diff:      item.Nested("change").String("diff"),
			PatchFile: patchFile,
		}
		if !slices.Contains(order, id) {
			order = append(order, id)
		}
	}
	var candidates []Candidate
	for _, id := range order {
		if candidate, wasJudged := latest[id]; wasJudged {
			candidates = append(candidates, candidate)
		}
	}
	return candidates
}

// Candidate returns the one with a number, counting from 1 in the order of [Report.Candidates].
func (r Report) Candidate(number int) (Candidate, error) {
	candidates := r.Candidates()
	if len(candidates) == 0 {
		return Candidate{}, fmt.Errorf("execution %s (%s, %s) has had no change checked", r.ID, r.Workflow, r.Status)
	}
	if number < 1 || number > len(candidates) {
		return Candidate{}, fmt.Errorf("execution %s has no candidate %d; they are numbered from 1 to %d", r.ID, number, len(candidates))
	}
	return candidates[number-1], nil
}

package worker

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// ownLabel returns the label that only the worker with a name has.
func ownLabel(name string) string { return "worker:" + name }

func suits(labels, needs []string) bool {
	return !slices.ContainsFunc(needs, func(need string) bool { return !slices.Contains(labels, need) })
}

func split(needs string) []string {
	return strings.FieldsFunc(needs, func(r rune) bool { return r == ',' })
}

// Admit implements [journal.Leg]. A step that needs labels runs only in a leg that was queued
// for them, even on the same worker, since that is what limits how many run at a time.
func (leg *Leg) Admit(step *engine.Step) error {
	w := leg.worker
	if leg.byHand {
		return nil
	}
	if step.HasSideEffects {
		if err := leg.Proceed(); err != nil {
			return err
		}
	}
	place := step.Place()
	needs, anchor := place.Needs, ""
	anchored := place.Group != "" && w.store.Shared()
	if anchored {
		anchor = leg.journal.Anchor(place.Group)
	}
	switch {
	case anchor != "":
		needs = append(slices.Clone(needs), ownLabel(anchor))
	case anchored && !suits(w.Labels, place.Others):
		// The later steps will have to come to the files, so choose a worker that suits them too.
		workers, _ := w.store.Workers(leg.ctx) // it is only a preference
		if slices.ContainsFunc(workers, func(other store.Worker) bool { return suits(other.Labels, place.Others) }) {
			needs = place.Others
		}
	}
	if !suits(w.Labels, needs) || !suits(split(leg.slot), place.Needs) {
		return leg.handOver(strings.Join(needs, ","), "queued for a worker with "+strings.Join(needs, ", "))
	}
	if anchored && anchor == "" {
		leg.journal.SetAnchor(place.Group, w.Name)
	}
	return nil
}

// Explain says of each queued execution that no worker can run, that this is so.
func Explain(executions []store.Execution, workers []store.Worker) {
	for i, e := range executions {
		needs := split(e.Needs)
		if e.Status != store.Queued || e.Host != "" || slices.ContainsFunc(workers, func(w store.Worker) bool { return suits(w.Labels, needs) }) {
			continue
		}
		if executions[i].Detail = "no worker is running"; len(needs) > 0 {
			executions[i].Detail = "no worker can run node \"" + e.Step + "\": it needs one with " + strings.Join(needs, ", ")
		}
	}
}

package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// nameLabel returns the label that only the worker with a name has.
func nameLabel(name string) string { return "worker:" + name }

// hasAll reports whether labels includes each of needs.
func hasAll(labels, needs []string) bool {
	return !slices.ContainsFunc(needs, func(need string) bool { return !slices.Contains(labels, need) })
}

// AnySuits reports whether one of the workers takes work, and has all the labels that are needed.
func AnySuits(workers []execution.Worker, needs []string) bool {
	return slices.ContainsFunc(workers, func(w execution.Worker) bool { return !w.Draining && hasAll(w.Labels, needs) })
}

// Proceed implements [journal.Segment].
func (s *Segment) Proceed() error {
	s.stopIfLeaseIsStale()
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	if s.worker.draining.Load() && !s.local {
		return s.handOver(nil, "its worker is shutting down")
	}
	if !s.local && s.worker.dir.IsFull() {
		return s.handOver(nil, "its worker's disk is full")
	}
	return nil
}

// handOver ends the segment, so that a worker with the given labels goes on. The first call counts.
func (s *Segment) handOver(needs []string, detail string) error {
	s.nextNeeds.CompareAndSwap(nil, &needs)
	return &node.Pause{Reason: node.WaitForWorker, Detail: detail}
}

// Admit implements [journal.Segment]. A step that needs labels runs only in a segment that was queued
// for them, even on the same worker, since the queue is what limits how many such steps run at a time.
func (s *Segment) Admit(step *engine.Step) error {
	if s.local {
		return nil
	}
	if step.HasSideEffects {
		s.endMemoryTurn() // The step may take long, or wait for another execution.
		if err := s.Proceed(); err != nil {
			return err
		}
	}
	w := s.worker
	placement := step.Place()
	// The steps of a group share files, so with several machines they must all run on one worker.
	sharesFiles := placement.Group != "" && w.store.Shared()
	needs := placement.Needs
	if sharesFiles {
		needs = s.groupNeeds(placement)
	}
	if !hasAll(w.config.Labels, needs) || !hasAll(s.queuedFor, placement.Needs) {
		return s.handOver(needs, "queued for a worker with "+strings.Join(needs, ", "))
	}
	if sharesFiles && s.journal.WorkerOf(placement.Group) == "" {
		s.journal.SetWorkerOf(placement.Group, w.config.Name)
	}
	return nil
}

// groupNeeds returns the labels for a step that shares files with others.
func (s *Segment) groupNeeds(placement engine.Placement) []string {
	if holder := s.journal.WorkerOf(placement.Group); holder != "" {
		return append(slices.Clone(placement.Needs), nameLabel(holder))
	}
	if hasAll(s.worker.config.Labels, placement.Others) {
		return placement.Needs
	}
	// The later steps will have to come to the files, so prefer a worker that suits them too.
	workers, _ := s.worker.store.Workers(s.ctx) // It is only a preference.
	if AnySuits(workers, placement.Others) {
		return placement.Others
	}
	return placement.Needs
}

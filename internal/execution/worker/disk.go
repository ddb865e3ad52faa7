package worker

// This file has what a worker does about its disk. While that is full, the worker takes no delivery and
// begins no step with side effects, and the results of running steps wait in memory. It goes on by itself
// when there is room. If the state folder is taken away, it cannot go on at all.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// CheckStorage fails if a serving worker could not store a new execution.
func (w *Worker) CheckStorage(ctx context.Context) error {
	if err := w.checkDisk(); err != nil {
		return err
	}
	return w.store.Ping(ctx)
}

// checkDisk fails if the state folder of a serving worker is gone, or its disk is full.
func (w *Worker) checkDisk() error {
	if w.owner.isGone() {
		return fmt.Errorf("the state folder %s: %w", w.dir, store.ErrGone)
	}
	return w.dir.CheckRoom()
}

// diskWatcher reports each change in the state of a serving worker's storage.
type diskWatcher struct {
	*Worker
	wasFull, wasGone bool
}

func (d *diskWatcher) look(ctx context.Context) {
	if d.wasGone {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, d.store.LeaseTime())
	defer cancel()
	err := d.CheckStorage(ctx)
	switch {
	case errors.Is(err, store.ErrGone):
		d.wasGone = true
		d.log.Error("nothing more can be recorded", "error", err)
		if d.config.OnGone != nil {
			d.config.OnGone(err)
		}
	case store.Full(err) && !d.wasFull:
		d.wasFull = true
		d.log.Error("the disk is full, so no work is taken until there is room", "error", err)
	case err == nil && d.wasFull:
		d.wasFull = false
		d.log.Info("the disk has room again")
	}
}

// awaitRoomForJob holds a job back while the disk is full. That keeps its slot taken, so the worker soon
// fetches no more, and after the time of a lease a sweep offers the execution to the other workers.
func (w *Worker) awaitRoomForJob() {
	for w.dir.IsFull() && !w.draining.Load() {
		time.Sleep(w.sweepEvery / 4)
	}
}

// AwaitRoom implements [journal.Segment]. A user who is here is told at once instead.
func (s *Segment) AwaitRoom() bool {
	if s.local {
		return false
	}
	select {
	case <-time.After(s.worker.sweepEvery):
		return true
	case <-s.ctx.Done():
		return false
	}
}

// tidyFolder frees the disk of what an execution that has succeeded no longer needs.
func (s *Segment) tidyFolder(ctx context.Context) {
	dir := s.worker.dir.Execution(s.id)
	if err := syscall.Rmdir(dir); err == nil || errors.Is(err, fs.ErrNotExist) {
		return
	}
	// Until its last step is stored, a crash would have that step run again, and miss its files.
	if s.journal.Flush(ctx, nil) != nil {
		return
	}
	s.worker.warn("remove an execution's checkouts", ReleaseWorkingFiles(dir))
	_ = syscall.Rmdir(dir) // It stays if a step has kept something there.
}

// ReleaseWorkingFiles removes from an execution's folder what only its steps need. Patches, logs and
// binary data stay.
func ReleaseWorkingFiles(executionDir string) error {
	return errors.Join(workspace.Release(executionDir), workspace.RemoveAll(node.TmpDir(executionDir)))
}

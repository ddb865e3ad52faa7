package service

// This file has the part of pruning that looks at each execution's folder.

import (
	"context"
	"errors"
	"os"
	"time"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// reviewFolders measures the folders of executions that have ended, and removes those that have no
// execution. It returns the size of all the others, even if it fails on some.
func (s *Service) reviewFolders(ctx context.Context) (otherBytes int64, err error) {
	var ids []string
	folders, _ := os.ReadDir(s.dir.Executions()) // There may be none yet.
	for _, folder := range folders {
		if utf8.ValidString(folder.Name()) {
			ids = append(ids, folder.Name())
		}
	}
	states, err := s.store.FolderStates(ctx, ids)
	if err != nil {
		return 0, err
	}
	var errs []error
	for _, id := range ids {
		dir := s.dir.Execution(id)
		state, exists := states[id]
		if exists && s.store.Shared() {
			s.dir.MarkRecorded(id) // Its worker may have died before it could.
		}
		if state.Status.Ended() {
			errs = append(errs, s.measureEnded(ctx, state))
			continue
		}
		if !exists && s.isAbandoned(id) {
			errs = append(errs, workspace.RemoveAll(dir))
		}
		otherBytes += sandbox.DiskUsage(ctx, dir)
	}
	return otherBytes, errors.Join(errs...)
}

// measureEnded notes the size of the folder of an execution that has ended. With several machines, the
// largest of their folders counts.
func (s *Service) measureEnded(ctx context.Context, state store.FolderState) (err error) {
	if state.DiskBytes >= 0 && !s.store.Shared() {
		return nil
	}
	dir := s.dir.Execution(state.ID)
	if state.Status == execution.Success {
		err = worker.ReleaseWorkingFiles(dir) // It may have ended on another machine.
	}
	if size := sandbox.DiskUsage(ctx, dir); size > state.DiskBytes && ctx.Err() == nil {
		err = errors.Join(err, s.store.SetDiskBytes(ctx, state.ID, size))
	}
	return err
}

// isAbandoned reports whether a folder that has no execution may be removed. A young one may be waiting
// for its row or have that in another database, unless it is marked as having had one in this database.
func (s *Service) isAbandoned(id string) bool {
	if s.dir.WasRecorded(id) {
		return true
	}
	info, err := os.Lstat(s.dir.Execution(id))
	return err == nil && time.Since(info.ModTime()) > max(s.retention.Age, 24*time.Hour)
}

package service

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// pruneEvery is how often the processes that share a state folder apply the retention.
const pruneEvery = time.Hour

// PruneIfDue applies the retention, unless some process has done so lately.
func (s *Service) PruneIfDue(ctx context.Context) error {
	stamp := s.dir.PruneStamp()
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()) < pruneEvery {
		return nil
	}
	if err := os.WriteFile(stamp, nil, 0o600); err != nil {
		return err
	}
	_, err := s.Prune(ctx)
	return errors.Join(err, s.worker.RecoverFromDead(ctx))
}

// Prune deletes the executions that have ended and are too old or take too much room, with their
// folders, and returns how many. It also removes old conversations, and the folders of executions
// that another machine has deleted.
func (s *Service) Prune(ctx context.Context) (int, error) {
	// An execution that ends from now on is not old, even if nothing is to be kept.
	began := time.Now()
	folders, _ := os.ReadDir(s.dir.Executions()) // There may be none yet.
	for _, folder := range folders {
		if err := s.reviewFolder(ctx, folder); err != nil {
			return 0, err
		}
	}
	deleted, err := s.store.Prune(ctx, began.Add(-s.retention.Age), s.retention.Bytes)
	for _, id := range deleted {
		err = errors.Join(err, workspace.RemoveAll(s.dir.Execution(id)))
	}
	if age := s.retention.Conversations; age > 0 {
		err = errors.Join(err, agent.PruneConversations(s.dir.Conversations(), began.Add(-age)))
	}
	return len(deleted), err
}

// reviewFolder measures the folder of an execution that has ended, and removes an old one that has no execution.
func (s *Service) reviewFolder(ctx context.Context, folder fs.DirEntry) error {
	id := folder.Name()
	needsMeasuring, err := s.store.NeedsMeasuring(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		// A young folder may be waiting for its row, or have that in another database.
		if info, err := folder.Info(); err == nil && time.Since(info.ModTime()) > max(s.retention.Age, 24*time.Hour) {
			return workspace.RemoveAll(s.dir.Execution(id))
		}
		return nil
	}
	if err != nil || !needsMeasuring {
		return err
	}
	return s.store.SetDiskBytes(ctx, id, folderSize(s.dir.Execution(id)))
}

// folderSize adds up the regular files below dir. What cannot be read is not counted.
func folderSize(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

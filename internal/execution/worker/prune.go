package worker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/home"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// pruneEvery is how often the processes that share a state folder apply the retention.
const pruneEvery = time.Hour

// PruneIfDue applies the retention, unless someone has done so lately.
func (w *Worker) PruneIfDue(ctx context.Context, keep home.Retention) error {
	stamp := w.home.PruneStamp()
	info, err := os.Stat(stamp)
	if err == nil && time.Since(info.ModTime()) < pruneEvery {
		return nil
	} else if err := os.WriteFile(stamp, nil, 0o600); err != nil {
		return err
	}
	_, err = w.Prune(ctx, keep)
	return errors.Join(err, w.Reap(ctx, false))
}

// Prune deletes the executions that have ended and are too old or too many, with their folders,
// and returns how many. It also removes the folders of those that another machine has deleted,
// and old conversations.
func (w *Worker) Prune(ctx context.Context, keep home.Retention) (int, error) {
	began := time.Now()                            // what ends meanwhile is not old, even if nothing is to be kept
	folders, _ := os.ReadDir(w.home.Execution("")) // there may be none yet
	for _, folder := range folders {
		dir := w.home.Execution(folder.Name())
		unmeasured, err := w.store.Unmeasured(ctx, folder.Name())
		if errors.Is(err, store.ErrNotFound) {
			// It may be waiting for its row, or have that in another database.
			if info, statErr := folder.Info(); statErr == nil && time.Since(info.ModTime()) > max(keep.Age, 24*time.Hour) {
				err = workspace.RemoveAll(dir)
			} else {
				err = nil
			}
		} else if unmeasured {
			err = w.store.SetDiskBytes(ctx, folder.Name(), size(dir))
		}
		if err != nil {
			return 0, err
		}
	}
	deleted, err := w.store.Prune(ctx, began.Add(-keep.Age), keep.Bytes)
	for _, id := range deleted {
		err = errors.Join(err, workspace.RemoveAll(w.home.Execution(id)))
	}
	if keep.Conversations > 0 {
		err = errors.Join(err, agent.PruneConversations(w.home.Conversations(), began.Add(-keep.Conversations)))
	}
	return len(deleted), err
}

func size(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // what cannot be read is not counted
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

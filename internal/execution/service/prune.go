package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

const (
	// pruneEvery is how often the processes that share a state folder apply the retention, at the least.
	pruneEvery = time.Hour
	// pruneFullDiskEvery is the same while the disk is full.
	pruneFullDiskEvery = 30 * time.Second
	// They also do so when the disk or the database has taken in this share of the limit.
	growthShare = 10
)

// PruneIfDue applies the retention, unless some process has done so lately and little has been stored since.
func (s *Service) PruneIfDue(ctx context.Context) error {
	if !s.pruningIsDue(ctx) {
		return nil
	}
	s.stampPruning() // This keeps other processes from starting too.
	pruned, err := s.Prune(ctx)
	s.stampPruning()
	return errors.Join(err, pruned.OverLimit, s.worker.RecoverFromDead(ctx))
}

func (s *Service) stampPruning() {
	s.writtenAtPruning.Store(s.store.Written())
	s.writeStamp(time.Now(), s.dir.Disk().Free)
}

// writeStamp notes when the last pruning was, and the most bytes that the disk has had free since.
func (s *Service) writeStamp(prunedAt time.Time, mostFree int64) {
	// If the disk is too full for this, pruning is needed all the more.
	_ = os.WriteFile(s.dir.PruneStamp(), strconv.AppendInt(nil, mostFree, 10), 0o600)
	_ = os.Chtimes(s.dir.PruneStamp(), prunedAt, prunedAt)
}

func (s *Service) pruningIsDue(ctx context.Context) bool {
	info, err := os.Stat(s.dir.PruneStamp())
	if err != nil || time.Since(info.ModTime()) > pruneEvery {
		return true
	}
	if s.dir.IsFull() {
		return time.Since(info.ModTime()) > pruneFullDiskEvery
	}
	stamp, _ := os.ReadFile(s.dir.PruneStamp()) // Then it does not parse.
	mostFree, err := strconv.ParseInt(string(stamp), 10, 64)
	if err != nil {
		return true
	}
	allowedGrowth := s.retention.Bytes / growthShare / s.workerCount(ctx)
	free := s.dir.Disk().Free
	// Room that others have made on the disk would hide as much growth of the state folder.
	if free-mostFree > allowedGrowth/growthShare {
		s.writeStamp(info.ModTime(), free)
	}
	return max(mostFree-free, s.store.Written()-s.writtenAtPruning.Load()) > allowedGrowth
}

// workerCount returns how many workers add to the database. Each of them sees only the growth that it has caused.
func (s *Service) workerCount(ctx context.Context) int64 {
	if !s.store.Shared() {
		return 1
	}
	workers, _ := s.store.Workers(ctx) // In an outage, there is no pruning either.
	return int64(max(1, len(workers)))
}

// Pruned is the result of applying the retention.
type Pruned struct {
	// Deleted counts executions.
	Deleted int
	// OverLimit is a warning. It is set if what cannot be deleted is too large by itself.
	OverLimit error
}

// Prune deletes the executions that have ended and are too old or take too much room, with their
// folders. It also removes old conversations, and the folders of executions that another machine has
// deleted. It goes on after a folder that it cannot handle, and reports all of those at the end.
func (s *Service) Prune(ctx context.Context) (Pruned, error) {
	// An execution that ends from now on is not old, even if nothing is to be kept.
	began := time.Now()
	s.dir.FreeReserveIfFull()
	if !s.dir.IsFull() {
		s.dir.KeepReserve(s.retention) // It must be there to be counted.
	}
	defer s.dir.KeepReserve(s.retention)

	var errs []error
	if age := s.retention.Conversations; age > 0 {
		errs = append(errs, agent.PruneConversations(s.dir.Conversations(), began.Add(-age)))
	}
	otherBytes, err := s.reviewFolders(ctx)
	errs = append(errs, err)
	otherBytes += sandbox.DiskUsage(ctx, s.dir.OtherFiles()...)

	var pruned Pruned
	err = s.store.Prune(ctx, store.Pruning{
		Before:     began.Add(-s.retention.Age),
		MaxBytes:   s.retention.Bytes,
		OtherBytes: otherBytes,
		Deleted: func(id string) {
			pruned.Deleted++
			errs = append(errs, workspace.RemoveAll(s.dir.Execution(id)))
		},
	})
	if limit := s.retention.Bytes; limit > 0 && otherBytes > limit {
		const message = "the state folder is over its limit of %d MiB (retention.maxMB): conversations, executions " +
			"that have not ended and other files in %s take %d MiB"
		pruned.OverLimit = fmt.Errorf(message, limit>>20, s.dir, otherBytes>>20)
	}
	return pruned, errors.Join(append(errs, err)...)
}

package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
)

// LimitQuota is the limit of a step that has passed [Policy.Quota].
const LimitQuota = "workspace size"

const (
	// entrySize is the least that a file counts for, since empty ones use a disk up too.
	entrySize = 4096

	// quotaShares says by what share of its quota a disk must fill before the step's folders are measured.
	quotaShares = 256
)

// quota bounds the size of the folders of nightherd's that a step can write: its workspace, what it
// has changed in dependencies and caches, and a /tmp that is on the disk.
//
// The kernel's quotas need root and a prepared file system, so the folders are measured. That is slow,
// and is therefore done only once their disk has filled by enough to have taken them past the quota.
type quota struct {
	limit   int64
	folders []string // on one disk

	// roomAtStart is the room on that disk as the step began, and mostRoom the most that there has been since
	// the last measurement.
	roomAtStart, mostRoom int64
	// left is how much of the quota was unused at that measurement, and measureAfter is by how much the
	// disk must fill before the next.
	left, measureAfter int64
}

// newQuota returns nil if there is nothing to bound.
func newQuota(limit int64, spec Spec) *quota {
	q := &quota{limit: limit, left: limit, measureAfter: limit / quotaShares}
	for _, m := range spec.Mounts {
		switch {
		case m.Changes != "":
			q.folders = append(q.folders, filesOfLayer(m.Changes))
		case m.Own && m.Writable:
			q.folders = append(q.folders, m.Source)
		}
	}
	if spec.Tmp != "" {
		q.folders = append(q.folders, spec.Tmp)
	}
	if limit == 0 || q.folders == nil {
		return nil
	}
	q.roomAtStart = q.room()
	q.mostRoom = q.roomAtStart
	return q
}

// room returns a figure that falls by at least as much as the folders grow. It counts bytes and files.
func (q *quota) room() int64 {
	const mostFiles = 1 << 40 // Some file systems report the largest number that there is.
	var status syscall.Statfs_t
	if syscall.Statfs(q.folders[0], &status) != nil {
		return 0
	}
	return int64(float64(status.Bfree)*float64(status.Bsize)) + int64(min(status.Ffree, mostFiles))*entrySize
}

// exceeded reports whether the folders have grown past the quota, given the disk's room now.
func (q *quota) exceeded(ctx context.Context, room int64) bool {
	q.mostRoom = max(q.mostRoom, room)
	if q.mostRoom-room <= q.measureAfter {
		return false
	}
	size, whole := measure(ctx, q.folders)
	if ctx.Err() != nil {
		return false
	}
	if !whole { // A step could hide files in a folder that nobody may read.
		size += max(0, q.roomAtStart-room)
	}
	q.left = q.limit - size
	q.measureAfter = max(q.left, q.limit/quotaShares)
	q.mostRoom = room
	return q.left < 0
}

// DiskUsage returns the room that files and folders take on their disk. What cannot be read is not counted.
func DiskUsage(ctx context.Context, paths ...string) int64 {
	size, _ := measure(ctx, paths)
	return size
}

// measure returns the room that folders take on their disk, and whether all of them could be read.
func measure(ctx context.Context, folders []string) (size int64, whole bool) {
	const blockSize = 512
	whole = true
	counted := map[fileID]bool{}
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = entry.Info()
			}
			if err != nil {
				whole = whole && errors.Is(err, fs.ErrNotExist)
				return nil
			}
			if counted[idOf(info)] {
				return nil
			}
			if !entry.IsDir() && statusOf(info).Nlink > 1 {
				counted[idOf(info)] = true
			}
			size += max(entrySize, statusOf(info).Blocks*blockSize)
			return ctx.Err()
		})
	}
	return size, whole
}

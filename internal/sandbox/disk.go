package sandbox

import (
	"context"
	"syscall"
	"time"
)

const (
	// diskReserve is the free space that steps leave, so that the journal and the user's own
	// programs can still write. On a disk with less than twice that, it is half of what is free.
	diskReserve = 512 << 20

	// The free space is looked at again before a step could use it up at this speed, in bytes a second.
	fastestWrite     = 2 << 30
	shortestDiskPoll = 5 * time.Millisecond
	longestDiskPoll  = 5 * time.Second
	// Passing a quota by a little harms nobody.
	shortestQuotaPoll = 100 * time.Millisecond
)

// watchedDisk is the file system of one folder that a step can write.
type watchedDisk struct {
	path    string
	reserve int64
}

// diskWatch looks after the disks that one step can write.
type diskWatch struct {
	disks []watchedDisk
	quota *quota // nil if the step has none
}

// await returns [LimitDisk] or [LimitQuota] once the step has run into that limit, or "" when ctx ends.
func (w diskWatch) await(ctx context.Context) string {
	for len(w.disks) > 0 {
		room := leastRoom(w.disks)
		if room < 0 {
			return LimitDisk
		}
		if w.overQuota(ctx) {
			return LimitQuota
		}
		pause := timeToWrite(room)
		if w.quota != nil {
			pause = min(pause, max(timeToWrite(w.quota.left), shortestQuotaPoll))
		}
		select {
		case <-ctx.Done():
			return ""
		case <-time.After(pause):
		}
	}
	return ""
}

func (w diskWatch) overQuota(ctx context.Context) bool {
	return w.quota != nil && w.quota.exceeded(ctx, w.quota.room())
}

// timeToWrite returns how long to wait before looking again at so many bytes of room.
func timeToWrite(bytes int64) time.Duration {
	seconds := min(float64(bytes)/fastestWrite, longestDiskPoll.Seconds())
	return max(time.Duration(seconds*float64(time.Second)), shortestDiskPoll)
}

func writableDisks(spec Spec) []watchedDisk {
	paths := []string{spec.Tmp}
	for _, mount := range spec.Mounts {
		switch {
		case mount.Changes != "":
			paths = append(paths, mount.Changes)
		case mount.Writable:
			paths = append(paths, mount.Source)
		}
	}
	var disks []watchedDisk
	for _, path := range paths {
		if free, known := freeSpace(path); known {
			disks = append(disks, watchedDisk{path: path, reserve: reserveOf(free)})
		}
	}
	return disks
}

// reserveOf returns how much of a disk's free space is to stay free.
func reserveOf(free int64) int64 { return min(diskReserve, free/2) }

// leastRoom returns how many bytes may still be written to the fullest disk.
func leastRoom(disks []watchedDisk) int64 {
	least := int64(1 << 62)
	for _, disk := range disks {
		if free, known := freeSpace(disk.path); known {
			least = min(least, free-disk.reserve)
		}
	}
	return least
}

func freeSpace(path string) (bytes int64, known bool) {
	var status syscall.Statfs_t
	if syscall.Statfs(path, &status) != nil || status.Blocks == 0 {
		return 0, false
	}
	return int64(float64(status.Bavail) * float64(status.Bsize)), true
}

package sandbox

import (
	"context"
	"errors"
	"sync"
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
)

var errDiskNearlyFull = errors.New("the disk is nearly full")

// watchedDisk is the file system of one folder that a step can write.
type watchedDisk struct {
	path    string
	reserve int64
}

// watchDisks returns a context that ends with [errDiskNearlyFull] if a disk that the step can
// write runs out of room. The caller must call stop.
func watchDisks(ctx context.Context, spec Spec) (_ context.Context, stop func()) {
	disks := writableDisks(spec)
	if len(disks) == 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			room := leastRoom(disks)
			if room < 0 {
				cancel(errDiskNearlyFull)
				return
			}
			pause := time.Duration(min(float64(room)/fastestWrite, longestDiskPoll.Seconds()) * float64(time.Second))
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(pause, shortestDiskPoll)):
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		watching.Wait()
	}
}

func writableDisks(spec Spec) []watchedDisk {
	paths := []string{spec.Tmp}
	for _, mount := range spec.Mounts {
		if mount.Writable {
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

package cgroup

import (
	"math"
	"path/filepath"
	"strconv"
	"syscall"
)

// OwnMemory returns how many bytes this process may use. That is the least of the machine's memory, the
// limits of the cgroups that the process is in, and its limit on data.
func OwnMemory() int64 {
	least := physicalMemory()
	var data syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &data) == nil {
		least = min(least, data.Cur)
	}
	own, _ := ownDirs() // Without cgroups, there are no limits of theirs.
	return int64(min(least, lowestLimit(own[""], "memory.max"), lowestLimit(own["memory"], "memory.limit_in_bytes")))
}

// lowestLimit returns the lowest number that a file has, in a cgroup and in all those above it.
func lowestLimit(dir, file string) uint64 {
	lowest := uint64(math.MaxInt64)
	for ; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		for _, word := range read(dir, file) {
			if limit, err := strconv.ParseUint(word, 10, 64); err == nil {
				lowest = min(lowest, limit)
			}
		}
	}
	return lowest
}

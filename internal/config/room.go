package config

import (
	"fmt"
	"os"
	"syscall"
)

const (
	// A disk counts as full with less than maxMargin bytes left, or on a small one less than a
	// marginShare of its size. What is left lets the steps that are running store their results.
	maxMargin   = 32 << 20
	marginShare = 16

	// reserveFile holds nothing. It only keeps some room, which pruning needs when the disk is full.
	reserveFile            = "reserve"
	minReserve, maxReserve = 256 << 10, 4 << 20
)

// Disk describes the file system that the state folder is on.
type Disk struct {
	// Free is how many bytes are left. It is 0 if no further file can be created.
	Free int64
	// margin is the least that must be left. It is 0 if the file system does not tell its size.
	margin int64
}

// Disk returns how the folder's disk stands now.
func (d Dir) Disk() Disk {
	var status syscall.Statfs_t
	if syscall.Statfs(string(d), &status) != nil {
		return Disk{}
	}
	bytes := func(blocks uint64) int64 { return int64(min(float64(blocks)*float64(status.Bsize), 1<<62)) }
	disk := Disk{Free: bytes(status.Bavail), margin: min(maxMargin, bytes(status.Blocks)/marginShare)}
	if status.Files > 0 && status.Ffree == 0 {
		disk.Free = 0
	}
	return disk
}

// IsFull reports whether the folder's disk has too little room to take on work.
func (d Dir) IsFull() bool {
	disk := d.Disk()
	return disk.Free < disk.margin
}

// CheckRoom fails with [syscall.ENOSPC] if the folder's disk is full.
func (d Dir) CheckRoom() error {
	if d.IsFull() {
		return fmt.Errorf("the state folder %s: %w", d, syscall.ENOSPC)
	}
	return nil
}

// KeepReserve sets room aside for [Dir.FreeReserveIfFull], if SQLite needs that and the disk has it.
// The reserve is too small to make a full disk count as having room.
func (d Dir) KeepReserve(r Retention) {
	if d.databaseIsURL() {
		return
	}
	size := min(max(r.Bytes/10, minReserve), maxReserve, d.Disk().margin/2)
	if info, err := os.Stat(d.join(reserveFile)); err == nil && info.Size() == size {
		return
	}
	file, err := os.OpenFile(d.join(reserveFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return // The next pruning tries again.
	}
	defer file.Close()
	if allocate(file, size) != nil {
		_ = file.Truncate(0)
	}
}

// FreeReserveIfFull makes the room that SQLite needs even to delete something.
func (d Dir) FreeReserveIfFull() {
	if d.IsFull() {
		_ = os.Remove(d.join(reserveFile)) // There may be none.
	}
}

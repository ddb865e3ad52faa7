package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// An engine holds a lock on each of its cgroups, and the kernel lifts it when the engine dies. That tells
// the cgroups that are left over from those that are only empty just now. A process id in the name would
// not, since engines in two containers can share a cgroup without seeing each other's processes.

// stepPrefix begins the name of a step's cgroup.
const stepPrefix = "nightherd-step-"

// errSwept means that another engine took a new cgroup for a leftover, before it could be locked.
var errSwept = errors.New("another engine removed it")

// claim creates a cgroup, which is this process's until it closes the file.
func claim(dir string) (*os.File, error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	held, err := lock(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errSwept
	}
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir); err != nil {
		held.Close()
		return nil, errSwept
	}
	return held, nil
}

// lock does not wait for another holder.
func lock(dir string) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// sweep removes the empty cgroups of engines that were killed.
func (t *Tree) sweep() {
	for _, dir := range t.dirs {
		found, _ := filepath.Glob(filepath.Join(dir, stepPrefix+"*"))
		for _, path := range found {
			if held, err := lock(path); err == nil {
				_ = syscall.Rmdir(path) // It refuses one that still has a process.
				held.Close()
			}
		}
	}
}

package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/nightherd-dev/nightherd/internal/filelock"
)

// owner is a process's name in leases. The process holds a lock on a file of that name, so others on
// its machine can tell at once whether it is alive.
type owner struct {
	dir, id string
	// register takes the lock, once. It must be called before any lease is stored.
	register func() error
	unlock   func()
	// hasOpenLease is set if a lease could not be given up. The file then outlasts the process, which
	// shows the others that the lease is dead.
	hasOpenLease atomic.Bool
}

func newOwner(dir string) *owner {
	o := &owner{dir: dir, id: uuid.NewString()}
	o.register = sync.OnceValue(o.lock)
	return o
}

func (o *owner) lock() (err error) {
	if err := os.MkdirAll(o.dir, 0o700); err != nil {
		return err
	}
	o.unlock, err = filelock.Create(filepath.Join(o.dir, o.id))
	return err
}

func (o *owner) close() {
	if o.unlock == nil {
		return
	}
	if !o.hasOpenLease.Load() {
		o.removeFile(o.id)
	}
	o.unlock()
}

// isGone reports whether the lock file has been deleted. The owner must have been registered.
func (o *owner) isGone() bool {
	_, err := os.Stat(filepath.Join(o.dir, o.id))
	return errors.Is(err, fs.ErrNotExist)
}

// neighbours maps each other owner on this machine to whether it is alive.
func (o *owner) neighbours() map[string]bool {
	entries, _ := os.ReadDir(o.dir) // If there is no folder, there have been no owners.
	alive := map[string]bool{}
	for _, entry := range entries {
		if name := entry.Name(); name != o.id && uuid.Validate(name) == nil {
			alive[name] = filelock.Held(filepath.Join(o.dir, name))
		}
	}
	return alive
}

// removeFile forgets an owner that has gone and holds no leases.
func (o *owner) removeFile(id string) {
	_ = os.Remove(filepath.Join(o.dir, id)) // Another process may have been quicker.
}

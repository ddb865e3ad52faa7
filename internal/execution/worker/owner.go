package worker

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/nightherd-dev/nightherd/internal/filelock"
)

// owner is a process's name in leases. The process holds a lock on a file of that name, so
// others on its machine can tell at once whether it is alive.
type owner struct {
	dir, id string
	// arrive takes the lock. It must come before any lease that is stored.
	arrive func() error
	unlock func()
	// indebted is set if a lease could not be given up. The file then stays, to show that it is dead.
	indebted atomic.Bool
}

func newOwner(dir string) *owner {
	o := &owner{dir: dir, id: uuid.NewString()}
	o.arrive = sync.OnceValue(func() (err error) {
		if err = os.MkdirAll(dir, 0o700); err == nil {
			o.unlock, err = filelock.Create(filepath.Join(dir, o.id))
		}
		return err
	})
	return o
}

func (o *owner) leave() {
	if o.unlock == nil {
		return
	}
	if !o.indebted.Load() {
		o.forget(o.id)
	}
	o.unlock()
}

// others maps each owner of this machine to whether it is alive.
func (o *owner) others() map[string]bool {
	entries, _ := os.ReadDir(o.dir) // with no folder there have been none
	alive := map[string]bool{}
	for _, entry := range entries {
		if name := entry.Name(); name != o.id && uuid.Validate(name) == nil {
			alive[name] = filelock.Held(filepath.Join(o.dir, name))
		}
	}
	return alive
}

// forget removes the file of an owner that is dead and has no leases.
func (o *owner) forget(id string) {
	_ = os.Remove(filepath.Join(o.dir, id)) // someone else may have been quicker
}

package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// Parallel steps work in one workspace at the same time. They can share its files, but not its layers,
// which only one sandbox at a time may write. So each has layers of its own on top, for as long as it runs.

// Share lets the step that enters through this value run beside others that have done the same.
func (w *Workspace) Share() { w.isShared = true }

// addOwnLayers is what [Workspace.Lock] does for a step that shares the workspace.
func (w *Workspace) addOwnLayers() (remove func(), err error) {
	if err := os.MkdirAll(w.path("layers"), 0o700); err != nil {
		return nil, err
	}
	w.ownLayers, err = os.MkdirTemp(w.path("layers"), "parallel-")
	// If they cannot be removed now, they go with the workspace.
	return func() { _ = RemoveAll(w.ownLayers) }, err
}

// useOwnLayers has a step that shares the workspace write to its own layers.
func (w *Workspace) useOwnLayers(spec *sandbox.Spec) {
	if !w.isShared {
		return
	}
	for i := range spec.Mounts {
		m := &spec.Mounts[i]
		if name, isLayer := strings.CutPrefix(m.Changes, w.path("layers")+"/"); isLayer {
			m.Earlier = append(m.Earlier, m.Changes)
			m.Changes = filepath.Join(w.ownLayers, name)
		}
	}
}

// lockIfShared is for work on the workspace's own records. A step that does not share it has the lock already.
func (w *Workspace) lockIfShared(ctx context.Context) (unlock func(), err error) {
	if !w.isShared {
		return func() {}, nil
	}
	return filelock.Lock(ctx, w.path("lock"))
}

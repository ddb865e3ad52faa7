package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// addLayers replaces each bind that has [Mount.Changes] by those that keep its source untouched.
// It comes after the protections, which go by the real sources.
func (r *Runner) addLayers(ctx context.Context, l *layout) error {
	var binds []bind
	for _, b := range l.binds {
		if b.Changes == "" {
			binds = append(binds, b)
			continue
		}
		layered, err := r.layerBinds(ctx, l, b)
		if err != nil {
			return fmt.Errorf("make a writable layer for %s: %w", b.Source, err)
		}
		binds = append(binds, layered...)
	}
	l.binds = binds
	return nil
}

func (r *Runner) layerBinds(ctx context.Context, l *layout, b bind) ([]bind, error) {
	if err := os.MkdirAll(b.Changes, 0o755); err != nil {
		return nil, err
	}
	changes, err := filepath.EvalSymlinks(b.Changes)
	if err != nil {
		return nil, err
	}
	// An earlier layer that no step has used holds no changes.
	layers := slices.DeleteFunc(realPaths(b.Earlier), func(dir string) bool { return !exists(dir, upperFolder, copyFolder) })
	layers = append(layers, changes)
	if err := l.checkMountPoints(b, layers); err != nil {
		return nil, err
	}

	anyHas := func(folder string) bool {
		return slices.ContainsFunc(layers, func(dir string) bool { return exists(dir, folder) })
	}
	if anyHas(upperFolder) || !anyHas(copyFolder) && r.CanOverlay(ctx, changes) {
		return overlayBinds(b, layers)
	}
	return l.copyBinds(ctx, b, layers)
}

// checkMountPoints refuses layers in which a step has left a symbolic link where another mount is to
// be. Before 0.12, bubblewrap would follow it out of the sandbox, and make the mount point there.
func (l *layout) checkMountPoints(b bind, layers []string) error {
	for _, inner := range l.binds {
		rel, nested := below(b.Destination, inner.Destination)
		if !nested {
			continue
		}
		for _, dir := range layers {
			if err := refuseLinks(filesOfLayer(dir), rel, inner.Destination); err != nil {
				return err
			}
		}
	}
	return nil
}

// overlayBinds returns a bind for each layer, and then b. The kernel needs an overlay's upper and work
// folders to be on one mount, so a layer is mounted whole.
func overlayBinds(b bind, layers []string) ([]bind, error) {
	var binds []bind
	for _, dir := range layers {
		binds = append(binds, bind{Mount{Source: dir, Destination: b.Destination, Own: true}, layer})
	}
	return append(binds, b), makeOverlayFolders(layers[len(layers)-1])
}

func makeOverlayFolders(changes string) error {
	for _, name := range []string{upperFolder, workFolder, mergedFolder} {
		if err := os.MkdirAll(filepath.Join(changes, name), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// copyBinds returns the bind of the copy in the last layer, which it makes on first use.
func (l *layout) copyBinds(ctx context.Context, b bind, layers []string) ([]bind, error) {
	last := len(layers) - 1
	private := filepath.Join(layers[last], copyFolder)
	binds := []bind{{Mount{Source: private, Destination: b.Destination, Writable: true, Own: b.Own}, requested}}
	if isDir(private) {
		return binds, nil
	}
	if last > 0 {
		return binds, CopyTree(ctx, filepath.Join(layers[last-1], copyFolder), private)
	}
	// A step could rename the folder above a cover, and the next step would then see what it hid.
	var hidden []string
	for _, cover := range l.binds {
		if cover.kind == blank {
			hidden = append(hidden, cover.Source)
		}
	}
	return binds, CopyTree(ctx, b.Source, private, hidden...)
}

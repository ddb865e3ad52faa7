package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// resolveMounts checks the mounts that a step asks for, and gives them real sources.
func (r *Runner) resolveMounts(asked []Mount) ([]Mount, error) {
	mounts := slices.Clone(asked)
	for i, m := range asked {
		real, err := filepath.EvalSymlinks(m.Source)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the mount source %s does not exist", m.Source)
		}
		if err != nil {
			return nil, fmt.Errorf("mount %s: %w", m.Source, err)
		}
		mounts[i].Source = real
		if m.Writable {
			r.NoteWritten(real)
		}
	}
	// This is a second pass, so that the links in all the step's own writable mounts are distrusted.
	for i := range mounts {
		if err := r.checkMount(asked[i].Source, mounts, i); err != nil {
			return nil, fmt.Errorf("mount %s: %w", asked[i].Source, err)
		}
	}
	for _, m := range mounts {
		if !m.Writable || m.Own {
			continue
		}
		if err := r.policy.History.add(m.Source); err != nil {
			return nil, fmt.Errorf("record that steps can write %s: %w", m.Source, err)
		}
	}
	return mounts, nil
}

// checkMount checks the mount with the given index, whose source was asked for by another path.
func (r *Runner) checkMount(askedFor string, mounts []Mount, index int) error {
	m := mounts[index]
	if err := r.checkLinks(askedFor, m.Source); err != nil {
		return err
	}
	if err := r.checkRoots(m); err != nil {
		return err
	}
	return checkDestination(m, mounts[:index], mounts)
}

// checkDestination refuses a place at which a mount cannot be, or cannot be made safely.
func checkDestination(m Mount, earlier, all []Mount) error {
	place := m.Destination
	switch {
	case !filepath.IsAbs(place):
		return fmt.Errorf("the destination %q is not an absolute path", place)
	case place == "/" || within("/proc", place) || within("/dev", place):
		return guard.Refusef("the destination %s is the sandbox's own", place)
	case slices.ContainsFunc(earlier, func(e Mount) bool { return e.Destination == place }):
		return fmt.Errorf("another mount has the destination %s", place)
	}
	// bubblewrap before 0.12 follows a link while it makes a mount point.
	outer, rel, nested := mountAt(all, filepath.Dir(place))
	if !nested {
		return nil
	}
	return refuseLinks(outer.Source, filepath.Join(rel, filepath.Base(place)), place)
}

// refuseLinks fails if there is a symbolic link on the way from dir to rel, which the step sees at place.
func refuseLinks(dir, rel, place string) error {
	for ; rel != "."; rel = filepath.Dir(rel) {
		path := filepath.Join(dir, rel)
		if _, err := os.Readlink(path); err == nil {
			return guard.Refusef("the destination %s passes through the symbolic link %s", place, path)
		}
	}
	return nil
}

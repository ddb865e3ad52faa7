package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// layout is the file system that a step will see, beyond /proc, /dev and its
// scratch space. Planning it opens and mounts nothing.
type layout struct {
	binds []bind            // outermost first
	links map[string]string // symbolic links, by their place
	env   map[string]string
	dir   string // the working directory; empty for a private one
}

type bind struct {
	Mount // with a real path as its Source
	kind  bindKind
}

type bindKind int

const (
	system    bindKind = iota // of the operating system, readable by all
	program                   // part of a program installed elsewhere
	requested                 // the step asked for it, or it protects a part of such a mount
	blank                     // hides Source behind an empty file or folder
	layer                     // takes the changes to the bind that follows it
)

func (r *Runner) planLayout(spec Spec, readOnly []string) (*layout, error) {
	l := &layout{links: map[string]string{}, env: map[string]string{}}
	l.binds = []bind{{Mount{Source: "/etc", Destination: "/etc"}, system}}
	for _, dir := range []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"} {
		if target, err := os.Readlink(dir); err == nil {
			l.links[dir] = target
		} else if isDir(dir) {
			l.binds = append(l.binds, bind{Mount{Source: dir, Destination: dir}, system})
		}
	}
	mounts, err := r.resolveMounts(spec.Mounts)
	if err != nil {
		return nil, err
	}
	if l.dir = spec.Dir; !filepath.IsAbs(l.dir) {
		if l.dir = filepath.Join(firstFolder(mounts), l.dir); l.dir != "" && !filepath.IsAbs(l.dir) {
			return nil, fmt.Errorf("the working directory %s is relative, and no folder is mounted for it to be in", spec.Dir)
		}
	}
	if err := r.addPrograms(l, append([]string{spec.Args[0]}, spec.Programs...), mounts); err != nil {
		return nil, err
	}
	for _, m := range mounts {
		if err := l.addLayer(m); err != nil {
			return nil, err
		}
		l.binds = append(l.binds, bind{m, requested})
	}
	if err := l.protect(r.policy.Hidden, spec, slices.Concat(r.readOnly(), spec.ReadOnly, readOnly)); err != nil {
		return nil, err
	}
	if err := l.addTmp(spec.Tmp); err != nil {
		return nil, err
	}
	slices.SortStableFunc(l.binds, func(a, b bind) int {
		return strings.Count(a.Destination, "/") - strings.Count(b.Destination, "/")
	})
	return l, nil
}

// addTmp shows a host folder as /tmp, unless a mount is there. What will be mounted
// below /tmp is first cleared from it, since an earlier step could have left links for
// bubblewrap to follow.
func (l *layout) addTmp(dir string) error {
	if dir == "" || slices.ContainsFunc(l.binds, func(b bind) bool { return b.Destination == "/tmp" }) {
		return nil
	}
	for _, place := range l.places() {
		if rel, ok := below("/tmp", place); ok {
			first, _, _ := strings.Cut(rel, "/")
			if err := os.RemoveAll(filepath.Join(dir, first)); err != nil {
				return err
			}
		}
	}
	real, err := filepath.EvalSymlinks(dir)
	l.binds = append(l.binds, bind{Mount{Source: real, Destination: "/tmp", Writable: true, Own: true}, requested})
	return err
}

// addLayer prepares the folder that takes the changes to m, if it has one. The kernel wants
// its two parts on one mount.
func (l *layout) addLayer(m Mount) error {
	if m.Changes == "" {
		return nil
	}
	if err := errors.Join(os.MkdirAll(filepath.Join(m.Changes, "upper"), 0o755), os.MkdirAll(filepath.Join(m.Changes, "work"), 0o700)); err != nil {
		return err
	}
	real, err := filepath.EvalSymlinks(m.Changes)
	l.binds = append(l.binds, bind{Mount{Source: real, Destination: m.Destination, Own: true}, layer})
	return err
}

// places lists where the layout shows something of the host's.
func (l *layout) places() []string {
	places := slices.Collect(maps.Keys(l.links))
	for _, b := range l.binds {
		if !b.Own {
			places = append(places, b.Destination)
		}
	}
	return places
}

// resolveMounts checks the mounts that a step asks for, and gives them real
// sources.
func (r *Runner) resolveMounts(asked []Mount) ([]Mount, error) {
	mounts := slices.Clone(asked)
	for i := range mounts {
		m := &mounts[i]
		var err error
		if m.Source, err = filepath.EvalSymlinks(m.Source); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the mount source %s does not exist", asked[i].Source)
		} else if err != nil {
			return nil, fmt.Errorf("mount %s: %w", asked[i].Source, err)
		}
		if m.Writable {
			r.NoteWritten(m.Source)
		}
	}
	for i, m := range mounts {
		if err := cmp.Or(r.checkLinks(asked[i].Source, m.Source), r.checkRoots(m), checkDestination(m, mounts[:i], mounts)); err != nil {
			return nil, fmt.Errorf("mount %s: %w", asked[i].Source, err)
		}
	}
	return mounts, nil
}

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
	for path := filepath.Join(outer.Source, rel, filepath.Base(place)); path != outer.Source; path = filepath.Dir(path) {
		if _, err := os.Readlink(path); err == nil {
			return guard.Refusef("the destination %s passes through the symbolic link %s", place, path)
		}
	}
	return nil
}

// addPrograms shows host programs at their own paths, as far as nothing else is
// there.
func (r *Runner) addPrograms(l *layout, names []string, mounts []Mount) error {
	in := &install{runner: r, links: map[string]string{}, env: l.env}
	for _, name := range names {
		if strings.Contains(name, "/") && !filepath.IsAbs(name) {
			name = filepath.Join(cmp.Or(l.dir, scratchDir), name)
		}
		if m, rel, mounted := mountAt(mounts, name); mounted {
			// A step may have written this script, so it can only choose from PATH.
			found := interpreters(filepath.Join(m.Source, rel))
			if len(found) < 2 || strings.Contains(found[1], "/") {
				continue
			}
			name = found[1]
		}
		if name != ownImage && r.Shows(name) { // inside, that is the supervisor's
			in.add(name, 0)
		}
	}
	for _, name := range in.names {
		// The link out of a virtual environment is the usual case, and leads
		// only to a program.
		if err := r.checkLinks(name, ""); err != nil && !exists(filepath.Dir(filepath.Dir(name)), "pyvenv.cfg") {
			return fmt.Errorf("program %s: %w", name, err)
		}
	}
	taken := func(place string) bool {
		_, _, mounted := mountAt(mounts, place)
		_, linked := l.links["/"+strings.Split(place, "/")[1]]
		return mounted || linked || slices.ContainsFunc(l.binds, func(b bind) bool { return within(b.Destination, place) })
	}
	slices.Sort(in.paths) // so that a folder comes before its content
	for _, path := range in.paths {
		if !taken(path) {
			l.binds = append(l.binds, bind{Mount{Source: path, Destination: path}, program})
		}
	}
	for _, place := range slices.Sorted(maps.Keys(in.links)) {
		if !taken(place) {
			l.links[place] = in.links[place]
		}
	}
	return nil
}

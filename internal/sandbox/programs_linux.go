package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// addPrograms shows host programs at their own paths, as far as nothing else is there.
func (r *Runner) addPrograms(l *layout, names []string, mounts []Mount) error {
	in := &install{runner: r, links: map[string]string{}, env: l.env}
	for _, name := range names {
		name = hostProgram(name, cmp.Or(l.dir, scratchDir), mounts)
		// In the sandbox, ownImage is the supervisor's binary, and needs no mount.
		if name != "" && name != ownImage && r.Shows(name) {
			in.add(name, 0)
		}
	}
	for _, name := range in.names {
		// A virtual environment's python is a link out of it, and leads only to a program.
		inVirtualEnv := exists(filepath.Dir(filepath.Dir(name)), "pyvenv.cfg")
		if err := r.checkLinks(name, ""); err != nil && !inVirtualEnv {
			return fmt.Errorf("program %s: %w", name, err)
		}
	}

	slices.Sort(in.paths) // A folder then comes before its content.
	for _, path := range in.paths {
		if !l.isOccupied(path, mounts) {
			l.binds = append(l.binds, bind{Mount{Source: path, Destination: path}, program})
		}
	}
	for _, place := range slices.Sorted(maps.Keys(in.links)) {
		if !l.isOccupied(place, mounts) {
			l.links[place] = in.links[place]
		}
	}
	return nil
}

// hostProgram returns the host's program that a command needs, or "" for none. For a script in a
// mount, that is its interpreter. A step may have written the script, so it can only choose one
// from PATH, as with #!/usr/bin/env.
func hostProgram(name, dir string, mounts []Mount) string {
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	m, rel, mounted := mountAt(mounts, name)
	if !mounted {
		return name
	}
	found := interpreters(filepath.Join(m.Source, rel))
	if len(found) < 2 || strings.Contains(found[1], "/") {
		return ""
	}
	return found[1]
}

// isOccupied reports whether the sandbox already has something at a place, or above it.
func (l *layout) isOccupied(place string, mounts []Mount) bool {
	_, _, mounted := mountAt(mounts, place)
	_, linked := l.links["/"+strings.Split(place, "/")[1]]
	return mounted || linked || slices.ContainsFunc(l.binds, func(b bind) bool { return within(b.Destination, place) })
}

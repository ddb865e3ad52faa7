package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// addPrograms shows host programs at their own paths, as far as nothing else is there.
func (r *Runner) addPrograms(l *layout, names []string, mounts []Mount) error {
	in := &install{runner: r, links: map[string]string{}, env: l.env, libraries: map[string]bool{}}
	in.loaderFolders = sync.OnceValue(func() []string { return readLoaderFolders("/etc/ld.so.conf") })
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

	l.showInstall(in, mounts)
	return nil
}

func (l *layout) showInstall(in *install, mounts []Mount) {
	slices.Sort(in.paths) // A folder then comes before its content.
	var shown []bind
	for _, path := range in.paths {
		if !l.isOccupied(path, mounts) {
			b := bind{Mount{Source: path, Destination: path}, program}
			shown = append(shown, b)
			l.binds = append(l.binds, b)
		}
	}
	for _, path := range realPaths(in.hidden) {
		for _, b := range shown {
			if !l.isHiddenOrMounted(path, mounts) {
				l.binds = append(l.binds, l.cover(b, path, blank)...)
			}
		}
	}
	if len(shown) > 0 {
		in.linkSearchPath(shown)
	}
	for _, place := range slices.Sorted(maps.Keys(in.links)) {
		l.addLink(place, in.links[place], mounts)
	}
}

// isHiddenOrMounted reports whether a place has a cover already, or the step has a mount that shows it or lies in it.
func (l *layout) isHiddenOrMounted(place string, mounts []Mount) bool {
	overlaps := func(m Mount) bool { return within(place, m.Destination) || within(m.Destination, place) }
	return l.hasBindAt(place) || slices.ContainsFunc(mounts, overlaps)
}

// linkSearchPath keeps the folders on PATH that are links to what is shown. With Nix they all are, as
// with ~/.nix-profile/bin, and a shell would otherwise find none of the programs that nobody has named.
func (in *install) linkSearchPath(shown []bind) {
	for _, dir := range filepath.SplitList(searchPath()) {
		dir = filepath.Clean(dir)
		real, err := filepath.EvalSymlinks(dir)
		if err != nil || real == dir || !slices.ContainsFunc(shown, func(b bind) bool { return within(b.Source, real) }) {
			continue
		}
		in.links[dir] = real
		// A script in current/bin looks for its libraries in current/lib, so the link must be where the host has it.
		prefix := filepath.Dir(dir)
		target, _ := filepath.EvalSymlinks(prefix) // It lies on the way to the folder.
		if _, err := os.Readlink(prefix); err == nil && target == filepath.Dir(real) && !isPersonal(target) {
			in.links[prefix] = target
		}
	}
}

// addLink adds a symbolic link, unless something else is at its place or below it. Links to folders
// must be added before the links in them.
func (l *layout) addLink(place, target string, mounts []Mount) {
	for dir := filepath.Dir(place); dir != "/"; dir = filepath.Dir(dir) {
		if _, linked := l.links[dir]; linked {
			return // It leads to a folder of the host's, which has this link.
		}
	}
	holdsMount := slices.ContainsFunc(mounts, func(m Mount) bool { return within(place, m.Destination) })
	if !holdsMount && !l.isOccupied(place, mounts) {
		l.links[place] = target
	}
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

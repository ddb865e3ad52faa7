package sandbox

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox/gitguard"
)

// layout is the file system that a step will see, beyond /proc, /dev and its
// scratch space. Planning it mounts nothing.
type layout struct {
	binds []bind            // outermost first
	links map[string]string // symbolic links, by their place
	env   map[string]string
	dir   string // the working directory; empty for a private one

	// repositories is nil if the step can write no folder of the user's.
	repositories *gitguard.Guard
}

// bind is one mount that bubblewrap will make.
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
	layer                     // holds changes to the next bind that is no layer
)

// planLayout decides what a step will see. It returns a layout even with an error, because the
// caller must close its repositories.
func (r *Runner) planLayout(ctx context.Context, spec Spec, readOnly []string) (*layout, error) {
	l := systemLayout()
	mounts, err := r.resolveMounts(spec.Mounts)
	if err != nil {
		return l, err
	}
	l.dir, err = workingDirectory(spec.Dir, mounts)
	if err != nil {
		return l, err
	}
	if err := r.addPrograms(l, append([]string{spec.Args[0]}, spec.Programs...), mounts); err != nil {
		return l, err
	}
	l.addAskedLinks(spec.Links, mounts)
	for _, m := range mounts {
		l.binds = append(l.binds, bind{m, requested})
	}
	if err := l.addProtections(spec, r.policy.Hidden, slices.Concat(r.readOnly(), spec.ReadOnly, readOnly)); err != nil {
		return l, err
	}
	if err := r.addLayers(ctx, l); err != nil {
		return l, err
	}
	if err := l.addTmp(spec.Tmp); err != nil {
		return l, err
	}
	slices.SortStableFunc(l.binds, func(a, b bind) int {
		return strings.Count(a.Destination, "/") - strings.Count(b.Destination, "/")
	})
	return l, nil
}

// addAskedLinks adds the links to folders that a step has asked for. They replace the links to programs in those folders.
func (l *layout) addAskedLinks(links map[string]string, mounts []Mount) {
	for _, place := range slices.Sorted(maps.Keys(links)) {
		if slices.ContainsFunc(l.binds, func(b bind) bool { return within(place, b.Destination) }) {
			continue
		}
		l.addLink(place, links[place], mounts)
		if l.links[place] == links[place] {
			maps.DeleteFunc(l.links, func(other, _ string) bool { return other != place && within(place, other) })
		}
	}
}

func systemFolders() []string {
	return []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}
}

// systemLayout returns a layout with only the operating system in it.
func systemLayout() *layout {
	l := &layout{links: map[string]string{}, env: map[string]string{}}
	l.binds = []bind{{Mount{Source: "/etc", Destination: "/etc"}, system}}
	for _, dir := range systemFolders() {
		if target, err := os.Readlink(dir); err == nil {
			l.links[dir] = target
			continue
		}
		if isDir(dir) {
			l.binds = append(l.binds, bind{Mount{Source: dir, Destination: dir}, system})
		}
	}
	return l
}

// workingDirectory takes a relative path as lying in the first mounted folder. It returns "" if
// there is neither a path nor such a folder.
func workingDirectory(given string, mounts []Mount) (string, error) {
	if filepath.IsAbs(given) {
		return given, nil
	}
	dir := filepath.Join(firstFolder(mounts), given)
	if dir != "" && !filepath.IsAbs(dir) {
		return "", fmt.Errorf("the working directory %s is relative, and no folder is mounted for it to be in", given)
	}
	return dir, nil
}

// addProtections covers all that the step must not see or change in its mounts. What is hidden from
// every step has no spared folder.
func (l *layout) addProtections(spec Spec, alwaysHidden, readOnly []string) error {
	allHidden := slices.Concat(alwaysHidden, spec.Hidden)
	private, err := l.hiddenFromAgents(spec, allHidden)
	if err != nil {
		return err
	}
	if err := l.guardRepositories(spec, allHidden, readOnly); err != nil {
		return err
	}
	hidden, err := findProtected(slices.Concat(alwaysHidden, private), "")
	if err != nil {
		return err
	}
	hiddenFromStep, err := findProtected(spec.Hidden, spec.Spared)
	if err != nil {
		return err
	}
	unchangeable, err := findProtected(readOnly, "")
	if err != nil {
		return err
	}
	return l.protect(append(hidden, hiddenFromStep...), unchangeable)
}

// addTmp shows a host folder as /tmp, unless a mount is there. What will be mounted
// below /tmp is first cleared from it, since an earlier step could have left links for
// bubblewrap to follow.
func (l *layout) addTmp(dir string) error {
	if dir == "" || l.hasBindAt("/tmp") {
		return nil
	}
	places := slices.Collect(maps.Keys(l.links))
	for _, b := range l.binds {
		places = append(places, b.Destination)
	}
	for _, place := range places {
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

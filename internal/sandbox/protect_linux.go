package sandbox

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// protectedPath is a host path that a step must not see, or must not change.
type protectedPath struct {
	real  string
	links []string // the symbolic links on the way to it
	// spared is the name of a folder in it that is not protected, or "".
	spared string
}

func (p protectedPath) holds(path string) bool {
	return within(p.real, path) && (p.spared == "" || !within(filepath.Join(p.real, p.spared), path))
}

type protectedPaths []protectedPath

func (list protectedPaths) hold(path string) bool {
	return slices.ContainsFunc(list, func(p protectedPath) bool { return p.holds(path) })
}

// findProtected resolves paths. It leaves out those that do not exist, because covering one would
// leave an empty file in the user's folder.
func findProtected(paths []string, spared string) (protectedPaths, error) {
	var found protectedPaths
	for _, path := range paths {
		real, links, err := resolve(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, protectedPath{real: real, links: links, spared: spared})
	}
	return found, nil
}

// protect covers host paths wherever a bind shows them. A hidden path is covered with something
// empty, and a read-only one with itself.
func (l *layout) protect(hidden, readOnly protectedPaths) error {
	var covers []bind
	for _, b := range l.binds {
		more, err := l.coversFor(b, hidden, readOnly)
		if err != nil {
			return err
		}
		covers = append(covers, more...)
	}
	for _, c := range covers {
		isHiddenAnyway := hidden.hold(filepath.Dir(c.Source)) || c.kind != blank && hidden.hold(c.Source)
		if !l.hasBindAt(c.Destination) && !isHiddenAnyway {
			l.binds = append(l.binds, c)
		}
	}
	for i, b := range l.binds {
		if readOnly.hold(b.Source) {
			l.binds[i].Writable = false
		}
	}
	return nil
}

// coversFor returns the binds that keep the protected paths safe where b shows them.
func (l *layout) coversFor(b bind, hidden, readOnly protectedPaths) ([]bind, error) {
	if b.Own {
		return nil, nil
	}
	var covers []bind
	for _, p := range hidden {
		if err := p.checkLinks(b); err != nil {
			return nil, err
		}
		if b.kind == requested && p.holds(b.Source) {
			return nil, guard.Refusef("mount %s: no step may see %s", b.Source, p.real)
		}
		covers = append(covers, l.cover(b, p.real, blank)...)
	}
	if !b.Writable {
		return covers, nil
	}
	for _, p := range readOnly {
		if err := p.checkLinks(b); err != nil {
			return nil, err
		}
		covers = append(covers, l.cover(b, p.real, requested)...)
	}
	return covers, nil
}

// checkLinks refuses a bind in which the step could replace a link on the way to p. Nothing can be
// mounted on a link, so it cannot be protected.
func (p protectedPath) checkLinks(b bind) error {
	for _, link := range p.links {
		if b.Writable && within(b.Source, link) {
			const message = "%s must be safe from the step, which could replace the symbolic link %s that leads there; use the real path"
			return guard.Refusef(message, p.real, link)
		}
	}
	return nil
}

// cover returns the binds that cover a host path where b shows it. There are none if it does not.
func (l *layout) cover(b bind, path string, kind bindKind) []bind {
	rel, shown := below(b.Source, path)
	if !shown || !l.isInnermost(b, filepath.Join(b.Destination, rel)) {
		return nil
	}
	return append([]bind{b.part(rel, kind)}, b.pinParents(rel)...)
}

// part returns a bind of something in b, at the place where b shows it.
func (b bind) part(rel string, kind bindKind) bind {
	return bind{Mount{Source: filepath.Join(b.Source, rel), Destination: filepath.Join(b.Destination, rel), Writable: b.Writable}, kind}
}

// pinParents returns binds that make mount points of the folders above something in b. The step
// could otherwise rename such a folder, together with the cover in it, and put a new one in its place.
func (b bind) pinParents(rel string) []bind {
	var pins []bind
	for dir := filepath.Dir(rel); b.Writable && dir != "."; dir = filepath.Dir(dir) {
		pins = append(pins, b.part(dir, requested))
	}
	return pins
}

func (l *layout) hasBindAt(place string) bool {
	return slices.ContainsFunc(l.binds, func(b bind) bool { return b.Destination == place })
}

// isInnermost reports whether a place in the sandbox belongs to b.
func (l *layout) isInnermost(b bind, place string) bool {
	found := l.innermost(place)
	return found.Source == b.Source && found.Destination == b.Destination && found.kind == b.kind
}

// innermost returns the bind that a place in the sandbox belongs to.
func (l *layout) innermost(place string) (found bind) {
	for _, b := range l.binds {
		if within(b.Destination, place) && len(b.Destination) >= len(found.Destination) {
			found = b
		}
	}
	return found
}

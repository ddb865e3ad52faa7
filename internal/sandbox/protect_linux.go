package sandbox

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// protected is a host path that steps must not see, or must not change.
type protected struct {
	real   string
	links  []string // on the way to it
	hidden bool
	spared string // the name of a folder in it
}

func (p protected) holds(path string) bool {
	return within(p.real, path) && (p.spared == "" || !within(filepath.Join(p.real, p.spared), path))
}

// protect covers host paths wherever a bind shows them: the hidden ones with
// something empty, and the others with themselves, read-only.
func (l *layout) protect(always []string, spec Spec, readOnly []string) error {
	var all []protected
	hidden := slices.Concat(always, spec.Hidden)
	for i, path := range slices.Concat(hidden, readOnly) {
		real, links, err := resolve(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue // covering it would leave an empty file in the user's folder
		} else if err != nil {
			return err
		}
		p := protected{real: real, links: links, hidden: i < len(hidden)}
		if p.hidden && i >= len(always) {
			p.spared = spec.Spared
		}
		all = append(all, p)
	}
	inside := func(hidden bool, path string) bool {
		return slices.ContainsFunc(all, func(p protected) bool { return p.hidden == hidden && p.holds(path) })
	}

	var covers []bind
	for _, b := range l.binds {
		for _, p := range all {
			more, err := l.covers(b, p)
			if err != nil {
				return err
			}
			covers = append(covers, more...)
		}
	}
	for _, c := range covers {
		taken := slices.ContainsFunc(l.binds, func(b bind) bool { return b.Destination == c.Destination })
		behindBlank := inside(true, filepath.Dir(c.Source)) || c.kind != blank && inside(true, c.Source)
		if !taken && !behindBlank {
			l.binds = append(l.binds, c)
		}
	}
	for i, b := range l.binds {
		l.binds[i].Writable = b.Writable && !inside(false, b.Source)
	}
	return nil
}

// covers returns the binds that keep p safe where b shows it.
func (l *layout) covers(b bind, p protected) ([]bind, error) {
	if b.Own || !p.hidden && !b.Writable {
		return nil, nil
	}
	for _, link := range p.links {
		// Nothing can be mounted on a link.
		if b.Writable && within(b.Source, link) {
			return nil, guard.Refusef("%s must be safe from the step, which could replace the symbolic link %s that leads there; use the real path", p.real, link)
		}
	}
	if p.hidden && b.kind == requested && p.holds(b.Source) {
		return nil, guard.Refusef("mount %s: no step may see %s", b.Source, p.real)
	}
	rel, shown := below(b.Source, p.real)
	if !shown || l.innermost(filepath.Join(b.Destination, rel)) != b {
		return nil, nil
	}
	at := func(rel string, kind bindKind) bind {
		return bind{Mount{Source: filepath.Join(b.Source, rel), Destination: filepath.Join(b.Destination, rel), Writable: b.Writable}, kind}
	}
	covers := []bind{at(rel, requested)}
	if p.hidden {
		covers[0].kind = blank
	}
	// A folder on the way could be renamed, cover and all, and a new one put in
	// its place. A mount point cannot.
	for dir := filepath.Dir(rel); b.Writable && dir != "."; dir = filepath.Dir(dir) {
		covers = append(covers, at(dir, requested))
	}
	return covers, nil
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

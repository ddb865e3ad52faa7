package taint

import (
	"slices"
	"strings"
)

// Places are the files and folders that untrusted data may have been written to.
type Places []place

type place struct {
	path   string
	origin *Origin
}

// With returns the places with one more. That is left out if its origin is nil, or if it lies in one
// of the others.
func (ps Places) With(path string, o *Origin) Places {
	if o == nil || slices.ContainsFunc(ps, func(p place) bool { return Within(p.path, path) }) {
		return ps
	}
	return append(slices.Clip(ps), place{path, o})
}

// Union returns the places of both.
func (ps Places) Union(other Places) Places {
	for _, p := range other {
		ps = ps.With(p.path, p.origin)
	}
	return ps
}

// Of returns the origin of untrusted data that may be found at, or below, any of the paths.
func (ps Places) Of(paths []string) *Origin {
	for _, p := range ps {
		overlaps := func(path string) bool { return Within(p.path, path) || Within(path, p.path) }
		if slices.ContainsFunc(paths, overlaps) {
			return p.origin
		}
	}
	return nil
}

// All yields each place's path and origin.
func (ps Places) All(yield func(string, *Origin) bool) {
	for _, p := range ps {
		if !yield(p.path, p.origin) {
			return
		}
	}
}

// Within reports whether a clean path is dir, or lies below it.
func Within(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

// Package taint has the mark that untrusted data carries: where it came from, and
// by which way. A nil *Origin or *Marks means trusted, and every method takes one.
package taint

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Origin is the last stop on the way that untrusted data has come.
type Origin struct {
	stop string
	from *Origin
}

// From returns the origin of data that comes straight from source.
func From(source string) *Origin { return &Origin{stop: source} }

// Then returns the origin of what was made of the data at a further stop.
func (o *Origin) Then(stop string) *Origin {
	if o == nil || o.stop == stop {
		return o
	}
	return &Origin{stop, o}
}

// Source returns where the way begins.
func (o *Origin) Source() (source string) {
	for ; o != nil; o = o.from {
		source = o.stop
	}
	return source
}

// String returns the way, from its source. The middle of a long one is left out.
func (o *Origin) String() string { return strings.Join(o.Stops(), " → ") }

// Files is the field under which [Marks] keep an item's binary data.
const Files = "$binary"

// Marks say which of an item's top-level fields are untrusted. They are shared
// between items, and never changed.
type Marks struct {
	fields map[string]*Origin
	rest   *Origin // of every other field
	any    *Origin
}

// Mark returns marks with the given origins, or nil if all are nil.
func Mark(rest *Origin, fields map[string]*Origin) *Marks {
	m := &Marks{fields, rest, rest}
	first := ""
	for name, o := range fields {
		if rest == nil && o != nil && (m.any == nil || name < first) {
			m.any, first = o, name
		}
	}
	if m.any == nil {
		return nil
	}
	return m
}

// Of returns the origin of one field, or with "" that of the whole item.
func (m *Marks) Of(field string) *Origin {
	if m == nil {
		return nil
	} else if field == "" {
		return m.any
	} else if o, listed := m.fields[field]; listed {
		return o
	}
	return m.rest
}

// With returns the marks with some fields given new origins.
func (m *Marks) With(fields map[string]*Origin) *Marks {
	if m == nil {
		return Mark(nil, fields)
	}
	all := map[string]*Origin{}
	maps.Copy(all, m.fields)
	maps.Copy(all, fields)
	return Mark(m.rest, all)
}

// Union returns marks under which a field is untrusted if it is under either. They
// are m itself if other adds nothing.
func (m *Marks) Union(other *Marks) *Marks {
	if m == nil || other == nil || m == other {
		return cmp.Or(m, other)
	}
	fields, adds := map[string]*Origin{}, m.rest == nil && other.rest != nil
	for _, listed := range []map[string]*Origin{m.fields, other.fields} {
		for name := range listed {
			fields[name] = cmp.Or(m.of(name), other.of(name))
			adds = adds || fields[name] != m.of(name)
		}
	}
	if !adds {
		return m
	}
	return Mark(cmp.Or(m.rest, other.rest), fields)
}

// of is Of, where "" is a name like any other.
func (m *Marks) of(field string) *Origin {
	if o, listed := m.fields[field]; listed {
		return o
	}
	return m.rest
}

// Places are the files and folders that untrusted data may have been written to.
// Like marks, they are never changed.
type Places []place

type place struct {
	path   string
	origin *Origin
}

// With returns the places and one more, unless it lies in one of them.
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

// Of returns the origin of what may be found at, or below, any of the paths.
func (ps Places) Of(paths []string) *Origin {
	for _, p := range ps {
		if slices.ContainsFunc(paths, func(path string) bool { return Within(p.path, path) || Within(path, p.path) }) {
			return p.origin
		}
	}
	return nil
}

// Within reports whether a clean path is dir, or lies below it.
func Within(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

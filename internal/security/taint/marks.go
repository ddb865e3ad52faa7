package taint

import (
	"cmp"
	"maps"
)

// Files is the field under which [Marks] keep the origin of an item's binary data.
const Files = "$binary"

// Marks say which of an item's top-level fields are untrusted.
type Marks struct {
	fields map[string]*Origin
	// rest is the origin of every field that fields does not list.
	rest *Origin
	// whole is one of those origins, which stands for the item as a whole. It is never nil.
	whole *Origin
}

// Mark returns marks with the given origins for the listed fields, and rest for all others. It
// returns nil if all of them are nil.
func Mark(rest *Origin, fields map[string]*Origin) *Marks {
	whole := rest
	if whole == nil {
		whole = firstOrigin(fields)
	}
	if whole == nil {
		return nil
	}
	return &Marks{fields: fields, rest: rest, whole: whole}
}

// firstOrigin returns the origin of the untrusted field whose name sorts first, so that messages do
// not depend on the order of a map.
func firstOrigin(fields map[string]*Origin) *Origin {
	var first *Origin
	firstName := ""
	for name, o := range fields {
		if o != nil && (first == nil || name < firstName) {
			first, firstName = o, name
		}
	}
	return first
}

// Parts returns the arguments with which [Mark] makes the same marks. The map must not be changed.
func (m *Marks) Parts() (rest *Origin, fields map[string]*Origin) { return m.rest, m.fields }

// Of returns the origin of one field, or with "" that of the whole item.
func (m *Marks) Of(field string) *Origin {
	if m == nil {
		return nil
	}
	if field == "" {
		return m.whole
	}
	return m.ofField(field)
}

// ofField is like Of, but treats "" as a name like any other.
func (m *Marks) ofField(field string) *Origin {
	if o, listed := m.fields[field]; listed {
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

// Union returns marks under which a field is untrusted if it is under either. It returns m itself
// if other adds nothing, so a caller can compare pointers to see a change.
func (m *Marks) Union(other *Marks) *Marks {
	if m == nil || other == nil || m == other {
		return cmp.Or(m, other)
	}
	fields := map[string]*Origin{}
	changed := m.rest == nil && other.rest != nil
	for _, listed := range []map[string]*Origin{m.fields, other.fields} {
		for name := range listed {
			fields[name] = cmp.Or(m.ofField(name), other.ofField(name))
			changed = changed || fields[name] != m.ofField(name)
		}
	}
	if !changed {
		return m
	}
	return Mark(cmp.Or(m.rest, other.rest), fields)
}

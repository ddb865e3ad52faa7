package value

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// indexAbove is the size from which an object also keeps a map. Below it a
// scan is quicker, and most items are that small.
const indexAbove = 16

// Object is a JSON object that remembers the order of its keys. The zero value
// is empty and ready to use; a nil *Object can be read.
type Object struct {
	members []member
	// extra is nil for most objects, which keeps them small.
	extra *extra
}

type extra struct {
	// index has the position of each key, for a large object.
	index map[string]int
	// lines has the line of each key, for an object whose reader has noted that.
	lines map[string]int
}

type member struct {
	key   string
	value any
}

// NewObject builds an object from alternating keys and values.
func NewObject(pairs ...any) *Object {
	o := &Object{members: make([]member, 0, len(pairs)/2)}
	for i := 0; i < len(pairs); i += 2 {
		o.Set(pairs[i].(string), pairs[i+1])
	}
	return o
}

// Len returns the number of keys.
func (o *Object) Len() int {
	if o == nil {
		return 0
	}
	return len(o.members)
}

func (o *Object) find(key string) int {
	if o == nil {
		return -1
	}
	if o.index() == nil {
		return slices.IndexFunc(o.members, func(m member) bool { return m.key == key })
	}
	if i, ok := o.extra.index[key]; ok {
		return i
	}
	return -1
}

// Lookup returns the value of key and whether it is present.
func (o *Object) Lookup(key string) (any, bool) {
	if i := o.find(key); i >= 0 {
		return o.members[i].value, true
	}
	return nil, false
}

// Get returns the value of key, or nil.
func (o *Object) Get(key string) any {
	v, _ := o.Lookup(key)
	return v
}

// Has reports whether key is present.
func (o *Object) Has(key string) bool { return o.find(key) >= 0 }

// Set gives key a value. A key that exists keeps its place.
func (o *Object) Set(key string, v any) {
	if i := o.find(key); i >= 0 {
		o.members[i].value = v
		return
	}
	o.members = append(o.members, member{key, v})
	if index := o.index(); index != nil {
		index[key] = len(o.members) - 1
	} else {
		o.reindex()
	}
}

// Delete removes key if it is present.
func (o *Object) Delete(key string) {
	if i := o.find(key); i >= 0 {
		o.members = slices.Delete(o.members, i, i+1)
		o.reindex()
	}
}

func (o *Object) index() map[string]int {
	if o.extra == nil {
		return nil
	}
	return o.extra.index
}

func (o *Object) reindex() {
	if o.extra != nil {
		o.extra.index = nil
	}
	if len(o.members) <= indexAbove {
		return
	}
	o.extra = cmp.Or(o.extra, &extra{})
	o.extra.index = make(map[string]int, len(o.members))
	for i, m := range o.members {
		o.extra.index[m.key] = i
	}
}

// Line returns the line of a file on which a key stands, or with "" the one on which the object
// begins. It returns 0 if that is not known.
func (o *Object) Line(key string) int {
	if o == nil || o.extra == nil {
		return 0
	}
	return o.extra.lines[key]
}

// SetLine notes what [Object.Line] returns.
func (o *Object) SetLine(key string, line int) {
	o.extra = cmp.Or(o.extra, &extra{})
	if o.extra.lines == nil {
		o.extra.lines = map[string]int{}
	}
	o.extra.lines[key] = line
}

// All yields the keys and values in order.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for i := range o.Len() {
			if !yield(o.members[i].key, o.members[i].value) {
				return
			}
		}
	}
}

// Clone returns a shallow copy that may be changed.
func (o *Object) Clone() *Object {
	if o == nil {
		return &Object{}
	}
	clone := &Object{members: slices.Clone(o.members)}
	if o.extra != nil {
		clone.extra = &extra{index: maps.Clone(o.extra.index), lines: maps.Clone(o.extra.lines)}
	}
	return clone
}

// Merge sets every key of other on o.
func (o *Object) Merge(other *Object) {
	for key, v := range other.All() {
		o.Set(key, v)
	}
}

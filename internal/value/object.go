package value

import (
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
	index   map[string]int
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
	if o.index == nil {
		return slices.IndexFunc(o.members, func(m member) bool { return m.key == key })
	}
	if i, ok := o.index[key]; ok {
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
	if o.index != nil {
		o.index[key] = len(o.members) - 1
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

func (o *Object) reindex() {
	o.index = nil
	if len(o.members) > indexAbove {
		o.index = make(map[string]int, len(o.members))
		for i, m := range o.members {
			o.index[m.key] = i
		}
	}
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
	return &Object{members: slices.Clone(o.members), index: maps.Clone(o.index)}
}

// Merge sets every key of other on o.
func (o *Object) Merge(other *Object) {
	for key, v := range other.All() {
		o.Set(key, v)
	}
}

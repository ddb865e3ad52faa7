package expr

import (
	"errors"
	"slices"
	"strconv"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// A large list or object is not copied into JavaScript. The script gets a handle, by which lib/large.js
// asks for its members. The handles last until the step ends.

// maxHandles bounds the handles of one step. Past it, values are copied however large they are.
const maxHandles = 1_000_000

var errNoSuchHandle = errors.New("the data of another step cannot be read any more")

// offer returns {value} for a small value, and {handle, count, isList} for a large one. Besides JSON, it
// takes a list of items.
func (r *realm) offer(v any) *value.Object {
	count, isList := countMembers(v)
	if count == 0 || !isLarge(v) || len(r.large) == maxHandles {
		return value.NewObject("value", asJSON(v))
	}
	r.large = append(r.large, v)
	return value.NewObject("handle", value.Int(r.firstHandle+len(r.large)-1), "count", value.Int(count), "isList", isList)
}

func countMembers(v any) (count int, isList bool) {
	switch v := v.(type) {
	case []value.Item:
		return len(v), true
	case []any:
		return len(v), true
	case *value.Object:
		return v.Len(), false
	}
	return 0, false
}

func isLarge(v any) bool {
	const manyItems = 100
	if items, isItems := v.([]value.Item); isItems {
		return len(items) > manyItems || value.IsLarge(value.Bare(items))
	}
	return value.IsLarge(v)
}

func asJSON(v any) any {
	if items, isItems := v.([]value.Item); isItems {
		return value.Wrapped(items)
	}
	return v
}

// forgetHandles ends those of a step. Their numbers are not used again, since a script may have kept a view.
func (r *realm) forgetHandles() {
	r.firstHandle += len(r.large)
	r.large = nil
}

func (r *realm) lookUp(handle int) (any, error) {
	index := handle - r.firstHandle
	if index < 0 || index >= len(r.large) {
		return nil, errNoSuchHandle
	}
	return r.large[index], nil
}

func (r *realm) whole(handle int) (any, error) {
	v, err := r.lookUp(handle)
	return asJSON(v), err
}

// member offers a member of a large value, or returns nil if there is none.
func (r *realm) member(handle int, key string) (any, error) {
	container, err := r.lookUp(handle)
	if err != nil {
		return nil, err
	}
	if v, found := memberOf(container, key); found {
		return r.offer(v), nil
	}
	return nil, nil
}

func memberOf(container any, key string) (_ any, found bool) {
	if object, isObject := container.(*value.Object); isObject {
		return object.Lookup(key)
	}
	index, err := strconv.Atoi(key)
	if count, _ := countMembers(container); err != nil || index < 0 || index >= count {
		return nil, false
	}
	if items, isItems := container.([]value.Item); isItems {
		return items[index].Wrapped(), true
	}
	return container.([]any)[index], true
}

// rebuild returns the value that a script has described, which may be undefined. That is either {value},
// or {handle, members} with a key and a description for each member that the script has touched. The
// result shares all other members with the handle's value, and is that value if nothing has changed.
func (r *realm) rebuild(description any) (any, error) {
	described, _ := description.(*value.Object)
	if !described.Has("handle") {
		if v, isDefined := described.Lookup("value"); isDefined {
			return v, nil
		}
		return value.Undefined{}, nil
	}
	original, err := r.whole(value.Whole(described.Get("handle")))
	if err != nil {
		return nil, err
	}
	changes := &value.Object{}
	members, _ := described.Get("members").([]any)
	for _, pair := range members {
		key, _ := value.Path{"0"}.Get(pair)
		description, _ := value.Path{"1"}.Get(pair)
		v, err := r.rebuild(description)
		if err != nil {
			return nil, err
		}
		if old, existed := memberOf(original, value.Text(key)); !existed || !value.Equal(old, v) {
			changes.Set(value.Text(key), v)
		}
	}
	return withChanges(original, changes), nil
}

// withChanges returns a list or an object with some members replaced or added. It does not change the original.
func withChanges(original any, changes *value.Object) any {
	if changes.Len() == 0 {
		return original
	}
	if object, isObject := original.(*value.Object); isObject {
		object = object.Clone()
		for key, v := range changes.All() {
			object.Set(key, v)
			if v == (value.Undefined{}) {
				object.Delete(key)
			}
		}
		return object
	}
	list := slices.Clone(original.([]any))
	for key, v := range changes.All() {
		index, _ := strconv.Atoi(key)
		if index >= 0 && index < len(list) {
			list[index] = value.OrNull(v)
			continue
		}
		list = append(list, value.OrNull(v)) // A view grows only at its end.
	}
	return list
}

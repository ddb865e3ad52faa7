package value

import "slices"

// Equal reports whether two values would be written as the same JSON. It does not look into the parts that they share.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		if !ok || len(a) != len(b) {
			return false
		}
		return len(a) == 0 || &a[0] == &b[0] || slices.EqualFunc(a, b, Equal)
	case *Object:
		b, ok := b.(*Object)
		if !ok || a.Len() != b.Len() {
			return false
		}
		sameMember := func(x, y member) bool { return x.key == y.key && Equal(x.value, y.value) }
		return a.Len() == 0 || a == b || slices.EqualFunc(a.members, b.members, sameMember)
	}
	return a == b
}

// Rebase returns stored with the changes to its keys that lead from before to after. It changes none of them.
func Rebase(stored, before, after *Object) *Object {
	if stored == before {
		return after
	}
	merged := &Object{}
	for key, v := range stored.All() {
		deleted := before.Has(key) && !after.Has(key)
		if !deleted {
			merged.Set(key, v)
		}
	}
	for key, v := range after.All() {
		old, existed := before.Lookup(key)
		if !existed || !Equal(old, v) {
			merged.Set(key, v)
		}
	}
	return merged
}

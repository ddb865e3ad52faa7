package value

import (
	"math"

	"github.com/go-json-experiment/json/jsontext"
)

// ParseStored reads JSON that nightherd wrote itself, which wraps values that may already
// be as deep as is allowed.
func ParseStored(text string) (any, error) {
	return parse(text, math.MaxInt, jsontext.AllowDuplicateNames(true))
}

// Stored returns the item as the journal keeps it, but for its marks.
func (it Item) Stored() *Object {
	o := NewObject("json", it.JSON)
	if len(it.Binary) > 0 {
		o.Set("binary", List(it.Binary, func(f File) any {
			return []any{f.Field, f.ID, Int(f.Size), f.MIMEType, f.Name, f.Extension, f.Directory}
		}))
	}
	if it.From != nil {
		o.Set("from", List(it.From, func(i int) any { return Int(i) }))
	}
	if it.Failed {
		o.Set("failed", true)
	}
	return o
}

// RestoreItem reads what [Item.Stored] gave.
func RestoreItem(stored any) Item {
	o, _ := stored.(*Object)
	it := Item{From: Each(o.Get("from"), Whole), Failed: o.Has("failed")}
	it.JSON, _ = o.Get("json").(*Object)
	it.Binary = Each(o.Get("binary"), func(v any) File {
		f := append(Each(v, Text), make([]string, 7)...)
		return File{Field: f[0], ID: f[1], Size: int64(Number(f[2]).Float()), MIMEType: f[3], Name: f[4], Extension: f[5], Directory: f[6]}
	})
	return it
}

// List returns a JSON list of what f makes of each element.
func List[T any](elements []T, f func(T) any) []any {
	list := make([]any, len(elements))
	for i, e := range elements {
		list[i] = f(e)
	}
	return list
}

// Each is the reverse of [List]. It returns nil for what is not a list.
func Each[T any](v any, f func(any) T) []T {
	list, ok := v.([]any)
	if !ok {
		return nil
	}
	elements := make([]T, len(list))
	for i, e := range list {
		elements[i] = f(e)
	}
	return elements
}

// Whole returns a number as an int, and anything else as 0.
func Whole(v any) int {
	n, _ := v.(Number)
	return int(n.Float())
}

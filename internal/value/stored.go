package value

import (
	"math"

	"github.com/go-json-experiment/json/jsontext"
)

// ParseStored reads JSON that nightherd wrote itself. It has no limits, because stored
// JSON wraps values that may already be as deep and as large as is allowed.
func ParseStored(text string) (any, error) {
	return parse(text, bounds{math.MaxInt, math.MaxInt}, jsontext.AllowDuplicateNames(true))
}

// Stored returns the item as the journal keeps it. Its marks are not included.
func (it Item) Stored() *Object {
	o := NewObject("json", it.JSON)
	if len(it.Binary) > 0 {
		o.Set("binary", List(it.Binary, storeFile))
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
	json, _ := o.Get("json").(*Object)
	return Item{
		JSON:   json,
		Binary: Each(o.Get("binary"), restoreFile),
		From:   Each(o.Get("from"), Whole),
		Failed: o.Has("failed"),
	}
}

// storeFile returns a file as a list, which is shorter than an object. The order is part of the stored format.
func storeFile(f File) any {
	return []any{f.Field, f.ID, Int(f.Size), f.MIMEType, f.Name, f.Extension, f.Directory}
}

// restoreFile reads what storeFile gave. What the list lacks is left empty.
func restoreFile(stored any) File {
	var texts [7]string
	copy(texts[:], Each(stored, Text))
	return File{
		Field:     texts[0],
		ID:        texts[1],
		Size:      int64(Number(texts[2]).Float()),
		MIMEType:  texts[3],
		Name:      texts[4],
		Extension: texts[5],
		Directory: texts[6],
	}
}

// List returns a JSON list of what f makes of each element.
func List[T any](elements []T, f func(T) any) []any {
	list := make([]any, len(elements))
	for i, e := range elements {
		list[i] = f(e)
	}
	return list
}

// Each is the reverse of [List]: it converts each element of a JSON list with f. It returns nil if v is not a list.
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

// Whole returns a number as an int, dropping any fraction. It returns 0 for anything else.
func Whole(v any) int {
	n, _ := v.(Number)
	return int(n.Float())
}

package value

import "github.com/nightherd-dev/nightherd/internal/security/taint"

// Item is the unit of data that nodes receive and give.
type Item struct {
	JSON *Object
	// Binary holds the files that travel with the item.
	Binary Binary
	// Marks say what in it is untrusted. The engine sets them.
	Marks *taint.Marks

	// From lists the items of the step's input that this one was made from, by
	// index. Following it step by step gives the item's ancestry, which is how
	// $('Node').item finds its answer. It is empty when the link is unknown.
	From []int

	// Failed marks an item that stands for an error, in a step that was told
	// to continue after one.
	Failed bool
}

// Derive returns an item made from the input item with the given index.
func Derive(index int, json *Object) Item { return Item{JSON: json, From: []int{index}} }

// Passed returns the item as an output item that descends from the input item with the given index.
func (it Item) Passed(index int) Item {
	return Item{JSON: it.JSON, Binary: it.Binary, Marks: it.Marks, From: []int{index}}
}

// Wrapped returns the item in n8n's form: {"json": …}, with "binary" if it has
// files.
func (it Item) Wrapped() *Object {
	if len(it.Binary) == 0 {
		return NewObject("json", it.JSON)
	}
	return NewObject("json", it.JSON, "binary", it.Binary.Describe())
}

// Bare returns the JSON of each item.
func Bare(items []Item) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item.JSON
	}
	return list
}

// Wrapped returns the items in n8n's form: [{"json": …}, …].
func Wrapped(items []Item) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item.Wrapped()
	}
	return list
}

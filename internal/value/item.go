package value

// Item is the unit of data that nodes receive and give.
type Item struct {
	JSON *Object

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
		list[i] = NewObject("json", item.JSON)
	}
	return list
}

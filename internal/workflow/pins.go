package workflow

import (
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Pins reads pinData. For some nodes, by name, it holds the items that they give in place of running.
func (w *Workflow) Pins(problems *Problems) map[string][]value.Item {
	byNode, err := value.AsObject(w.pins)
	if err != nil && w.pins != nil {
		problems.Errorf("", "pinData", "%v", err)
	}
	names := make([]string, len(w.Nodes))
	for i, n := range w.Nodes {
		names[i] = n.Name
	}
	pins := map[string][]value.Item{}
	for name, pinned := range byNode.All() {
		if slices.Contains(names, name) {
			pins[name] = pinnedItems(name, pinned, problems)
			continue
		}
		// An export may still hold the pins of a deleted node, which is harmless. But a typo in a
		// name would really run a node that was meant to be pinned.
		closest, isClose := suggest.Closest(name, names)
		if isClose && !byNode.Has(closest) {
			problems.Errorf("", "pinData."+name, "there is no such node; did you mean %q?", closest)
			continue
		}
		problems.Warnf("", "pinData."+name, "there is no such node")
	}
	return pins
}

// pinnedItems reads the pins of one node, which are one item or a list of them.
func pinnedItems(name string, pinned any, problems *Problems) []value.Item {
	list, isList := pinned.([]any)
	if !isList {
		list = []any{pinned}
	}
	items := make([]value.Item, len(list))
	for i, v := range list {
		items[i].JSON = pinnedJSON(fmt.Sprintf("pinData.%s[%d]", name, i), v, problems)
	}
	return items
}

func pinnedJSON(field string, v any, problems *Problems) *value.Object {
	item, ok := v.(*value.Object)
	if !ok {
		problems.Errorf("", field, `expected an item such as {"json": {…}}, got %s`, value.Describe(v))
		return nil
	}
	json, wrapped := item.Get("json").(*value.Object)
	if !wrapped {
		return item // Older exports have bare items.
	}
	if files, _ := item.Get("binary").(*value.Object); files.Len() > 0 {
		problems.Errorf("", field+".binary", "binary data cannot be pinned")
	}
	return json
}

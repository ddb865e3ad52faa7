package workflow

import (
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Pins reads pinData: for some nodes, by name, the items that they are to give
// without being run.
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
		if !slices.Contains(names, name) {
			// An export may hold the pins of a deleted node. But a slip in a
			// name would run for real what was meant to be stubbed.
			if best, ok := suggest.Closest(name, names); ok && !byNode.Has(best) {
				problems.Errorf("", "pinData."+name, "there is no such node; did you mean %q?", best)
			} else {
				problems.Warnf("", "pinData."+name, "there is no such node")
			}
			continue
		}
		list, isList := pinned.([]any)
		if !isList {
			list = []any{pinned}
		}
		pins[name] = make([]value.Item, len(list))
		for i, v := range list {
			field := fmt.Sprintf("pinData.%s[%d]", name, i)
			json, ok := v.(*value.Object)
			if !ok {
				problems.Errorf("", field, `expected an item such as {"json": {…}}, got %s`, value.Describe(v))
			} else if inner, wrapped := json.Get("json").(*value.Object); wrapped { // older exports have bare items
				if files, _ := json.Get("binary").(*value.Object); files.Len() > 0 {
					problems.Errorf("", field+".binary", "binary data cannot be pinned")
				}
				json = inner
			}
			pins[name][i].JSON = json
		}
	}
	return pins
}

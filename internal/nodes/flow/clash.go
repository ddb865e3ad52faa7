package flow

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// combiner makes one item of several, by Merge's rules for fields that more than one of them has.
type combiner struct {
	// resolve is the resolveClash option: preferLast, addSuffix, or preferInput1 and so on.
	resolve string
	// shallow says that objects and lists are replaced whole, and not merged.
	shallow bool
	// skipEmpty says that null and empty text never replace a value.
	skipEmpty bool
}

func newCombiner(options node.Args) combiner {
	handling := options.Nested("clashHandling").Nested("values")
	return combiner{
		resolve:   handling.String("resolveClash"),
		shallow:   handling.String("mergeMode") == "shallowMerge",
		skipEmpty: handling.Bool("overrideEmpty"),
	}
}

// preferredInput returns the index of the input that a resolveClash option names, or -1.
func preferredInput(resolve string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(resolve, "preferInput"))
	return max(0, n) - 1
}

// suffixed returns the items with the number of their input after each field's name. It returns
// them unchanged unless clashes are resolved by addSuffix.
func (c combiner) suffixed(items []value.Item, input int) []value.Item {
	if c.resolve != "addSuffix" {
		return items
	}
	items = slices.Clone(items)
	for i, item := range items {
		items[i].JSON = &value.Object{}
		for key, v := range item.JSON.All() {
			items[i].JSON.Set(key+"_"+strconv.Itoa(input), v)
		}
	}
	return items
}

// arrange returns two inputs in the order in which to combine their items, with the preferred one last.
func (c combiner) arrange(input1, input2 []value.Item) (base, preferred []value.Item) {
	if c.resolve == "preferInput1" {
		return input2, input1
	}
	return c.suffixed(input1, 1), c.suffixed(input2, 2)
}

// combine makes one item with the fields and files of all the items. Where they clash, the later item wins.
func (c combiner) combine(items ...value.Item) value.Item {
	combined := value.Item{JSON: &value.Object{}}
	for _, item := range items {
		c.mergeInto(combined.JSON, item.JSON)
		for _, f := range item.Binary {
			combined.Binary = combined.Binary.With(f)
		}
		if !slices.Contains(combined.From, item.From[0]) {
			combined.From = append(combined.From, item.From[0])
		}
	}
	return combined
}

// mergeInto sets the fields of later on target. It changes target itself, but not the values in it, which may be shared.
func (c combiner) mergeInto(target, later *value.Object) {
	for key, v := range later.All() {
		if earlier, clashes := target.Lookup(key); clashes {
			v = c.mergeValues(earlier, v)
		}
		target.Set(key, v)
	}
}

// mergeValues returns the value of a field that two items have.
func (c combiner) mergeValues(earlier, later any) any {
	if c.skipEmpty && (later == nil || later == "") {
		return earlier
	}
	if c.shallow {
		return later
	}
	switch earlier := earlier.(type) {
	case *value.Object:
		if later, ok := later.(*value.Object); ok {
			merged := earlier.Clone()
			c.mergeInto(merged, later)
			return merged
		}
	case []any:
		if later, ok := later.([]any); ok {
			return c.mergeLists(earlier, later)
		}
	}
	return later
}

// mergeLists merges the elements at each index, and keeps the rest of the longer list.
func (c combiner) mergeLists(earlier, later []any) []any {
	shared := min(len(earlier), len(later))
	merged := append(slices.Clone(later), earlier[shared:]...)
	for i := range shared {
		merged[i] = c.mergeValues(earlier[i], later[i])
	}
	return merged
}

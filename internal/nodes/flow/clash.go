package flow

import (
	"slices"
	"strconv"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// clash is how Merge makes one item of several.
type clash struct {
	resolve         string
	shallow, filled bool // filled: an empty value replaces nothing
}

func newClash(args node.Args) clash {
	return clash{args.String("resolveClash"), args.String("mergeMode") == "shallowMerge", args.Bool("overrideEmpty")}
}

// suffixed returns items with the number of their input after each field's name,
// if that is the way.
func (c clash) suffixed(items []value.Item, input int) []value.Item {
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

// arrange returns two inputs as they are to be joined: the preferred one last.
func (c clash) arrange(a, b []value.Item) (under, over []value.Item) {
	if c.resolve == "preferInput1" {
		return b, a
	}
	return c.suffixed(a, 1), c.suffixed(b, 2)
}

// join lays each item over those before it.
func (c clash) join(items ...value.Item) value.Item {
	joined := value.Item{JSON: &value.Object{}}
	for _, item := range items {
		c.lay(joined.JSON, item.JSON)
		for _, f := range item.Binary {
			joined.Binary = joined.Binary.With(f)
		}
		if !slices.Contains(joined.From, item.From[0]) {
			joined.From = append(joined.From, item.From[0])
		}
	}
	return joined
}

// lay changes under, but nothing inside it.
func (c clash) lay(under, over *value.Object) {
	for key, v := range over.All() {
		if old, ok := under.Lookup(key); ok {
			v = c.settle(old, v)
		}
		under.Set(key, v)
	}
}

func (c clash) settle(under, over any) any {
	if c.filled && (over == nil || over == "") {
		return under
	} else if c.shallow {
		return over
	}
	switch under := under.(type) {
	case *value.Object:
		if over, ok := over.(*value.Object); ok {
			under = under.Clone()
			c.lay(under, over)
			return under
		}
	case []any:
		if over, ok := over.([]any); ok {
			both := min(len(under), len(over))
			list := append(slices.Clone(over), under[both:]...)
			for i := range both {
				list[i] = c.settle(under[i], over[i])
			}
			return list
		}
	}
	return over
}

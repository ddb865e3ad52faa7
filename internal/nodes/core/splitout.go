package core

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// SplitOut describes the node that turns a list into items.
func SplitOut() *node.Type {
	fields := node.NameList("fieldToSplitOut", "The field, or several. `$binary` makes an item of each file.")
	fields.Required = true
	return &node.Type{
		Name:     "n8n-nodes-base.splitOut",
		Summary:  "Makes an item of each element of a list, or each value of an object.",
		Versions: []float64{1},
		Params: []node.Param{
			fields,
			{
				Name:    "include",
				Kind:    node.String,
				Choices: []string{"noOtherFields", "allOtherFields", "selectedOtherFields"},
				Default: "noOtherFields",
				Doc:     "Which other fields each new item gets.",
			},
			node.NameList("fieldsToInclude", "For `selectedOtherFields`: which ones."),
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{
					Name: "destinationFieldName",
					Kind: node.String,
					Doc:  "The field to put each element in; one for each field that is split.",
				},
				node.Flag("disableDotNotation", "Read `a.b` as one name."),
				node.Flag("includeBinary", "Give each new item the binary data of the input item."),
			}},
		},
		Flow: node.Mixes,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Map(ctx, func(i int, args node.Args) ([]value.Item, error) { return splitOut(call, call.Input[i], args) })
		},
	}
}

// splitter builds the items that one input item is split into. The nth element of each split
// field goes into the nth item.
type splitter struct {
	input value.Item
	// dots says that a dot in a name leads to a nested field.
	dots bool
	// spread says that an element which is an object becomes the whole item, and not a field of it.
	spread bool

	items []value.Item
	// others is the input's JSON without the fields that have been split.
	others *value.Object
}

func splitOut(call *node.Call, input value.Item, args node.Args) ([]value.Item, error) {
	options := args.Nested("options")
	fields := args.Names("fieldToSplitOut")
	if fields == nil {
		return nil, errors.New("parameters.fieldToSplitOut: it names no field")
	}
	destinations := options.Names("destinationFieldName")
	if destinations != nil && len(destinations) != len(fields) {
		return nil, errors.New("parameters.options.destinationFieldName: give as many names as there are fields to split")
	}
	s := splitter{
		input:  input,
		dots:   !options.Bool("disableDotNotation"),
		spread: args.String("include") == "noOtherFields" && destinations == nil && len(fields) == 1,
		others: input.JSON.Clone(),
	}
	for i, name := range fields {
		if name == "$binary" {
			s.splitFiles()
			continue
		}
		name = strings.TrimPrefix(name, "$json.")
		destination := name
		if destinations != nil {
			destination = destinations[i]
		}
		if found := s.splitField(name, destination); !found {
			call.Warn("parameters.fieldToSplitOut: an item has no field %q, and gives no items for it", name)
		}
	}
	// Each item may get a copy of every other field. Once they are returned, they are counted for good.
	making := call.Memory.Part()
	defer making.Release()
	for i := range s.items {
		s.includeOthers(&s.items[i], args)
		if err := making.Take(s.items[i].Size(making.Limit())); err != nil {
			return nil, err
		}
	}
	return s.items, nil
}

// item returns the item at an index, and adds it if it is the next one.
func (s *splitter) item(i int) *value.Item {
	if i == len(s.items) {
		s.items = append(s.items, value.Item{JSON: &value.Object{}})
	}
	return &s.items[i]
}

func (s *splitter) splitFiles() {
	for i := range s.input.Binary {
		s.item(i).Binary = s.input.Binary[i : i+1]
	}
}

// splitField reports whether the input has the field.
func (s *splitter) splitField(name, destination string) bool {
	path := value.Field(name, s.dots)
	whole, found := path.Get(s.input.JSON)
	if !found {
		return false
	}
	path.Delete(s.others)
	for i, element := range elements(whole) {
		if json := members(element); s.spread && json != nil {
			s.item(i).JSON = json
			continue
		}
		s.item(i).JSON.Set(destination, element)
	}
	return true
}

// includeOthers gives an item the other fields and the files of the input, as far as the node asks for them.
func (s *splitter) includeOthers(item *value.Item, args node.Args) {
	if item.Binary == nil && args.Nested("options").Bool("includeBinary") {
		item.Binary = s.input.Binary
	}
	switch args.String("include") {
	case "allOtherFields":
		json := s.others.Clone()
		json.Merge(item.JSON)
		item.JSON = json
	case "selectedOtherFields":
		for _, name := range args.Names("fieldsToInclude") {
			if v, ok := value.Field(name, s.dots).Get(s.input.JSON); ok {
				item.JSON.Set(name, v)
			}
		}
	}
}

// elements returns the elements of a list, the values of an object, or else v alone.
func elements(v any) []any {
	switch v := v.(type) {
	case []any:
		return v
	case *value.Object:
		var list []any
		for _, e := range v.All() {
			list = append(list, e)
		}
		return list
	}
	return []any{v}
}

// members returns what JavaScript's {...v} would, or nil if v has no members.
func members(v any) *value.Object {
	list, isList := v.([]any)
	if !isList {
		o, _ := v.(*value.Object)
		return o
	}
	o := &value.Object{}
	for i, e := range list {
		o.Set(strconv.Itoa(i), e)
	}
	return o
}

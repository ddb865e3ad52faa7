package transform

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Summarize describes the node that counts and adds up, as a pivot table does.
func Summarize() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.summarize",
		Summary: "Counts, adds up or gathers fields, over all the items or for each group.",
		Doc: "A result is named after its field, with `appended_`, `average_`, `concatenated_`, `count_`, `unique_count_`, `max_`, `min_` or `sum_` " +
			"in front. Sums and averages pass over what is not a number. Version 1 turns the values that it groups by into text.",
		Versions: []float64{1, 1.1},
		Params: []node.Param{
			{Name: "fieldsToSummarize", Kind: node.Object, Fields: []node.Param{
				{Name: "values", Kind: node.List, Doc: "What to work out.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
					{Name: "aggregation", Kind: node.String, Choices: []string{"append", "average", "concatenate", "count", "countUnique", "max", "min", "sum"}, Default: "count", Doc: "How."},
					{Name: "field", Kind: node.String, Doc: "Of which field."},
					flag("includeEmpty", "Take in null, empty text and missing values."),
					{Name: "separateBy", Kind: node.String, Default: ",", KeepBlank: true, Doc: "For `concatenate`: what goes between, or `other`."},
					{Name: "customSeparator", Kind: node.String, KeepBlank: true, Doc: "For `other`."},
				}}},
			}},
			{Name: "fieldsToSplitBy", Kind: node.String, Doc: "The fields to group by, separated by commas."},
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{Name: "outputFormat", Kind: node.String, Choices: []string{"separateItems", "singleItem"}, Default: "separateItems", Doc: "An item for each group, or one with the groups as keys."},
				flag("skipEmptySplitFields", "Leave out the items that have nothing to be grouped by."),
				flag("continueIfFieldNotFound", "Only warn of a field that no item has, as version 1.1 always does."),
				noDots(),
			}},
		},
		Flow: node.Mixes,
		Run:  whole(summarize),
	}
}

// summary holds the columns that a Summarize works on.
type summary struct {
	measures  []node.Args
	measured  [][]any
	splits    []string
	splitBy   [][]any
	skipEmpty bool
}

func summarize(_ context.Context, call *node.Call, args node.Args) ([]value.Item, error) {
	options, old := args.Nested("options"), call.Node.Version == 1
	s := summary{measures: args.Nested("fieldsToSummarize").Objects("values"), splits: args.Names("fieldsToSplitBy"), skipEmpty: options.Bool("skipEmptySplitFields")}
	if !slices.ContainsFunc(s.measures, func(m node.Args) bool { return m.Has("field") }) {
		return nil, errors.New("parameters.fieldsToSummarize.values: name at least one field")
	}
	for _, m := range s.measures {
		values, found := column(call, args, m.String("field"))
		if s.measured = append(s.measured, values); found || !m.Has("field") {
			continue
		} else if old && !options.Bool("continueIfFieldNotFound") {
			return nil, fmt.Errorf("no item has the field %q", m.String("field"))
		}
		call.Warn("no item has the field %q", m.String("field"))
	}
	for _, name := range s.splits {
		values, _ := column(call, args, name)
		for i, v := range values {
			if old || isContainer(v) {
				values[i] = spell(v)
			}
		}
		s.splitBy = append(s.splitBy, values)
	}
	all := node.Indexes(0, len(call.Input))
	if options.String("outputFormat") == "singleItem" {
		return []value.Item{{JSON: s.nested(all, 0), From: all}}, nil
	}
	return s.separate(all, 0), nil
}

func isContainer(v any) bool {
	return value.HasType(v, "array") || !value.Missing(v) && value.HasType(v, "object")
}

// spell writes any value as text, with JavaScript's words for those that are missing.
func spell(v any) string {
	if v == (value.Undefined{}) {
		return "undefined"
	} else if v == nil || isContainer(v) {
		return value.JSON(v)
	}
	return value.Text(v)
}

// groups divides rows by one of the fields, in the order that its values appear.
func (s *summary) groups(rows []int, level int) (groups [][]int) {
	places := map[string]int{}
	for _, row := range rows {
		v := s.splitBy[level][row]
		if s.skipEmpty && !value.Truthy(v) && !value.HasType(v, "number") {
			continue
		}
		key := value.Fingerprint(v)
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], row)
	}
	return groups
}

func (s *summary) separate(rows []int, level int) (items []value.Item) {
	if level == len(s.splits) {
		return []value.Item{{JSON: s.measure(rows), From: rows}}
	}
	name := resultName(s.splits[level])
	for _, group := range s.groups(rows, level) {
		for _, item := range s.separate(group, level+1) {
			if v := s.splitBy[level][group[0]]; v != (value.Undefined{}) {
				item.JSON.Set(name, v)
			}
			items = append(items, item)
		}
	}
	return items
}

func (s *summary) nested(rows []int, level int) *value.Object {
	if level == len(s.splits) {
		return s.measure(rows)
	}
	o := &value.Object{}
	for _, group := range s.groups(rows, level) {
		o.Set(spell(s.splitBy[level][group[0]]), s.nested(group, level+1))
	}
	return o
}

func (s *summary) measure(rows []int) *value.Object {
	o := &value.Object{}
	for i, m := range s.measures {
		values := []any{}
		for _, row := range rows {
			if v := s.measured[i][row]; m.Bool("includeEmpty") || !value.Missing(v) && v != "" {
				values = append(values, v)
			}
		}
		prefix, result := aggregation(m, values)
		o.Set(resultName(prefix+"_"+m.String("field")), result)
	}
	return o
}

func resultName(field string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '[', ']', '"':
			return -1
		case ' ', '.':
			return '_'
		}
		return r
	}, field)
}

func aggregation(m node.Args, values []any) (prefix string, result any) {
	switch how := m.String("aggregation"); how {
	case "append":
		for i := range values {
			values[i] = value.OrNull(values[i])
		}
		return "appended", values
	case "concatenate":
		texts, separator := make([]string, len(values)), m.String("separateBy")
		for i, v := range values {
			texts[i] = spell(v)
		}
		if separator == "other" {
			separator = m.String("customSeparator")
		}
		return "concatenated", strings.Join(texts, separator)
	case "countUnique":
		seen, containers := map[string]bool{}, 0
		for _, v := range values {
			if isContainer(v) {
				containers++ // no two are the same to n8n
			} else {
				seen[value.Fingerprint(v)] = true
			}
		}
		return "unique_count", value.Int(len(seen) + containers)
	case "min", "max":
		for _, v := range values {
			order, ok := value.Order(v, result)
			if !value.Missing(v) && v != "" && (result == nil || ok && order != 0 && order < 0 == (how == "min")) {
				result = v
			}
		}
		return how, result
	case "sum", "average":
		var total, count float64
		for _, v := range values {
			if n, ok := v.(value.Number); ok {
				total, count = total+n.Float(), count+1
			}
		}
		if how == "average" {
			total /= count
		}
		if math.IsNaN(total) || math.IsInf(total, 0) {
			return how, nil
		}
		return how, value.Float(total)
	}
	return "count", value.Int(len(values))
}

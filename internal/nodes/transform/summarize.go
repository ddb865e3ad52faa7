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
		Doc: "A result is named after its field, " +
			"with `appended_`, `average_`, `concatenated_`, `count_`, `unique_count_`, `max_`, `min_` or `sum_` in front. " +
			"Sums and averages pass over what is not a number. Version 1 turns the values that it groups by into text.",
		Versions: []float64{1, 1.1},
		Params: []node.Param{
			{Name: "fieldsToSummarize", Kind: node.Object, Fields: []node.Param{
				{Name: "values", Kind: node.List, Doc: "What to work out.", Of: node.ObjectOf(
					node.Param{
						Name:    "aggregation",
						Kind:    node.String,
						Choices: []string{"append", "average", "concatenate", "count", "countUnique", "max", "min", "sum"},
						Default: "count",
						Doc:     "How.",
					},
					node.Param{Name: "field", Kind: node.String, Doc: "Of which field."},
					node.Flag("includeEmpty", "Take in null, empty text and missing values."),
					node.Param{
						Name:      "separateBy",
						Kind:      node.String,
						Default:   ",",
						KeepBlank: true,
						Doc:       "For `concatenate`: what goes between, or `other`.",
					},
					node.Param{Name: "customSeparator", Kind: node.String, KeepBlank: true, Doc: "For `other`."},
				)},
			}},
			{Name: "fieldsToSplitBy", Kind: node.String, Doc: "The fields to group by, separated by commas."},
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{
					Name:    "outputFormat",
					Kind:    node.String,
					Choices: []string{"separateItems", "singleItem"},
					Default: "separateItems",
					Doc:     "An item for each group, or one with the groups as keys.",
				},
				node.Flag("skipEmptySplitFields", "Leave out the items that have nothing to be grouped by."),
				node.Flag("continueIfFieldNotFound", "Only warn of a field that no item has, as version 1.1 always does."),
				dotNotationParam(),
			}},
		},
		Flow: node.Mixes,
		Run:  runOnAll(summarize),
	}
}

// summary is the input of a Summarize as columns. A row is the index of an input item.
type summary struct {
	measures []measure
	groupBy  []groupField
	// skipEmpty says that rows with nothing to be grouped by are left out.
	skipEmpty bool
}

// measure is one result to work out: an entry of fieldsToSummarize, and its field's value in each row.
type measure struct {
	args   node.Args
	values []any
}

// groupField is a field to group by, and its value in each row.
type groupField struct {
	name   string
	values []any
}

func summarize(_ context.Context, call *node.Call, args node.Args) ([]value.Item, error) {
	measures, err := readMeasures(call, args)
	if err != nil {
		return nil, err
	}
	options := args.Nested("options")
	s := summary{measures: measures, groupBy: readGroupFields(call, args), skipEmpty: options.Bool("skipEmptySplitFields")}
	rows := node.Indexes(0, len(call.Input))
	if options.String("outputFormat") == "singleItem" {
		return []value.Item{{JSON: s.asObject(rows, 0), From: rows}}, nil
	}
	return s.asItems(rows, 0), nil
}

func readMeasures(call *node.Call, args node.Args) ([]measure, error) {
	entries := args.Nested("fieldsToSummarize").Objects("values")
	if !slices.ContainsFunc(entries, func(entry node.Args) bool { return entry.Has("field") }) {
		return nil, errors.New("parameters.fieldsToSummarize.values: name at least one field")
	}
	mustExist := call.Node.Version == 1 && !args.Nested("options").Bool("continueIfFieldNotFound")
	var measures []measure
	for _, entry := range entries {
		if entry.String("aggregation") == "concatenate" {
			if err := call.Memory.Take(int64(len(entry.String("customSeparator")) * len(call.Input))); err != nil {
				return nil, err
			}
		}
		name := entry.String("field")
		values, found := column(call, args, name)
		measures = append(measures, measure{args: entry, values: values})
		if found || !entry.Has("field") {
			continue
		}
		if mustExist {
			return nil, fmt.Errorf("no item has the field %q", name)
		}
		call.Warn("no item has the field %q", name)
	}
	return measures, nil
}

func readGroupFields(call *node.Call, args node.Args) []groupField {
	var fields []groupField
	for _, name := range args.Names("fieldsToSplitBy") {
		values, _ := column(call, args, name)
		for i, v := range values {
			if call.Node.Version == 1 || isContainer(v) {
				values[i] = asText(v)
			}
		}
		fields = append(fields, groupField{name: name, values: values})
	}
	return fields
}

func isContainer(v any) bool {
	switch v.(type) {
	case []any, *value.Object:
		return true
	}
	return false
}

func isEmpty(v any) bool { return value.Missing(v) || v == "" }

// asText writes any value as text. Missing values become "null" and "undefined", as in JavaScript.
func asText(v any) string {
	if v == (value.Undefined{}) {
		return "undefined"
	}
	if v == nil || isContainer(v) {
		return value.JSON(v)
	}
	return value.Text(v)
}

// groups divides rows by their value of a field, in the order in which the values first appear.
func (s *summary) groups(rows []int, field groupField) [][]int {
	var groups [][]int
	positions := map[string]int{}
	for _, row := range rows {
		v := field.values[row]
		if s.skipEmpty && !value.Truthy(v) && !value.HasType(v, "number") {
			continue
		}
		key := value.Fingerprint(v)
		position, known := positions[key]
		if !known {
			position = len(groups)
			positions[key] = position
			groups = append(groups, nil)
		}
		groups[position] = append(groups[position], row)
	}
	return groups
}

// asItems returns an item for each group of rows. It groups by the fields from the index level on.
func (s *summary) asItems(rows []int, level int) []value.Item {
	if level == len(s.groupBy) {
		return []value.Item{{JSON: s.results(rows), From: rows}}
	}
	field := s.groupBy[level]
	name := resultName(field.name)
	var items []value.Item
	for _, group := range s.groups(rows, field) {
		v := field.values[group[0]]
		for _, item := range s.asItems(group, level+1) {
			if v != (value.Undefined{}) {
				item.JSON.Set(name, v)
			}
			items = append(items, item)
		}
	}
	return items
}

// asObject returns an object with a key for each group of rows, nested once for each field from the index level on.
func (s *summary) asObject(rows []int, level int) *value.Object {
	if level == len(s.groupBy) {
		return s.results(rows)
	}
	field := s.groupBy[level]
	o := &value.Object{}
	for _, group := range s.groups(rows, field) {
		o.Set(asText(field.values[group[0]]), s.asObject(group, level+1))
	}
	return o
}

// results works out each measure for one group of rows.
func (s *summary) results(rows []int) *value.Object {
	o := &value.Object{}
	for _, m := range s.measures {
		includeEmpty := m.args.Bool("includeEmpty")
		values := []any{}
		for _, row := range rows {
			if includeEmpty || !isEmpty(m.values[row]) {
				values = append(values, m.values[row])
			}
		}
		prefix, result := aggregation(m.args, values)
		o.Set(resultName(prefix+"_"+m.args.String("field")), result)
	}
	return o
}

// resultName makes a plain field name, as n8n does: a["b"].c becomes ab_c.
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

// aggregation works out one measure. It returns the result and the prefix of its name.
func aggregation(args node.Args, values []any) (prefix string, result any) {
	switch args.String("aggregation") {
	case "append":
		return "appended", value.List(values, value.OrNull)
	case "concatenate":
		return "concatenated", concatenate(args, values)
	case "countUnique":
		return "unique_count", value.Int(countUnique(values))
	case "min":
		return "min", extreme(values, func(order int) bool { return order < 0 })
	case "max":
		return "max", extreme(values, func(order int) bool { return order > 0 })
	case "sum":
		total, _ := sum(values)
		return "sum", finiteOrNull(total)
	case "average":
		total, count := sum(values)
		return "average", finiteOrNull(total / count)
	}
	return "count", value.Int(len(values))
}

func concatenate(args node.Args, values []any) string {
	separator := args.String("separateBy")
	if separator == "other" {
		separator = args.String("customSeparator")
	}
	return strings.Join(value.Each(values, asText), separator)
}

// countUnique counts the different values. To n8n, no two lists or objects are the same.
func countUnique(values []any) int {
	seen := map[string]bool{}
	containers := 0
	for _, v := range values {
		if isContainer(v) {
			containers++
			continue
		}
		seen[value.Fingerprint(v)] = true
	}
	return len(seen) + containers
}

// extreme returns the best value that is not empty, or nil. better is given the order of a value and the best so far.
func extreme(values []any, better func(order int) bool) any {
	var best any
	for _, v := range values {
		if isEmpty(v) {
			continue
		}
		order, ordered := value.Order(v, best)
		if best == nil || ordered && better(order) {
			best = v
		}
	}
	return best
}

// sum adds up and counts the values that are numbers.
func sum(values []any) (total, count float64) {
	for _, v := range values {
		if n, ok := v.(value.Number); ok {
			total += n.Float()
			count++
		}
	}
	return total, count
}

func finiteOrNull(f float64) any {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil
	}
	return value.Float(f)
}

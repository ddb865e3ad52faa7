package core

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A comparison is the older form of a condition, which version 1 of If and Filter and versions
// 1 and 2 of Switch have. It does not convert its values first, so JavaScript's own rules apply.
// The newer form is in condition.go.

// comparisonType is one of the types that a node lists its comparisons under.
type comparisonType struct {
	name string
	// zero is the default for both values.
	zero any
	// operations starts with the default operation.
	operations []string
}

// comparisonTypes returns the types in the order that n8n tests them.
func comparisonTypes() []comparisonType {
	ofNumbers := []string{"smaller", "smallerEqual", "equal", "notEqual", "larger", "largerEqual", "isEmpty", "isNotEmpty"}
	ofStrings := []string{
		"equal", "notEqual", "contains", "notContains", "startsWith", "notStartsWith", "endsWith", "notEndsWith",
		"regex", "notRegex", "isEmpty", "isNotEmpty",
	}
	return []comparisonType{
		{name: "boolean", zero: false, operations: []string{"equal", "notEqual"}},
		{name: "dateTime", zero: "", operations: []string{"after", "before"}},
		{name: "number", zero: value.Int(0), operations: ofNumbers},
		{name: "string", zero: "", operations: ofStrings},
	}
}

// comparisonOperations lists the operations of every type. n8n runs any of them
// under any type.
func comparisonOperations() (all []string) {
	for _, typ := range comparisonTypes() {
		for _, operation := range typ.operations {
			if !slices.Contains(all, operation) {
				all = append(all, operation)
			}
		}
	}
	return all
}

// comparisonsFields describes the inside of the conditions of version 1.
func comparisonsFields() (fields []node.Param) {
	operations := comparisonOperations()
	for _, typ := range comparisonTypes() {
		fields = append(fields, node.Param{Name: typ.name, Kind: node.List, Doc: "The tests of this type.", Of: node.ObjectOf(
			node.Param{Name: "value1", Kind: node.Any, Default: typ.zero, Doc: "The value to test."},
			node.Param{Name: "operation", Kind: node.String, Choices: operations, Default: typ.operations[0], Doc: "The test."},
			node.Param{Name: "value2", Kind: node.Any, Default: typ.zero, Doc: "What to compare it with."},
		)})
	}
	return fields
}

// compareAll reports whether all the comparisons hold or, with anyOne, whether one does. It stops
// at the first that decides.
func compareAll(ctx context.Context, call *node.Call, conditions node.Args, anyOne bool) (bool, error) {
	for _, typ := range []string{"boolean", "dateTime", "number", "string"} {
		for i, c := range conditions.Objects(typ) {
			holds, err := compare(ctx, call, typ, c.String("operation"), c.Get("value1"), c.Get("value2"))
			if err != nil {
				return false, fmt.Errorf("conditions.%s[%d]: %w", typ, i, err)
			}
			if holds == anyOne {
				return holds, nil
			}
		}
	}
	return !anyOne, nil
}

// compare reports whether one comparison holds.
func compare(ctx context.Context, call *node.Call, typ, operation string, left, right any) (bool, error) {
	var err error
	if typ == "dateTime" {
		left, err = toMilliseconds(left, call.Zone)
		if err != nil {
			return false, err
		}
		right, err = toMilliseconds(right, call.Zone)
		if err != nil {
			return false, err
		}
	}
	operation, negated := cutNegation(operation)
	holds, err := compareValues(ctx, call, operation, left, right)
	if err != nil {
		return false, err
	}
	return holds != negated, nil
}

// toMilliseconds turns a date into a number. A number already is one.
func toMilliseconds(v any, zone *time.Location) (any, error) {
	if _, isNumber := v.(value.Number); isNumber {
		return v, nil
	}
	t, err := value.AsTime(v, zone)
	return value.Int(t.UnixMilli()), err
}

func compareValues(ctx context.Context, call *node.Call, operation string, left, right any) (bool, error) {
	switch operation {
	case "equal":
		return value.Identical(left, right), nil
	case "isEmpty":
		return isEmpty(left), nil
	case "isNotEmpty":
		return !isEmpty(left), nil
	case "contains":
		return strings.Contains(value.Text(nullIfFalsy(left)), value.Text(nullIfFalsy(right))), nil
	case "regex":
		return matches(ctx, call, value.Text(nullIfFalsy(right)), value.Text(nullIfFalsy(left)))
	case "startsWith", "endsWith":
		text, isText := left.(string)
		if !isText {
			return false, fmt.Errorf("value1: expected text, got %s", value.Describe(left))
		}
		return testText(operation, text, value.Text(right)), nil
	}
	order, ok := value.Order(nullIfFalsy(left), nullIfFalsy(right))
	return ok && ordered(operation, order), nil
}

// nullIfFalsy makes every falsy value count as empty text, or as 0, as n8n does.
func nullIfFalsy(v any) any {
	if value.Truthy(v) {
		return v
	}
	return nil
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case string:
		return v == ""
	case []any:
		return len(v) == 0
	case *value.Object:
		return v.Len() == 0
	}
	return value.Missing(v)
}

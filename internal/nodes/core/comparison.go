package core

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A comparison is a condition of the first If, Filter and Switch. It converts
// nothing beforehand, and so has JavaScript's own rules.

// comparisonType is a type that comparisons are filed under.
type comparisonType struct {
	name       string
	zero       any
	operations []string // the first is the default
}

// comparisonTypes are in the order that n8n tests them.
func comparisonTypes() []comparisonType {
	return []comparisonType{
		{"boolean", false, []string{"equal", "notEqual"}},
		{"dateTime", "", []string{"after", "before"}},
		{"number", value.Int(0), []string{"smaller", "smallerEqual", "equal", "notEqual", "larger", "largerEqual", "isEmpty", "isNotEmpty"}},
		{"string", "", []string{"equal", "notEqual", "contains", "notContains", "startsWith", "notStartsWith", "endsWith", "notEndsWith", "regex", "notRegex", "isEmpty", "isNotEmpty"}},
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
		fields = append(fields, node.Param{Name: typ.name, Kind: node.List, Doc: "The tests of this type.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
			{Name: "value1", Kind: node.Any, Default: typ.zero, Doc: "The value to test."},
			{Name: "operation", Kind: node.String, Choices: operations, Default: typ.operations[0], Doc: "The test."},
			{Name: "value2", Kind: node.Any, Default: typ.zero, Doc: "What to compare it with."},
		}}})
	}
	return fields
}

// compareAll combines the comparisons, stopping at the first that decides.
func compareAll(ctx context.Context, call *node.Call, conditions node.Args, oneWillDo bool) (bool, error) {
	for _, typ := range []string{"boolean", "dateTime", "number", "string"} {
		for i, c := range conditions.Objects(typ) {
			holds, err := compare(ctx, call, typ, c.String("operation"), c.Get("value1"), c.Get("value2"))
			if err != nil {
				return false, fmt.Errorf("conditions.%s[%d]: %w", typ, i, err)
			} else if holds == oneWillDo {
				return holds, nil
			}
		}
	}
	return !oneWillDo, nil
}

func compare(ctx context.Context, call *node.Call, typ, operation string, left, right any) (holds bool, err error) {
	if typ == "dateTime" {
		for _, v := range []*any{&left, &right} {
			if _, isNumber := (*v).(value.Number); !isNumber {
				t, err := value.AsTime(*v, call.Zone)
				if err != nil {
					return false, err
				}
				*v = value.Int(t.UnixMilli())
			}
		}
	}
	or := func(v, fallback any) any {
		if value.Truthy(v) {
			return v
		}
		return fallback
	}
	positive, negated := strings.CutPrefix(operation, "not")
	switch operation = lowerFirst(positive); operation {
	case "equal":
		holds = value.Identical(left, right)
	case "isEmpty", "isNotEmpty":
		holds = isEmpty(left) == (operation == "isEmpty")
	case "contains":
		holds = strings.Contains(value.Text(or(left, "")), value.Text(or(right, "")))
	case "regex":
		holds, err = matches(ctx, call, value.Text(or(right, "")), value.Text(or(left, "")))
	case "startsWith", "endsWith":
		text, isText := left.(string)
		if !isText {
			return false, fmt.Errorf("value1: expected text, got %s", value.Describe(left))
		}
		holds = operation == "startsWith" && strings.HasPrefix(text, value.Text(right)) || operation == "endsWith" && strings.HasSuffix(text, value.Text(right))
	default:
		order, ok := value.Order(or(left, nil), or(right, nil))
		holds = ok && ordered(operation, order)
	}
	return holds != negated, err
}

func isEmpty(v any) bool {
	list, isList := v.([]any)
	o, isObject := v.(*value.Object)
	return value.Missing(v) || v == "" || isList && len(list) == 0 || isObject && o.Len() == 0
}

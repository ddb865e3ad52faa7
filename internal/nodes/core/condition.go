package core

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

var conditionTypes = []string{"string", "number", "boolean", "dateTime", "array", "object"}

// unary operations have no right value. Every type has the first four.
var unary = []string{"exists", "notExists", "empty", "notEmpty", "true", "false"}

// ownOperations returns the operations that a type has beyond those four.
func ownOperations(typ string) []string {
	switch typ {
	case "string":
		return []string{"equals", "notEquals", "contains", "notContains", "startsWith", "notStartsWith", "endsWith", "notEndsWith", "regex", "notRegex"}
	case "number":
		return []string{"equals", "notEquals", "gt", "gte", "lt", "lte"}
	case "boolean":
		return []string{"true", "false", "equals", "notEquals"}
	case "dateTime":
		return []string{"equals", "notEquals", "after", "afterOrEquals", "before", "beforeOrEquals"}
	case "array":
		return []string{"contains", "notContains", "lengthEquals", "lengthNotEquals", "lengthGt", "lengthGte", "lengthLt", "lengthLte"}
	}
	return nil
}

func operationsDoc() string {
	lines := []string{"Every type has the operations `" + strings.Join(unary[:4], "`, `") + "`. Beyond those:\n"}
	for _, typ := range conditionTypes {
		if own := ownOperations(typ); own != nil {
			lines = append(lines, "- "+typ+": `"+strings.Join(own, "`, `")+"`")
		}
	}
	return strings.Join(lines, "\n")
}

// conditionsParam describes n8n's filter parameter.
func conditionsParam() node.Param {
	operator := node.Param{Name: "operator", Kind: node.Object, Required: true, Literal: true, Fields: []node.Param{
		{Name: "type", Kind: node.String, Required: true, Choices: conditionTypes, Doc: "The type of the left value."},
		{Name: "operation", Kind: node.String, Required: true, Doc: "The test."},
		ignored("name"), ignored("rightType"), ignored("singleValue"),
	}, Check: func(v any) error {
		args := node.Args{Object: v.(*value.Object)}
		typ, operation := args.String("type"), args.String("operation")
		if known := slices.Concat(unary[:4], ownOperations(typ)); typ != "" && operation != "" && !slices.Contains(known, operation) {
			return fmt.Errorf("the type %s has no operation %q%s", typ, operation, suggest.Hint(operation, known))
		}
		return nil
	}}
	return node.Param{Name: "conditions", Kind: node.Object, Required: true, Fields: []node.Param{
		{Name: "conditions", Kind: node.List, Required: true, Doc: "The tests.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
			{Name: "leftValue", Kind: node.Any, Default: "", Doc: "The value to test."},
			operator,
			{Name: "rightValue", Kind: node.Any, Default: "", Doc: "What to compare it with. A regular expression may be written `/pattern/flags`."},
			ignored("id"),
		}}},
		{Name: "combinator", Kind: node.String, Choices: []string{"and", "or"}, Default: "and", Doc: "Whether all must hold, or one."},
		{Name: "options", Kind: node.Object, Fields: []node.Param{
			{Name: "caseSensitive", Kind: node.Boolean, Default: true, Doc: "Whether case matters."},
			{Name: "typeValidation", Kind: node.String, Choices: []string{"strict", "loose"}, Default: "strict", Doc: "`strict` fails on a value of another type."},
			ignored("leftValue"), ignored("version"),
		}},
	}}
}

type comparer struct {
	regexp            *expr.Evaluator
	ignoreCase, loose bool
}

// all combines the conditions, stopping at the first that decides.
func (c comparer) all(ctx context.Context, conditions node.Args) (bool, error) {
	decisive := conditions.String("combinator") == "or"
	for i, condition := range conditions.Objects("conditions") {
		holds, err := c.one(ctx, condition)
		if err != nil {
			return false, fmt.Errorf("parameters.conditions.conditions[%d]: %w", i, err)
		}
		if holds == decisive {
			return decisive, nil
		}
	}
	return !decisive, nil
}

func (c comparer) one(ctx context.Context, condition node.Args) (bool, error) {
	typ, operation := condition.Nested("operator").String("type"), condition.Nested("operator").String("operation")
	left, err := c.operand(condition.Get("leftValue"), typ)
	if err != nil {
		return false, fmt.Errorf("leftValue: %w", err)
	}
	right, hasRight := condition.Get("rightValue"), !slices.Contains(unary, operation)
	if length, ok := strings.CutPrefix(operation, "length"); ok {
		list, _ := left.([]any)
		left, typ, operation = value.Int(len(list)), "number", lowerFirst(length)
	}
	if hasRight && typ != "array" {
		if right, err = c.operand(right, typ); err != nil {
			return false, fmt.Errorf("rightValue: %w", err)
		}
	}
	if typ == "dateTime" && hasRight && (value.Missing(left) || value.Missing(right)) {
		return false, nil
	}
	positive, negated := strings.CutPrefix(operation, "not")
	holds, err := c.test(ctx, typ, lowerFirst(positive), left, right)
	return holds != negated, err
}

func lowerFirst(s string) string { return strings.ToLower(s[:1]) + s[1:] }

func (c comparer) operand(v any, typ string) (any, error) {
	switch {
	case value.Missing(v):
		return v, nil
	case !c.loose && !hasType(v, typ):
		return nil, fmt.Errorf("expected the type %s, got %s; convert it, or set looseTypeValidation", typ, value.Describe(v))
	case typ == "dateTime" && v == "":
		return nil, nil
	}
	converted, err := convert(v, typ)
	if err != nil && typ == "boolean" {
		return v != "", nil // as JavaScript's Boolean
	}
	return converted, err
}

func (c comparer) test(ctx context.Context, typ, operation string, left, right any) (bool, error) {
	switch operation {
	case "exists":
		return !value.Missing(left), nil
	case "empty":
		list, isList := left.([]any)
		o, isObject := left.(*value.Object)
		return value.Missing(left) || left == "" || isList && len(list) == 0 || isObject && o.Len() == 0, nil
	case "true", "false":
		return (left == true) == (operation == "true"), nil
	case "regex":
		pattern, flags := value.Text(right), ""
		if end := strings.LastIndexByte(pattern, '/'); end > 0 && pattern[0] == '/' && strings.Trim(pattern[end+1:], "dgimsuvy") == "" {
			pattern, flags = pattern[1:end], pattern[end+1:]
		}
		return c.regexp.Match(ctx, pattern, flags, c.text(left))
	}
	switch typ {
	case "string":
		l, r := c.text(left), c.text(right)
		return operation == "equals" && l == r || operation == "contains" && strings.Contains(l, r) ||
			operation == "startsWith" && strings.HasPrefix(l, r) || operation == "endsWith" && strings.HasSuffix(l, r), nil
	case "array":
		list, _ := left.([]any)
		return slices.ContainsFunc(list, func(e any) bool { return c.same(e, right) }), nil
	case "dateTime":
		return ordered(operation, left.(time.Time).Compare(right.(time.Time))), nil
	}
	if operation == "equals" {
		return c.same(left, right), nil
	}
	l, r := toFloat(left), toFloat(right)
	return !math.IsNaN(l) && !math.IsNaN(r) && ordered(operation, cmp.Compare(l, r)), nil
}

func (c comparer) text(v any) string {
	if c.ignoreCase {
		return strings.ToLower(value.Text(v))
	}
	return value.Text(v)
}

// same is JavaScript's ===, under which no two lists or objects are equal.
func (c comparer) same(a, b any) bool {
	switch a.(type) {
	case string:
		return hasType(b, "string") && c.text(a) == c.text(b)
	case value.Number:
		return hasType(b, "number") && toFloat(a) == toFloat(b)
	case []any, *value.Object:
		return false
	}
	return a == b
}

// toFloat converts as JavaScript's < does.
func toFloat(v any) float64 {
	if n, ok := v.(value.Number); ok {
		return n.Float()
	} else if v == nil {
		return 0
	}
	return math.NaN()
}

func ordered(operation string, order int) bool {
	switch operation {
	case "gt", "after":
		return order > 0
	case "gte", "afterOrEquals":
		return order >= 0
	case "lt", "before":
		return order < 0
	case "lte", "beforeOrEquals":
		return order <= 0
	}
	return order == 0
}

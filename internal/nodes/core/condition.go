package core

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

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

// conditionsFields describes the inside of n8n's filter parameter.
func conditionsFields() []node.Param {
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
	return []node.Param{
		{Name: "conditions", Kind: node.List, Doc: "The tests.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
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
	}
}

// comparerParams describes what a node has beside its conditions, from a version
// on. It takes the node's own options.
func comparerParams(since float64, options ...node.Param) []node.Param {
	return node.Versioned(since, 0,
		node.Param{Name: "looseTypeValidation", Kind: node.Boolean, Default: false, Doc: "Convert values of another type, instead of failing."},
		node.Param{Name: "options", Kind: node.Object, Fields: append(options,
			node.Param{Name: "ignoreCase", Kind: node.Boolean, Default: false, Doc: "Compare text without regard to case."},
			node.Param{Name: "looseTypeValidation", Kind: node.Boolean, Default: false, Doc: "The same as `looseTypeValidation`, where older exports keep it."},
		)},
	)
}

type comparer struct {
	call              *node.Call
	ignoreCase, loose bool
	// revision counts the changes that n8n has made to its conversions.
	revision int
}

// holds reports whether the conditions of a node with the given parameters hold.
func holds(ctx context.Context, call *node.Call, args, conditions node.Args) (bool, error) {
	options, own := args.Nested("options"), conditions.Nested("options")
	return comparer{
		call:       call,
		ignoreCase: options.Bool("ignoreCase") || !own.Bool("caseSensitive"),
		loose:      args.Bool("looseTypeValidation") || options.Bool("looseTypeValidation") || own.String("typeValidation") == "loose",
		revision:   revision(own.Float("version"), call.Node.Version),
	}.all(ctx, conditions)
}

// revision is the one that the editor noted, or else the one that came with the
// node's version.
func revision(noted, version float64) int {
	switch {
	case noted != 0:
		return int(noted)
	case version == 2.3 || version >= 3.4:
		return 3
	case version == 2.2 || version >= 3.2:
		return 2
	}
	return 1
}

// all combines the conditions, stopping at the first that decides.
func (c comparer) all(ctx context.Context, conditions node.Args) (bool, error) {
	decisive := conditions.String("combinator") == "or"
	for i, condition := range conditions.Objects("conditions") {
		holds, err := c.one(ctx, condition)
		if err != nil {
			return false, fmt.Errorf("conditions.conditions[%d]: %w", i, err)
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
	text, isText := v.(string)
	list, isList := v.([]any)
	switch {
	case value.Missing(v):
		return v, nil
	case typ == "number" && c.revision >= 3 && (isText && strings.TrimSpace(text) == "" || isList && len(list) == 0):
		return nil, nil
	case typ == "boolean" && c.revision < 2 && c.loose:
		return value.Truthy(v), nil
	case !c.loose && !value.HasType(v, typ):
		return nil, fmt.Errorf("expected the type %s, got %s; convert it, or set looseTypeValidation", typ, value.Describe(v))
	case typ == "dateTime" && v == "":
		return nil, nil
	case typ == "dateTime":
		return value.AsTime(v, c.call.Zone)
	}
	converted, err := value.Convert(v, typ)
	if err != nil && typ == "boolean" {
		return value.Truthy(v), nil
	}
	return converted, err
}

func (c comparer) test(ctx context.Context, typ, operation string, left, right any) (bool, error) {
	switch operation {
	case "exists":
		return !value.Missing(left), nil
	case "empty":
		return isEmpty(left), nil
	case "true", "false":
		return (left == true) == (operation == "true"), nil
	case "regex":
		return matches(ctx, c.call, value.Text(right), c.text(left))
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
	order, ok := value.Order(left, right)
	return ok && ordered(operation, order), nil
}

func (c comparer) text(v any) string {
	if c.ignoreCase {
		return strings.ToLower(value.Text(v))
	}
	return value.Text(v)
}

func (c comparer) same(a, b any) bool {
	if _, isText := a.(string); isText {
		return value.HasType(b, "string") && c.text(a) == c.text(b)
	}
	return value.Identical(a, b)
}

// matches tests text against a pattern, which may be written /pattern/flags.
func matches(ctx context.Context, call *node.Call, pattern, text string) (bool, error) {
	flags := ""
	if end := strings.LastIndexByte(pattern, '/'); end > 0 && pattern[0] == '/' && strings.Trim(pattern[end+1:], "dgimsuvy") == "" {
		pattern, flags = pattern[1:end], pattern[end+1:]
	}
	return call.Evaluator.Match(ctx, pattern, flags, text)
}

func ordered(operation string, order int) bool {
	switch operation {
	case "gt", "after", "larger":
		return order > 0
	case "gte", "afterOrEquals", "largerEqual":
		return order >= 0
	case "lt", "before", "smaller":
		return order < 0
	case "lte", "beforeOrEquals", "smallerEqual":
		return order <= 0
	}
	return order == 0
}

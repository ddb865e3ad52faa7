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
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

var conditionTypes = []string{"string", "number", "boolean", "dateTime", "array", "object", "any"}

// commonOperations are the operations that every type but "any" has.
var commonOperations = []string{"exists", "notExists", "empty", "notEmpty"}

// operationsOf returns all the operations of a type. A type that is not known counts as "any".
func operationsOf(typ string) []string {
	if isAny(typ) {
		return []string{"exists", "notExists"}
	}
	return slices.Concat(commonOperations, ownOperations(typ))
}

func isAny(typ string) bool { return typ == "any" || !slices.Contains(conditionTypes, typ) }

// hasRightValue reports whether an operation compares with a second value.
func hasRightValue(operation string) bool {
	return operation != "true" && operation != "false" && !slices.Contains(commonOperations, operation)
}

// ownOperations returns the operations that a type has besides the common ones.
func ownOperations(typ string) []string {
	switch typ {
	case "string":
		return []string{
			"equals", "notEquals", "contains", "notContains", "startsWith", "notStartsWith", "endsWith", "notEndsWith", "regex", "notRegex",
		}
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
	common := strings.Join(commonOperations, "`, `")
	lines := []string{"The type `any` has only the operations `exists` and `notExists`. Every other has `" + common + "`, and these:\n"}
	for _, typ := range conditionTypes {
		if own := ownOperations(typ); own != nil {
			lines = append(lines, "- "+typ+": `"+strings.Join(own, "`, `")+"`")
		}
	}
	return strings.Join(lines, "\n")
}

// conditionsFields describes the inside of n8n's filter parameter.
func conditionsFields() []node.Param {
	operator := node.Param{Name: "operator", Kind: node.Object, Required: true, Literal: true, Check: checkOperator, Fields: []node.Param{
		{Name: "type", Kind: node.String, Required: true, Choices: conditionTypes, Doc: "The type of the left value."},
		{Name: "operation", Kind: node.String, Required: true, Doc: "The test."},
		node.Ignored("name"), node.Ignored("rightType"), node.Ignored("singleValue"),
	}}
	return []node.Param{
		{Name: "conditions", Kind: node.List, Doc: "The tests.", Of: node.ObjectOf(
			node.Param{Name: "leftValue", Kind: node.Any, Default: "", Doc: "The value to test."},
			operator,
			node.Param{
				Name:    "rightValue",
				Kind:    node.Any,
				Default: "",
				Doc:     "What to compare it with. A regular expression may be written `/pattern/flags`.",
			},
			node.Ignored("id"),
		)},
		{Name: "combinator", Kind: node.String, Choices: []string{"and", "or"}, Default: "and", Doc: "Whether all must hold, or one."},
		{Name: "options", Kind: node.Object, Fields: []node.Param{
			{Name: "caseSensitive", Kind: node.Boolean, Default: true, Doc: "Whether case matters."},
			{
				Name:    "typeValidation",
				Kind:    node.String,
				Choices: []string{"strict", "loose"},
				Default: "strict",
				Doc:     "`strict` fails on a value of another type.",
			},
			node.Ignored("leftValue"), node.Ignored("version"),
		}},
	}
}

func checkOperator(v any) error {
	operator := node.Args{Object: v.(*value.Object)}
	typ, operation := operator.String("type"), operator.String("operation")
	known := operationsOf(typ)
	if typ == "" || operation == "" || slices.Contains(known, operation) {
		return nil
	}
	return fmt.Errorf("the type %s has no operation %q%s", typ, operation, suggest.Hint(operation, known))
}

// comparerParams describes the parameters that a node has beside its conditions, from a version
// on. The given options of the node come before the shared ones.
func comparerParams(since float64, options ...node.Param) []node.Param {
	options = append(options,
		node.Flag("ignoreCase", "Compare text without regard to case."),
		node.Flag("looseTypeValidation", "The same as `looseTypeValidation`, where older exports keep it."),
	)
	return node.Versioned(since, 0,
		node.Flag("looseTypeValidation", "Convert values of another type, instead of failing."),
		node.Param{Name: "options", Kind: node.Object, Fields: options},
	)
}

// comparer tests conditions with the options of one node.
type comparer struct {
	call       *node.Call
	ignoreCase bool
	// loose says that a value of another type is converted, and is no error.
	loose bool
	// revision counts the changes that n8n has made to its conversions.
	revision int
}

// holds reports whether the conditions of a node with the given parameters hold.
func holds(ctx context.Context, call *node.Call, args, conditions node.Args) (bool, error) {
	// n8n has kept these options in several places over time.
	nodeOptions, ownOptions := args.Nested("options"), conditions.Nested("options")
	looseOnNode := args.Bool("looseTypeValidation") || nodeOptions.Bool("looseTypeValidation")
	c := comparer{
		call:       call,
		ignoreCase: nodeOptions.Bool("ignoreCase") || !ownOptions.Bool("caseSensitive"),
		loose:      looseOnNode || ownOptions.String("typeValidation") == "loose",
		revision:   revision(ownOptions.Float("version"), call.Node),
	}
	return c.all(ctx, conditions)
}

// revision returns the revision that n8n's editor saved with the conditions. Without one, n8n takes
// the first, and a node that was written for nightherd has the one that came with its version.
func revision(saved float64, n *workflow.Node) int {
	switch {
	case saved != 0:
		return int(saved)
	case n.FromN8n:
		return 1
	case n.Version == 2.3 || n.Version >= 3.4:
		return 3
	case n.Version == 2.2 || n.Version >= 3.2:
		return 2
	}
	return 1
}

// all combines the conditions, stopping at the first that decides.
func (c comparer) all(ctx context.Context, conditions node.Args) (bool, error) {
	anyOne := conditions.String("combinator") == "or"
	for i, condition := range conditions.Objects("conditions") {
		holds, err := c.one(ctx, condition)
		if err != nil {
			return false, fmt.Errorf("conditions.conditions[%d]: %w", i, err)
		}
		if holds == anyOne {
			return anyOne, nil
		}
	}
	return !anyOne, nil
}

// one reports whether a single condition holds.
func (c comparer) one(ctx context.Context, condition node.Args) (bool, error) {
	operator := condition.Nested("operator")
	typ, operation := operator.String("type"), operator.String("operation")
	left, err := c.operand(condition.Get("leftValue"), typ)
	if err != nil {
		return false, fmt.Errorf("leftValue: %w", err)
	}
	if !slices.Contains(operationsOf(typ), operation) { // Loading has warned of it.
		return false, nil
	}
	// An operation such as lengthGt is a test of the list's length as a number.
	if onLength, ok := strings.CutPrefix(operation, "length"); ok {
		list, _ := left.([]any)
		left = value.Int(len(list))
		typ = "number"
		operation = lowerFirst(onLength)
	}

	right := condition.Get("rightValue")
	// What a list is searched for keeps its own type.
	if hasRightValue(operation) && typ != "array" {
		right, err = c.operand(right, typ)
		if err != nil {
			return false, fmt.Errorf("rightValue: %w", err)
		}
		if typ == "dateTime" && (value.Missing(left) || value.Missing(right)) {
			return false, nil
		}
	}

	operation, negated := cutNegation(operation)
	holds, err := c.test(ctx, typ, operation, left, right)
	return holds != negated, err
}

// cutNegation turns an operation such as notEquals into equals, and reports whether it did.
func cutNegation(operation string) (positive string, negated bool) {
	positive, negated = strings.CutPrefix(operation, "not")
	return lowerFirst(positive), negated
}

func lowerFirst(s string) string { return strings.ToLower(s[:1]) + s[1:] }

// operand converts a value to the type of its condition.
func (c comparer) operand(v any, typ string) (any, error) {
	text, isText := v.(string)
	list, isList := v.([]any)
	isBlank := isText && strings.TrimSpace(text) == "" || isList && len(list) == 0
	switch {
	case value.Missing(v) || isAny(typ):
		return v, nil
	case typ == "number" && c.revision >= 3 && isBlank:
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

// test applies an operation that is not negated to values that have been converted.
func (c comparer) test(ctx context.Context, typ, operation string, left, right any) (bool, error) {
	switch operation {
	case "exists":
		return !value.Missing(left), nil
	case "empty":
		return isEmpty(left), nil
	case "true":
		return left == true, nil
	case "false":
		return left != true, nil
	case "regex":
		return matches(ctx, c.call, value.Text(right), c.text(left))
	}
	switch typ {
	case "string":
		return testText(operation, c.text(left), c.text(right)), nil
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

func testText(operation, left, right string) bool {
	switch operation {
	case "equals":
		return left == right
	case "contains":
		return strings.Contains(left, right)
	case "startsWith":
		return strings.HasPrefix(left, right)
	case "endsWith":
		return strings.HasSuffix(left, right)
	}
	return false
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
	source, flags := splitPattern(pattern)
	return call.Evaluator.Match(ctx, source, flags, text)
}

func splitPattern(pattern string) (source, flags string) {
	end := strings.LastIndexByte(pattern, '/')
	if end <= 0 || pattern[0] != '/' {
		return pattern, ""
	}
	flags = pattern[end+1:]
	if strings.Trim(flags, "dgimsuvy") != "" {
		return pattern, ""
	}
	return pattern[1:end], flags
}

// ordered reports whether the result of a three-way comparison satisfies an operation.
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

package core

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

var limits = js.Limits{Time: time.Minute, Memory: 64 << 20}

// step is a node with its parameters and its input items, both in YAML.
type step struct {
	typ        *node.Type
	version    float64
	parameters string
	input      string
	continues  bool
	// state is what the node has stored. It may be shared between steps.
	state map[expr.Place]*value.Object
}

// scope has a step's input and state. It panics if it is asked for more.
type scope struct {
	expr.Scope
	input []value.Item
	state map[expr.Place]*value.Object
}

func (s *scope) Input() []value.Item { return s.input }

func (s *scope) UpdateSeenHistory(
	_ context.Context, place expr.Place, _ []string, update func(*value.Object) (*value.Object, error),
) error {
	updated, err := update(s.state[place])
	if err == nil {
		s.state[place] = updated
	}
	return err
}

// trustAll is an inspector that finds no untrusted data.
type trustAll struct{}

func (trustAll) Origin([]expr.Reference, int) *taint.Origin { return nil }
func (trustAll) Inspect(int, node.Args) error               { return nil }

func parse(t *testing.T, text string) any {
	t.Helper()
	v, err := document.ParseYAML(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func (s step) call(t *testing.T) *node.Call {
	t.Helper()
	n := &workflow.Node{Version: s.version, Parameters: parse(t, s.parameters).(*value.Object), OnError: workflow.Stop}
	if s.continues {
		n.OnError = workflow.ContinueRegular
	}
	var problems workflow.Problems
	binding := node.Bind(s.typ, n, &problems)
	if problems.Fatal() {
		t.Fatalf("%s: %v", s.parameters, problems)
	}
	input := value.Each(parse(t, s.input), func(json any) value.Item { return value.Item{JSON: json.(*value.Object)} })
	evaluator := expr.NewEvaluator(limits)
	t.Cleanup(evaluator.Close)
	return &node.Call{
		Node:      n,
		Binding:   binding,
		Input:     input,
		Zone:      time.UTC,
		Evaluator: evaluator,
		Scope:     &scope{input: input, state: s.state},
		Inspector: trustAll{},
		Blobs:     blob.Store(t.TempDir()),
		Report:    func(node.Event) {},
	}
}

// check runs the step. want is the JSON of each output's items in YAML, or "error: " and a part of the message.
func (s step) check(t *testing.T, want string) {
	t.Helper()
	call := s.call(t)
	before := value.JSON(value.Bare(call.Input))
	outputs, err := s.typ.Run(t.Context(), call)
	if after := value.JSON(value.Bare(call.Input)); after != before {
		t.Errorf("%s: the input became %s", s.parameters, after)
	}
	if message, fails := strings.CutPrefix(want, "error: "); fails {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%s: got the error %v, want %q", s.parameters, err, message)
		}
		return
	}
	got := value.JSON(value.List(outputs, func(items []value.Item) any { return value.Bare(items) }))
	if err != nil || got != value.JSON(parse(t, want)) {
		t.Errorf("%s:\n got %s, %v\nwant %s", s.parameters, got, err, want)
	}
}

// conditions returns the conditions parameter for one test of the field v.
func conditions(typ, operation, right string) string {
	const format = `{conditions: [{leftValue: "={{ $json.v }}", operator: {type: %s, operation: "%s"}, rightValue: %s}]}`
	return fmt.Sprintf(format, typ, operation, right)
}

func TestEachConditionTellsTwoValuesApart(t *testing.T) {
	for _, c := range []struct{ typ, operation, right, met, unmet string }{
		{"string", "equals", "a", "a", "A"},
		{"string", "notContains", "b", "ac", "abc"},
		{"string", "startsWith", "a", "ab", "ba"},
		{"string", "endsWith", "a", "ba", "ab"},
		{"string", "regex", "/^a+$/i", "aA", "ab"},
		{"string", "exists", "''", "''", "null"},
		{"number", "gt", "2", "10", "2"},
		{"number", "lte", "2", "2.0", "2.5"},
		{"boolean", "false", "''", "false", "true"},
		{"dateTime", "after", "2026-01-01", "'2026-01-01T00:00:01Z'", "'2026-01-01T01:00:00+01:00'"},
		{"dateTime", "notEquals", "2026-01-01", "2026-01-02", "null"},
		{"array", "contains", "1", "[1]", "['1']"},
		{"array", "lengthNotEquals", "1", "[]", "[0]"},
		{"object", "notEmpty", "''", "{a: 1}", "{}"},
	} {
		s := step{typ: If(), version: 2.2, parameters: "conditions: " + conditions(c.typ, c.operation, c.right)}
		s.input = fmt.Sprintf("[{v: %s}, {v: %s}]", c.unmet, c.met)
		s.check(t, fmt.Sprintf("[[{v: %s}], [{v: %s}]]", c.met, c.unmet))
	}
}

func TestAValueOfAnotherTypeFailsUnlessValidationIsLoose(t *testing.T) {
	s := step{typ: Filter(), version: 2.2, parameters: "conditions: " + conditions("number", "gt", "2"), input: "[{v: '3'}]"}
	s.check(t, `error: conditions[0]: leftValue: expected the type number, got the text "3"`)

	s.continues = true
	s.check(t, "[[], [{v: '3'}]]")

	s.parameters += "\nlooseTypeValidation: true"
	s.check(t, "[[{v: '3'}], []]")
}

func TestVersionOneOfIfCombinesComparisons(t *testing.T) {
	const tests = `conditions:
  number: [{value1: "={{ $json.n }}", operation: larger, value2: 1}]
  string: [{value1: "={{ $json.s }}", operation: notStartsWith, value2: a}]`
	s := step{typ: If(), version: 1, parameters: tests, input: "[{n: 2, s: b}, {n: 2, s: a}]"}
	s.check(t, "[[{n: 2, s: b}], [{n: 2, s: a}]]")

	s.parameters += "\ncombineOperation: any"
	s.check(t, "[[{n: 2, s: b}, {n: 2, s: a}], []]")

	s.input = "[{n: 0, s: 5}]"
	s.continues = true
	s.check(t, "error: conditions.string[0]: value1: expected text")
}

func TestSwitchRoutesItems(t *testing.T) {
	above := func(n string) string { return "{conditions: " + conditions("number", "gt", n) + "}" }
	rules := "rules: {values: [" + above("1") + ", " + above("0") + "]}\n"
	const byExpression = `{mode: expression, output: "={{ $json.v }}", numberOutputs: %d}`
	for _, c := range []struct {
		version          float64
		parameters, want string
	}{
		{3.2, rules, "[[{v: 2}], []]"},
		{3.2, rules + "options: {allMatchingOutputs: true}", "[[{v: 2}], [{v: 2}]]"},
		{3.2, rules + "options: {fallbackOutput: extra}", "[[{v: 2}], [], [{v: 0}]]"},
		{3.2, rules + "options: {fallbackOutput: 1}", "[[{v: 2}], [{v: 0}]]"},
		{3.2, fmt.Sprintf(byExpression, 3), "[[{v: 0}], [], [{v: 2}]]"},
		{3.2, fmt.Sprintf(byExpression, 2), "error: expected an output from 0 to 1, got the number 2"},
		{1, `{value1: "={{ $json.v }}", rules: {rules: [{value2: 1, output: 3}]}, fallbackOutput: 1}`, "[[], [{v: 2}], [], [{v: 0}]]"},
	} {
		step{typ: Switch(), version: c.version, parameters: c.parameters, input: "[{v: 0}, {v: 2}]"}.check(t, c.want)
	}
}

func TestSetBuildsItems(t *testing.T) {
	assign := func(entry string) string { return "assignments: {assignments: [" + entry + "]}\n" }
	notANumber := assign("{name: n, type: number, value: x}")
	for _, c := range []struct {
		version          float64
		parameters, want string
	}{
		{3.4, assign(`{name: n, type: number, value: "={{ $json.a.b }}"}`), "[[{n: 1}]]"},
		{3.4, assign("{name: a.c, value: 2}") + "includeOtherFields: true", "[[{a: {b: '1', c: 2}, z: 0}]]"},
		{3.4, assign("{name: a.c, value: 2}") + "options: {dotNotation: false}", "[[{a.c: 2}]]"},
		{3.4, "{includeOtherFields: true, include: selected, includeFields: a.b}", "[[{b: '1'}]]"},
		{3.4, "{includeOtherFields: true, include: except, excludeFields: a.b}", "[[{a: {}, z: 0}]]"},
		{3.4, notANumber, `error: field "n": expected a number`},
		{3.4, notANumber + "options: {ignoreConversionErrors: true}", "[[{n: x}]]"},
		{3.4, `{mode: raw, jsonOutput: '={"copy": {{ $json.a }} }'}`, "[[{copy: {b: '1'}}]]"},
		{3.2, "{include: none, fields: {values: [{name: n, type: numberValue, numberValue: '7'}]}}", "[[{n: 7}]]"},
		{2, "{keepOnlySet: true, values: {number: [{name: n, value: '7'}, {name: m, value: x}]}}", "[[{n: 7, m: x}]]"},
		{1, "{keepOnlySet: true, values: {number: [{name: n, value: '7'}], boolean: [{name: b, value: x}]}}", "[[{b: true, n: '7'}]]"},
	} {
		step{typ: Set(), version: c.version, parameters: c.parameters, input: "[{a: {b: '1'}, z: 0}]"}.check(t, c.want)
	}
}

func TestSetSaysWhichParameterGivesEachField(t *testing.T) {
	const parameters = `{includeOtherFields: true, assignments: {assignments: [{name: a}, {name: b.c}, {name: "={{ $json.k }}"}]}}`
	call := step{typ: Set(), version: 3.4, parameters: parameters, input: "[]"}.call(t)
	assigns := setPermissions(call.Binding.Constants()).Assigns
	if got, want := assigns["a"], []string{"assignments.assignments[0]"}; !slices.Equal(got, want) {
		t.Errorf("a: got %v, want %v", got, want)
	}
	if got, want := assigns["b"], []string{"assignments.assignments[1]", node.Kept}; !slices.Equal(got, want) {
		t.Errorf("b: got %v, want %v", got, want)
	}
	if got := assigns[node.AnyField]; !slices.Contains(got, "assignments.assignments[2]") {
		t.Errorf("a computed name can set any field, but those have only %v", got)
	}
}

func TestSplitOutMakesAnItemOfEachElement(t *testing.T) {
	for parameters, want := range map[string]string{
		"{fieldToSplitOut: l}":                                                   "[[{x: 1}, {l: 2}]]",
		"{fieldToSplitOut: 'l, m'}":                                              "[[{l: {x: 1}, m: 3}, {l: 2}]]",
		"{fieldToSplitOut: m, include: allOtherFields}":                          "[[{l: [{x: 1}, 2], k: 0, m: 3}]]",
		"{fieldToSplitOut: m, include: selectedOtherFields, fieldsToInclude: k}": "[[{m: 3, k: 0}]]",
		"{fieldToSplitOut: l, options: {destinationFieldName: e}}":               "[[{e: {x: 1}}, {e: 2}]]",
		"{fieldToSplitOut: l, options: {destinationFieldName: 'e, f'}}":          "error: give as many names",
		"{fieldToSplitOut: absent}":                                              "[[]]",
	} {
		step{typ: SplitOut(), version: 1, parameters: parameters, input: "[{l: [{x: 1}, 2], m: [3], k: 0}]"}.check(t, want)
	}
}

func TestRemoveDuplicatesWithinTheInput(t *testing.T) {
	const input = "[{a: 1, b: {c: x}}, {b: {c: x}, a: 1.0}, {a: 2, b: {c: x}}]"
	const selected = "compare: selectedFields\nfieldsToCompare: "
	for _, c := range []struct{ parameters, input, want string }{
		{"{}", input, "[[{a: 1, b: {c: x}}, {a: 2, b: {c: x}}]]"},
		{"{compare: allFieldsExcept, fieldsToExclude: a}", input, "[[{a: 1, b: {c: x}}]]"},
		{selected + "b.c\noptions: {removeOtherFields: true}", input, "[[{b: {c: x}}]]"},
		{selected + "z", input, `error: item 0 has no field "z"`},
		{"{}", "[{a: 1}, {a: null}, {a: '1'}]", `error: the field "a" is text in item 2, and a number before it`},
	} {
		step{typ: RemoveDuplicates(), version: 2, parameters: c.parameters, input: c.input}.check(t, c.want)
	}
}

func TestRemoveDuplicatesRemembersEarlierExecutions(t *testing.T) {
	const shared = "options: {scope: workflow, historySize: 5}\noperation: "
	const (
		keys    = shared + acrossExecutions + "\ndedupeValue: '={{ $json.v }}'"
		numbers = shared + acrossExecutions + "\nincrementalDedupeValue: '={{ $json.v }}'\nlogic: " + byNumber
	)
	state := map[expr.Place]*value.Object{}
	for _, c := range []struct{ parameters, input, want string }{
		{keys, "[{v: b}, {v: 1}, {v: b}]", "[[{v: 1}, {v: b}, {v: b}], []]"},
		{keys, "[{v: b}, {v: c}]", "[[{v: c}], [{v: b}]]"},
		{keys, "[{v: d}, {v: e}, {v: f}]", "error: 3 remembered values and 3 items are more than options.historySize"},
		{numbers, "[{v: 5}]", "error: the history was made with the logic " + byKey},
		{shared + clearHistory, "[{v: 0}]", "[[{v: 0}]]"},
		{numbers, "[{v: 5}]", "[[{v: 5}], []]"},
		{numbers, "[{v: 6}, {v: 5}]", "[[{v: 6}], [{v: 5}]]"},
	} {
		step{typ: RemoveDuplicates(), version: 2, parameters: c.parameters, input: c.input, state: state}.check(t, c.want)
	}
}

func TestCodeTurnsItsResultIntoItems(t *testing.T) {
	const perItem = "\nmode: runOnceForEachItem"
	for _, c := range []struct{ code, mode, want string }{
		{"return items.toReversed();", "", "[[{n: 2}, {n: 1}]]"},
		{"return {bare: true};", "", "[[{bare: true}]]"},
		{"return null;", "", "[[]]"},
		{"items.length;", "", "error: the code returned nothing"},
		{"return [1];", "", "error: the number 1 where an item belongs"},
		{"return {json: {}, extra: 1};", "", `error: "extra" beside json`},
		{"return {binary: {f: {data: '!'}}};", "", "error: binary.f: its data is not base64"},
		{"if ($json.n > 1) return {m: $json.n};", perItem, "[[{m: 2}]]"},
	} {
		parameters := "jsCode: " + value.JSON(c.code) + c.mode
		step{typ: Code(limits), version: 2, parameters: parameters, input: "[{n: 1}, {n: 2}]"}.check(t, c.want)
	}
	step{typ: FunctionItem(limits), version: 1, parameters: "{}", input: "[{n: 1}]"}.check(t, "[[{n: 1, myNewField: 1}]]")
}

func TestCodeStoresFilesAndKeepsAnItemsOrigin(t *testing.T) {
	const parameters = `jsCode: "return {json: {}, pairedItem: {item: 1}, binary: {f: {data: 'aGk_', fileName: 'a.txt'}}};"`
	s := step{typ: Code(limits), version: 2, parameters: parameters, input: "[{}, {}]"}
	call := s.call(t)
	outputs, err := s.typ.Run(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	item := outputs[0][0]
	content, err := os.ReadFile(call.Blobs.Path(item.Binary[0].ID))
	if string(content) != "hi?" || item.Binary[0].MIMEType != "text/plain" || !slices.Equal(item.From, []int{1}) {
		t.Errorf("got %+v with the content %q, %v", item, content, err)
	}
}

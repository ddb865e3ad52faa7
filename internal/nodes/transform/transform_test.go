package transform

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

func TestSortingIsStableAtEveryLength(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for length := range 2 * shortList {
		keys := make([]int, length)
		for i := range keys {
			keys[i] = r.IntN(5)
		}
		want := node.Indexes(0, length)
		slices.SortStableFunc(want, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
		if got := sorted(node.Indexes(0, length), func(a, b int) bool { return keys[a] < keys[b] }); !slices.Equal(got, want) {
			t.Fatalf("%v: got %v, want %v", keys, got, want)
		}
	}
}

func TestARandomOrderKeepsEveryItem(t *testing.T) {
	typ, n := Sort(js.Limits{}), &workflow.Node{Parameters: value.NewObject("type", "random")}
	call := &node.Call{Node: n, Binding: node.Bind(typ, n, &workflow.Problems{}), Input: make([]value.Item, 100)}
	outputs, err := typ.Run(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	var order []int
	for _, item := range outputs[0] {
		order = append(order, item.From...)
	}
	if slices.IsSorted(order) || !slices.Equal(slices.Sorted(slices.Values(order)), node.Indexes(0, 100)) {
		t.Errorf("got %v, want each item once, out of order", order)
	}
}

func TestGatheredFilesGetNamesOfTheirOwn(t *testing.T) {
	input := []value.Item{
		{Binary: value.Binary{{Field: "data", ID: "a"}, {Field: "data_1", ID: "b"}}},
		{},
		{Binary: value.Binary{{Field: "data", ID: "a"}}},
		{Binary: value.Binary{{Field: "data", ID: "c"}}},
	}
	for unique, want := range map[bool][]string{
		false: {"data=a", "data_1=b", "data_2=a", "data_3=c"},
		true:  {"data=a", "data_1=b", "data_2=c"},
	} {
		var got []string
		for _, f := range gatherFiles(input, node.Indexes(0, len(input)), unique) {
			got = append(got, f.Field+"="+f.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("unique %t: got %v, want %v", unique, got, want)
		}
	}
}

// checkOutput runs a node on three items, and compares the JSON of its output. Its parameters and want are YAML.
func checkOutput(t *testing.T, typ *node.Type, parameters, want string) {
	t.Helper()
	parse := func(text string) any {
		v, err := document.ParseYAML(text)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	n := &workflow.Node{Version: slices.Max(typ.Versions), Parameters: parse(parameters).(*value.Object)}
	var problems workflow.Problems
	call := &node.Call{Node: n, Binding: node.Bind(typ, n, &problems)}
	for _, json := range parse("[{g: b, v: 3}, {g: A, v: ''}, {g: b, v: 1}]").([]any) {
		call.Input = append(call.Input, value.Item{JSON: json.(*value.Object)})
	}
	outputs, err := typ.Run(t.Context(), call)
	if err != nil || problems != nil {
		t.Fatal(parameters, err, problems)
	}
	if got := value.JSON(value.Bare(outputs[0])); got != value.JSON(parse(want)) {
		t.Errorf("%s:\n got %s\nwant %s", parameters, got, want)
	}
}

func TestSummarizeWorksOutEachAggregationForEachGroup(t *testing.T) {
	for aggregation, want := range map[string]string{
		"append":      "{b: {appended_v: [3, 1]}, A: {appended_v: []}}",
		"average":     "{b: {average_v: 2}, A: {average_v: null}}",
		"concatenate": "{b: {concatenated_v: '3,1'}, A: {concatenated_v: ''}}",
		"count":       "{b: {count_v: 2}, A: {count_v: 0}}",
		"countUnique": "{b: {unique_count_v: 2}, A: {unique_count_v: 0}}",
		"max":         "{b: {max_v: 3}, A: {max_v: null}}",
		"min":         "{b: {min_v: 1}, A: {min_v: null}}",
		"sum":         "{b: {sum_v: 4}, A: {sum_v: 0}}",
	} {
		measure := "fieldsToSummarize: {values: [{field: v, aggregation: " + aggregation + "}]}"
		checkOutput(t, Summarize(), "{fieldsToSplitBy: g, options: {outputFormat: singleItem}, "+measure+"}", "["+want+"]")
	}
}

func TestAggregateListsFieldsOrItems(t *testing.T) {
	const renamed = "{fieldToAggregate: g, renameField: true, outputFieldName: all}"
	checkOutput(t, Aggregate(), "fieldsToAggregate: {fieldToAggregate: ["+renamed+"]}", "[{all: [b, A, b]}]")
	const withoutV = "{aggregate: aggregateAllItemData, include: allFieldsExcept, fieldsToExclude: v}"
	checkOutput(t, Aggregate(), withoutV, "[{data: [{g: b}, {g: A}, {g: b}]}]")
}

func TestSortIgnoresCaseAndFallsBackOnTheNextField(t *testing.T) {
	const parameters = "sortFieldsUi: {sortField: [{fieldName: g, order: descending}, {fieldName: v}]}"
	checkOutput(t, Sort(js.Limits{}), parameters, "[{g: b, v: 1}, {g: b, v: 3}, {g: A, v: ''}]")
}

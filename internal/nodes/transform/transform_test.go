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
	outputs, err := typ.Run(t.Context(), &node.Call{Node: n, Binding: node.Bind(typ, n, &workflow.Problems{}), Input: make([]value.Item, 100)})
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
		{Binary: value.Binary{{Field: "data", ID: "a"}, {Field: "data_1", ID: "b"}}}, {}, {Binary: value.Binary{{Field: "data", ID: "a"}}}, {Binary: value.Binary{{Field: "data", ID: "c"}}},
	}
	for unique, want := range map[bool][]string{false: {"data=a", "data_1=b", "data_2=a", "data_3=c"}, true: {"data=a", "data_1=b", "data_2=c"}} {
		var got []string
		for _, f := range gather(input, node.Indexes(0, len(input)), unique) {
			got = append(got, f.Field+"="+f.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("unique %t: got %v, want %v", unique, got, want)
		}
	}
}

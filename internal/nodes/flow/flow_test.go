package flow

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

func newCall(t testing.TB, typ *node.Type, version float64, parameters string, inputs ...[]value.Item) *node.Call {
	t.Helper()
	given, err := value.AsObject(parameters)
	var problems workflow.Problems
	n := &workflow.Node{Version: version, Parameters: given, OnError: workflow.Stop}
	binding := node.Bind(typ, n, &problems)
	if err != nil || problems != nil {
		t.Fatal(err, problems)
	}
	return &node.Call{
		Memory:     memory.NewPool(memory.Limits{Items: 1_000_000, Execution: memory.MinTotal}, nil).Open(),
		Node:       n,
		Binding:    binding,
		Inputs:     inputs,
		Input:      slices.Concat(inputs...),
		Zone:       time.FixedZone("", -3600),
		Report:     func(node.Event) {},
		Checkpoint: node.NoCheckpoint{},
		Inspector:  permissive{},
	}
}

// permissive approves all parameters.
type permissive struct{ node.Inspector }

func (permissive) Inspect(int, node.Args) error { return nil }

func numbered(count int) (items []value.Item) {
	for i := range count {
		items = append(items, value.Item{JSON: value.NewObject("id", value.Int(i))})
	}
	return items
}

func TestHowLongAWaitLasts(t *testing.T) {
	for _, tt := range []struct {
		version    float64
		parameters string
		want       time.Duration
	}{
		{1, `{}`, time.Hour},
		{1.1, `{}`, 5 * time.Second},
		{1.1, `{"amount": "1.5", "unit": "days"}`, 36 * time.Hour},
		// The bubble's clock starts at midnight UTC, and the call's zone is an hour behind.
		{1.1, `{"resume": "specificTime", "dateTime": "2000-01-01T02:00:00"}`, 3 * time.Hour},
		{1.1, `{"resume": "specificTime", "dateTime": "2000-01-01T02:00:00Z"}`, 2 * time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			outputs, err := wait(t.Context(), newCall(t, Wait(), tt.version, tt.parameters, numbered(2)))
			if tt.want >= longWait {
				pause, _ := errors.AsType[*node.Pause](err)
				if pause == nil || pause.Until.Sub(start) != tt.want || time.Since(start) != 0 {
					t.Errorf("%s: got %v, want a pause of %v", tt.parameters, err, tt.want)
				}
				return
			}
			if got := time.Since(start); err != nil || got != tt.want || len(outputs[0]) != 2 {
				t.Errorf("%s: got %v, %v after %v, want both items after %v", tt.parameters, outputs, err, got, tt.want)
			}
		})
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if _, err := wait(ctx, newCall(t, Wait(), 1.1, `{}`, numbered(1))); err == nil || time.Since(start) != time.Second {
			t.Errorf("got %v after %v, want an error after a second", err, time.Since(start))
		}
	})
}

func TestTheIndexFindsWhatComparingEveryPairWould(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	values := []any{nil, "", []any{}, "[]", "null", true, "TRUE", "1", value.Number("1.0"), false, "0", value.Int(0), `"a"`, "a"}
	for range 100 {
		v := random.Value(r, 2)
		values = append(values, v, value.JSON(v))
	}
	var keys [][]any
	for _, v := range values {
		keys = append(keys, []any{v})
	}
	index := newIndex(keys, true)
	for _, key := range keys {
		var want []int
		for i, v := range values {
			if fuzzyEqual(key[0], v) {
				want = append(want, i)
			}
		}
		if got := slices.Collect(index.matches(key)); !slices.Equal(got, want) {
			t.Errorf("%s matches %v, want %v", value.JSON(key[0]), got, want)
		}
	}
}

func TestMergeLeavesItsInputAlone(t *testing.T) {
	item := func(text string) []value.Item {
		json, _ := value.AsObject(text)
		return []value.Item{{JSON: json}}
	}
	const under = `{"id":1,"o":{"a":"x","l":[1,2]}}`
	a, b := item(under), item(`{"id": 1, "o": {"a": "", "b": 2, "l": [null, 3, 4]}}`)
	a[0].Binary, b[0].Binary = value.Binary{{Field: "one"}}, value.Binary{{Field: "two"}}
	const options = `{"clashHandling": {"values": {"resolveClash": "preferInput2", "overrideEmpty": true}}}`
	const parameters = `{"mode": "combine", "fieldsToMatchString": "id", "options": ` + options + `}`
	outputs, err := merge(t.Context(), newCall(t, Merge(), 3.2, parameters, a, b))
	if err != nil {
		t.Fatal(err)
	}
	got := outputs[0][0]
	const want = `{"id":1,"o":{"a":"x","l":[1,3,4],"b":2}}`
	if value.JSON(got.JSON) != want || len(got.Binary) != 2 || !slices.Equal(got.From, []int{0, 1}) {
		t.Errorf("got %s with %v from %v, want %s with both files from both items", value.JSON(got.JSON), got.Binary, got.From, want)
	}
	if value.JSON(a[0].JSON) != under {
		t.Errorf("input 1 became %s", value.JSON(a[0].JSON))
	}
}

func TestEachJoinModeGivesItsItems(t *testing.T) {
	left, right := numbered(2), numbered(3)[1:]
	for parameters, want := range map[string]string{
		`"joinMode": "keepMatches"`:    `[{"id":1}]`,
		`"joinMode": "keepEverything"`: `[{"id":1},{"id":0},{"id":2}]`,
		`"joinMode": "enrichInput1"`:   `[{"id":1},{"id":0}]`,
		`"joinMode": "enrichInput2"`:   `[{"id":1},{"id":2}]`,
		`"joinMode": "keepNonMatches"`: `[{"id":0,"_source":"input1"},{"id":2,"_source":"input2"}]`,

		`"joinMode": "keepNonMatches", "outputDataFrom": "input2"`: `[{"id":2}]`,
	} {
		call := newCall(t, Merge(), 3, `{"mode": "combine", "fieldsToMatchString": "id", `+parameters+`}`, left, right)
		outputs, err := merge(t.Context(), call)
		if err != nil {
			t.Fatal(err)
		}
		if got := value.JSON(value.Bare(outputs[0])); got != want {
			t.Errorf("%s: got %s, want %s", parameters, got, want)
		}
	}
}

func TestALoopGivesEachBatchAndThenAllThatCameBack(t *testing.T) {
	inputs := [][]value.Item{numbered(3)}
	state := &value.Object{}
	for run, want := range []string{`[[],[{"id":0},{"id":1}]]`, `[[],[{"id":2}]]`, `[[{"id":0},{"id":1},{"id":2}],[]]`} {
		call := newCall(t, SplitInBatches(), 3, `{"batchSize": 2}`, inputs[run])
		call.Run = run
		call.State = state
		call.Recall = func(run int) ([]value.Item, int) { return inputs[run], 0 }
		outputs, err := loop(t.Context(), call)
		if err != nil {
			t.Fatal(err)
		}
		if got := value.JSON([]any{value.Bare(outputs[0]), value.Bare(outputs[1])}); got != want {
			t.Fatalf("run %d: got %s, want %s", run, got, want)
		}
		inputs = append(inputs, outputs[1])
	}
}

func TestMergeRefusesTooManyPairs(t *testing.T) {
	items := numbered(3000)
	if _, err := merge(t.Context(), newCall(t, Merge(), 3, `{"mode": "combine", "combineBy": "combineAll"}`, items, items)); err == nil {
		t.Error("nine million pairs were made")
	}
}

func BenchmarkMergeByFields(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			const parameters = `{"mode": "combine", "fieldsToMatchString": "id", "options": {"fuzzyCompare": true}}`
			call := newCall(b, Merge(), 3, parameters, numbered(count), numbered(count))
			for b.Loop() {
				if outputs, err := merge(b.Context(), call); err != nil || len(outputs[0]) != count {
					b.Fatal(err)
				}
			}
		})
	}
}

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
	return &node.Call{Node: n, Binding: binding, Inputs: inputs, Input: slices.Concat(inputs...), Zone: time.FixedZone("", -3600), Report: func(node.Event) {}, Checkpoint: node.NoCheckpoint{}}
}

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
			if pause, _ := errors.AsType[*node.Pause](err); tt.want >= longWait {
				if pause == nil || pause.Until.Sub(start) != tt.want || time.Since(start) != 0 {
					t.Errorf("%s: got %v, want a pause of %v", tt.parameters, err, tt.want)
				}
			} else if got := time.Since(start); err != nil || got != tt.want || len(outputs[0]) != 2 {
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
			if resembles(key[0], v) {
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
	outputs, err := merge(t.Context(), newCall(t, Merge(), 3.2,
		`{"mode": "combine", "fieldsToMatchString": "id", "options": {"clashHandling": {"values": {"resolveClash": "preferInput2", "overrideEmpty": true}}}}`, a, b))
	if err != nil {
		t.Fatal(err)
	}
	got := outputs[0][0]
	if want := `{"id":1,"o":{"a":"x","l":[1,3,4],"b":2}}`; value.JSON(got.JSON) != want || len(got.Binary) != 2 || !slices.Equal(got.From, []int{0, 1}) {
		t.Errorf("got %s with %v from %v, want %s with both files from both items", value.JSON(got.JSON), got.Binary, got.From, want)
	}
	if value.JSON(a[0].JSON) != under {
		t.Errorf("input 1 became %s", value.JSON(a[0].JSON))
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
			call := newCall(b, Merge(), 3, `{"mode": "combine", "fieldsToMatchString": "id", "options": {"fuzzyCompare": true}}`, numbered(count), numbered(count))
			for b.Loop() {
				if outputs, err := merge(b.Context(), call); err != nil || len(outputs[0]) != count {
					b.Fatal(err)
				}
			}
		})
	}
}

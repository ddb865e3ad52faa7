package night

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// world says which pairs of changes conflict, and which break the check together. It counts the runs of the check.
type world struct {
	conflicts, breaks [][2]int
	checked           [][]int
}

func hasPair(changes []int, pairs [][2]int) bool {
	return slices.ContainsFunc(pairs, func(p [2]int) bool { return slices.Contains(changes, p[0]) && slices.Contains(changes, p[1]) })
}

func (w *world) merge(_ context.Context, changes []int) (string, error) {
	if hasPair(changes, w.conflicts) {
		return "conflict", nil
	}
	return "", nil
}

func (w *world) check(ctx context.Context, changes []int) (string, error) {
	if problem, _ := w.merge(ctx, changes); problem != "" {
		return problem, nil
	}
	w.checked = append(w.checked, changes)
	if hasPair(changes, w.breaks) {
		return "broken", nil
	}
	return "", nil
}

func (w *world) choose(t *testing.T, count int) choice {
	t.Helper()
	changes := make([]int, count)
	for i := range changes {
		changes[i] = i
	}
	chosen, err := chooser{merge: w.merge, check: w.check}.choose(t.Context(), changes)
	if err != nil {
		t.Fatal(err)
	}
	return chosen
}

func TestFewChangesAreLeftOutWithFewRunsOfTheCheck(t *testing.T) {
	for name, tt := range map[string]struct {
		world
		count, mostRuns int
		leftOut         string
	}{
		"all go together":         {world{}, 32, 1, "map[]"},
		"conflicts need no check": {world{conflicts: [][2]int{{1, 5}, {2, 9}}}, 32, 1, "map[5:conflict 9:conflict]"},
		"one breaks another":      {world{breaks: [][2]int{{3, 20}}}, 32, 11, "map[20:broken]"},
		"one conflicts with many": {world{conflicts: [][2]int{{0, 1}, {0, 2}, {0, 3}}}, 4, 2, "map[0:conflict]"},
		"one breaks many":         {world{breaks: [][2]int{{0, 1}, {0, 2}}}, 3, 10, "map[0:broken]"},
		"its rival is left out":   {world{breaks: [][2]int{{0, 1}}, conflicts: [][2]int{{1, 2}}}, 3, 4, "map[1:broken]"},
	} {
		chosen := tt.choose(t, tt.count)
		if got := fmt.Sprint(chosen.leftOut); got != tt.leftOut || len(tt.checked) > tt.mostRuns {
			t.Errorf("%s: %d runs have left out %s", name, len(tt.checked), got)
		}
	}
}

func TestWhatIsKeptHasPassedTogetherAndNothingElseFits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		count := 1 + random.IntN(10)
		w := &world{}
		for range random.IntN(4) {
			w.conflicts = append(w.conflicts, [2]int{random.IntN(count), random.IntN(count)})
			w.breaks = append(w.breaks, [2]int{random.IntN(count), random.IntN(count)})
		}
		faults := slices.Concat(w.conflicts, w.breaks)
		chosen := w.choose(t, count)
		wasChecked := slices.ContainsFunc(w.checked, func(changes []int) bool { return slices.Equal(changes, chosen.kept) })
		if len(chosen.kept) > 0 && !wasChecked || hasPair(chosen.kept, faults) || len(chosen.kept)+len(chosen.leftOut) != count {
			t.Fatalf("%+v gave %+v", w, chosen)
		}
		for change := range chosen.leftOut {
			if !hasPair(append(slices.Clone(chosen.kept), change), faults) {
				t.Fatalf("%+v gave %+v, although %d fits", w, chosen, change)
			}
		}
	}
}

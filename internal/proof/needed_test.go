package proof

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func names(count int) []string {
	files := make([]string, count)
	for i := range files {
		files[i] = fmt.Sprintf("file%03d", i)
	}
	return files
}

func TestExactlyTheFilesThatTheCheckNeedsAreKept(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		files := names(1 + random.IntN(100))
		var needed []string
		for range random.IntN(4) {
			needed = append(needed, files[random.IntN(len(files))])
		}
		isNeeded := func(file string) bool { return slices.Contains(needed, file) }
		runs := 0
		got, err := Unneeded(files, func(without []string) (bool, error) {
			runs++
			return !slices.ContainsFunc(without, isNeeded), nil
		})
		want := slices.DeleteFunc(slices.Clone(files), isNeeded)
		if err != nil || !slices.Equal(got, want) || needed == nil && runs != 1 {
			t.Fatalf("of %d files %v are needed; got %v and %v after %d runs", len(files), needed, got, err, runs)
		}
	}
}

func TestAFileThatOnlyAStrayFileNeedsIsLeftOut(t *testing.T) {
	got, err := Unneeded([]string{"data", "main", "scratch"}, func(without []string) (bool, error) {
		scratchLacksData := slices.Contains(without, "data") && !slices.Contains(without, "scratch")
		return !slices.Contains(without, "main") && !scratchLacksData, nil
	})
	if err != nil || !slices.Equal(got, []string{"data", "scratch"}) {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestTheSearchForNeededFilesIsBounded(t *testing.T) {
	runs := 0
	_, err := Unneeded(names(500), func([]string) (bool, error) {
		runs++
		return false, nil
	})
	if err == nil || !strings.Contains(err.Error(), "git add") || runs != MaxTrials {
		t.Errorf("got %v after %d runs", err, runs)
	}
}

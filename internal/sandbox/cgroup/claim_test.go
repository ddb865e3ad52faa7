package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func TestASweepRemovesOnlyWhatNoEngineHolds(t *testing.T) {
	dir := t.TempDir()
	held, err := claim(filepath.Join(dir, stepPrefix+"held"))
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	for _, name := range []string{stepPrefix + "left", "another"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	(&Tree{dirs: map[string]string{"memory": dir}}).sweep()
	left, _ := filepath.Glob(dir + "/*")
	if want := []string{dir + "/another", dir + "/" + stepPrefix + "held"}; !slices.Equal(left, want) {
		t.Errorf("got %q, want %q", left, want)
	}
}

func TestANewCgroupOutlastsEverySweep(t *testing.T) {
	tree := &Tree{dirs: map[string]string{"memory": t.TempDir()}}
	for range 200 {
		var sweeps sync.WaitGroup
		for range 3 {
			sweeps.Go(tree.sweep)
		}
		g := &Group{}
		dir, err := g.createIn(tree.dirs["memory"])
		sweeps.Wait()
		if err != nil {
			t.Fatal(err)
		}
		if err := os.Remove(dir); err != nil {
			t.Fatal(err)
		}
		g.Remove()
	}
}

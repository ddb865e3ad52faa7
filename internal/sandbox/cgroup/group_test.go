package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// The tests of package sandbox run steps in real cgroups, of whichever version the host has. These
// cover the names and formats of both versions.

func TestLimitsBecomeEachVersionsFiles(t *testing.T) {
	for unified, want := range map[bool][]string{
		true: {"memory.max=1024", "memory.swap.max=0", "memory.oom.group=1", "pids.max=7", "cpu.max=50000"},
		false: {
			"memory.limit_in_bytes=1024", "memory.memsw.limit_in_bytes=1024", "memory.swappiness=0", "pids.max=7", "cpu.cfs_quota_us=50000",
		},
	} {
		var got []string
		for _, s := range (&Tree{unified: unified}).settings(Limits{Memory: 1024, Tasks: 7, CPUs: 0.5}) {
			got = append(got, s.file+"="+s.value)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCountersAreReadFromEachVersionsFiles(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"memory.events":             "low 0\nmax 9\noom 1\noom_kill 1\n",
		"memory.peak":               "2\n",
		"memory.oom_control":        "oom_kill_disable 1\nunder_oom 0\noom_kill 0\n",
		"memory.max_usage_in_bytes": "1\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for unified, peak := range map[bool]int64{false: 1, true: 2} {
		g := &Group{unified: unified, dirs: map[string]string{"memory": dir}}
		if g.OutOfMemory() != unified || g.PeakMemory() != peak || g.OutOfTasks() {
			t.Errorf("v2 = %v: got %v, %d and %v", unified, g.OutOfMemory(), g.PeakMemory(), g.OutOfTasks())
		}
	}
}

func TestALimitWithoutItsControllerIsRefused(t *testing.T) {
	_, err := (&Tree{unified: true}).New(Limits{CPUs: 1})
	if want := "set the cgroup's cpu.max: the cpu controller is not available to this user"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

// Package cgroup puts steps under the kernel's limits on memory, threads and
// CPU, with cgroup v2 or v1. It only ever creates cgroups beneath the one that
// this process is in.
package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	namePrefix = "nightherd-"

	// cpuPeriod is the kernel's default accounting period, in microseconds.
	cpuPeriod = 100_000
)

// Limits are those of one step. Zero means none.
type Limits struct {
	Memory int64 // bytes, with no swap on top
	Tasks  int   // processes and threads together
	CPUs   float64
}

// Group is the cgroup of one step.
type Group struct {
	unified bool
	dirs    map[string]string // by controller; under v2 they are all the same
}

type setting struct {
	controller, file, value string
	optional                bool // the kernel may be built without it
}

func (t *Tree) settings(l Limits) []setting {
	memory, quota := strconv.FormatInt(l.Memory, 10), strconv.Itoa(int(l.CPUs*cpuPeriod))
	var list []setting
	switch {
	case l.Memory > 0 && t.unified:
		// Without oom.group the kernel kills one child and the step exits 0.
		// memory.high is left alone: it turns a quick failure into a stall.
		list = []setting{{"memory", "memory.max", memory, false}, {"memory", "memory.swap.max", "0", true}, {"memory", "memory.oom.group", "1", false}}
	case l.Memory > 0:
		list = []setting{{"memory", "memory.limit_in_bytes", memory, false}, {"memory", "memory.memsw.limit_in_bytes", memory, true}, {"memory", "memory.swappiness", "0", true}}
	}
	if l.Tasks > 0 {
		list = append(list, setting{"pids", "pids.max", strconv.Itoa(l.Tasks), false})
	}
	switch {
	case l.CPUs > 0 && t.unified:
		list = append(list, setting{"cpu", "cpu.max", quota, false})
	case l.CPUs > 0:
		list = append(list, setting{"cpu", "cpu.cfs_quota_us", quota, false})
	}
	return list
}

// New creates a cgroup with its limits in place. The caller must remove it.
func (t *Tree) New(l Limits) (*Group, error) {
	g := &Group{unified: t.unified, dirs: map[string]string{}}
	name := fmt.Sprintf("%s%d-%s", namePrefix, os.Getpid(), rand.Text()[:8])
	for _, s := range t.settings(l) {
		if err := g.apply(t.dirs[s.controller], name, s); err != nil {
			g.Remove()
			return nil, fmt.Errorf("set the cgroup's %s: %w", s.file, err)
		}
	}
	return g, nil
}

func (g *Group) apply(parent, name string, s setting) error {
	if parent == "" {
		return fmt.Errorf("the %s controller is not available to this user", s.controller)
	}
	dir := filepath.Join(parent, name)
	if g.dirs[s.controller] == "" {
		if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		g.dirs[s.controller] = dir
	}
	if err := write(dir, s.file, s.value); err != nil && (!s.optional || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	return nil
}

// OutOfMemory reports whether the kernel has killed a process at the limit.
func (g *Group) OutOfMemory() bool {
	return g.counter("memory", "memory.events", "memory.oom_control", "oom_kill") > 0
}

// OutOfTasks reports whether the kernel has refused a process or thread.
func (g *Group) OutOfTasks() bool { return g.counter("pids", "pids.events", "pids.events", "max") > 0 }

// PeakMemory returns the most bytes ever charged, page cache included, or 0 if
// the kernel does not say.
func (g *Group) PeakMemory() int64 {
	return g.counter("memory", "memory.peak", "memory.max_usage_in_bytes", "")
}

// counter reads the number after key, or the file's only one. What cannot be
// read is 0.
func (g *Group) counter(controller, fileV2, fileV1, key string) int64 {
	file := fileV1
	if g.unified {
		file = fileV2
	}
	if g.dirs[controller] == "" {
		return 0
	}
	words := read(g.dirs[controller], file)
	for i, word := range words {
		if key == "" || i > 0 && words[i-1] == key {
			n, _ := strconv.ParseInt(word, 10, 64)
			return n
		}
	}
	return 0
}

// Remove kills whatever is still in the cgroup and removes it. One that will
// not go is left for a later process to sweep.
func (g *Group) Remove() {
	for _, dir := range g.dirs {
		for try := 0; try < 200 && errors.Is(syscall.Rmdir(dir), syscall.EBUSY); try++ {
			for _, word := range read(dir, "cgroup.procs") {
				if pid, _ := strconv.Atoi(word); pid > 0 && pid != os.Getpid() {
					_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
				}
			}
			time.Sleep(time.Duration(try+1) * 100 * time.Microsecond)
		}
	}
}

// read returns the words of a control file, or none.
func read(dir, file string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	return strings.Fields(string(text))
}

func write(dir, file, text string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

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

// cpuPeriod is the kernel's default accounting period, in microseconds.
const cpuPeriod = 100_000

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
	locks   []*os.File        // see [claim]
}

// setting is a value for one of a cgroup's control files.
type setting struct {
	controller, file, value string
	optional                bool // the kernel may be built without it
}

func (t *Tree) settings(l Limits) []setting {
	var list []setting
	if l.Memory > 0 {
		list = t.memorySettings(strconv.FormatInt(l.Memory, 10))
	}
	if l.Tasks > 0 {
		list = append(list, setting{controller: "pids", file: "pids.max", value: strconv.Itoa(l.Tasks)})
	}
	if l.CPUs > 0 {
		file := "cpu.cfs_quota_us"
		if t.unified {
			file = "cpu.max"
		}
		list = append(list, setting{controller: "cpu", file: file, value: strconv.Itoa(int(l.CPUs * cpuPeriod))})
	}
	return list
}

func (t *Tree) memorySettings(bytes string) []setting {
	if !t.unified {
		return []setting{
			{controller: "memory", file: "memory.limit_in_bytes", value: bytes},
			{controller: "memory", file: "memory.memsw.limit_in_bytes", value: bytes, optional: true},
			{controller: "memory", file: "memory.swappiness", value: "0", optional: true},
		}
	}
	// memory.high is left alone, because it turns a quick failure into a stall.
	return []setting{
		{controller: "memory", file: "memory.max", value: bytes},
		{controller: "memory", file: "memory.swap.max", value: "0", optional: true},
		// Without this the kernel kills one child, and the step exits with 0.
		{controller: "memory", file: "memory.oom.group", value: "1"},
	}
}

// New creates a cgroup with its limits in place. The caller must remove it.
func (t *Tree) New(l Limits) (*Group, error) {
	g := &Group{unified: t.unified, dirs: map[string]string{}}
	for _, s := range t.settings(l) {
		if err := g.apply(t.dirs[s.controller], s); err != nil {
			g.Remove()
			return nil, fmt.Errorf("set the cgroup's %s: %w", s.file, err)
		}
	}
	return g, nil
}

func (g *Group) apply(parent string, s setting) error {
	if parent == "" {
		return fmt.Errorf("the %s controller is not available to this user", s.controller)
	}
	dir, err := g.createIn(parent)
	if err != nil {
		return err
	}
	g.dirs[s.controller] = dir
	err = write(dir, s.file, s.value)
	if s.optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// createIn returns the group's folder in a parent, which several controllers may share. It makes it if need be.
func (g *Group) createIn(parent string) (string, error) {
	for _, dir := range g.dirs {
		if filepath.Dir(dir) == parent {
			return dir, nil
		}
	}
	for {
		dir := filepath.Join(parent, stepPrefix+rand.Text()[:12])
		held, err := claim(dir)
		if errors.Is(err, errSwept) { // An engine sweeps only once, as it starts.
			continue
		}
		if err != nil {
			return "", err
		}
		g.locks = append(g.locks, held)
		return dir, nil
	}
}

// OutOfMemory reports whether the kernel has killed a process at the limit.
func (g *Group) OutOfMemory() bool {
	return g.counter("memory", "memory.events", "memory.oom_control", "oom_kill") > 0
}

// MayKillInPart reports whether some processes may live on when the kernel has killed one for memory.
func (g *Group) MayKillInPart() bool { return !g.unified && g.dirs["memory"] != "" }

// OutOfTasks reports whether the kernel has refused a process or thread.
func (g *Group) OutOfTasks() bool { return g.counter("pids", "pids.events", "pids.events", "max") > 0 }

// PeakMemory returns the most bytes ever charged, page cache included, or 0 if
// the kernel does not say.
func (g *Group) PeakMemory() int64 {
	return g.counter("memory", "memory.peak", "memory.max_usage_in_bytes", "")
}

// counter reads the number that follows key in a control file, or with an empty key the file's
// first number. It returns 0 for what cannot be read.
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

// Remove kills whatever is still in the cgroup and removes it. If that fails, a later process will
// sweep it away.
func (g *Group) Remove() {
	const maxTries = 200
	for _, dir := range g.dirs {
		for try := range maxTries {
			if err := syscall.Rmdir(dir); !errors.Is(err, syscall.EBUSY) {
				break
			}
			killMembers(dir)
			time.Sleep(time.Duration(try+1) * 100 * time.Microsecond)
		}
	}
	for _, held := range g.locks {
		held.Close()
	}
}

func killMembers(dir string) {
	for _, word := range read(dir, "cgroup.procs") {
		if pid, _ := strconv.Atoi(word); pid > 0 && pid != os.Getpid() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended.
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

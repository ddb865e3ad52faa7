package cgroup

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Start starts cmd inside the cgroup, so that it never runs unlimited. The
// calling goroutine must be locked to a thread other than the main one, and
// must never unlock it.
func (g *Group) Start(cmd *exec.Cmd) error {
	if g.unified {
		return g.startUnified(cmd)
	}
	// cgroup v1 cannot start a process in a cgroup. But it can move a single thread, and a child
	// begins where its thread is. Memory stays charged to the cgroup of the main thread.
	err := g.moveThreadIn()
	if err == nil {
		err = cmd.Start()
	}
	for _, dir := range g.dirs {
		err = errors.Join(err, write(filepath.Dir(dir), "tasks", "0"))
	}
	return err
}

func (g *Group) startUnified(cmd *exec.Cmd) error {
	dirs := slices.Collect(maps.Values(g.dirs)) // They are all the same.
	if len(dirs) == 0 {
		return cmd.Start()
	}
	dir, err := os.Open(dirs[0])
	if err != nil {
		return err
	}
	defer dir.Close()
	cmd.SysProcAttr.UseCgroupFD = true
	cmd.SysProcAttr.CgroupFD = int(dir.Fd())
	return cmd.Start()
}

func (g *Group) moveThreadIn() error {
	for _, dir := range g.dirs {
		if err := write(dir, "tasks", "0"); err != nil {
			return fmt.Errorf("enter the cgroup: %w", err)
		}
	}
	return nil
}

package cgroup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Start starts cmd inside the cgroup, so that it never runs unlimited. The
// calling goroutine must be locked to a thread other than the main one, and
// must never unlock it.
func (g *Group) Start(cmd *exec.Cmd) error {
	if g.unified {
		for _, dir := range g.dirs {
			f, err := os.Open(dir)
			if err != nil {
				return err
			}
			defer f.Close()
			cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(f.Fd())
			break
		}
		return cmd.Start()
	}

	// v1 cannot start a process in a cgroup, but it can move a single thread,
	// and a child begins where its thread is. Memory stays charged to the
	// cgroup of the main thread.
	var err error
	for _, dir := range g.dirs {
		if err = write(dir, "tasks", "0"); err != nil {
			err = fmt.Errorf("enter the cgroup: %w", err)
			break
		}
	}
	if err == nil {
		err = cmd.Start()
	}
	for _, dir := range g.dirs {
		err = errors.Join(err, write(filepath.Dir(dir), "tasks", "0"))
	}
	return err
}

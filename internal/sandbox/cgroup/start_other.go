//go:build !linux

package cgroup

import (
	"errors"
	"os/exec"
)

// Start is never reached: away from Linux, [Find] finds no tree.
func (g *Group) Start(*exec.Cmd) error { return errors.ErrUnsupported }

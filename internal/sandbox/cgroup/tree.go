package cgroup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// delegationTimeout bounds the wait for systemd.
const delegationTimeout = 20 * time.Second

// Tree is where this process may create cgroups.
type Tree struct {
	unified bool
	dirs    map[string]string // by controller
}

// Mechanism returns "cgroup v2" or "cgroup v1".
func (t *Tree) Mechanism() string {
	if t.unified {
		return "cgroup v2"
	}
	return "cgroup v1"
}

// Find returns the tree, or the reason why there is none. Under cgroup v2 the
// first call moves this process.
func Find() (*Tree, error) { return findOnce() }

var findOnce = sync.OnceValues(find)

func find() (*Tree, error) {
	own, err := ownDirs()
	if err != nil {
		return nil, err
	}
	t := &Tree{dirs: map[string]string{}}
	if own["memory"] != "" && own["pids"] != "" {
		err = t.useV1(own)
	} else {
		err = t.useUnified(own[""])
	}
	if err != nil {
		return nil, err
	}
	t.sweep()
	return t, nil
}

func (t *Tree) useV1(own map[string]string) error {
	for _, controller := range []string{"memory", "pids", "cpu"} {
		if unix.Access(own[controller], unix.W_OK) == nil {
			t.dirs[controller] = own[controller]
		}
	}
	if t.dirs["memory"] == "" || t.dirs["pids"] == "" {
		return errors.New("this host uses cgroup v1, and this user may not write to it")
	}
	return nil
}

// ownDirs returns the folder of this process's cgroup for each v1 controller,
// and under "" for v2.
func ownDirs() (map[string]string, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, errors.New("this system has no cgroups")
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	return locate(string(membership), string(mounts)), nil
}

// locate is [ownDirs], given the content of /proc/self/cgroup and /proc/self/mountinfo.
func locate(membership, mountinfo string) map[string]string {
	paths := map[string]string{}
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				paths[controller] = fields[2]
			}
		}
	}
	dirs := map[string]string{}
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		mount, filesystem := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(filesystem) < 3 || !strings.HasPrefix(filesystem[0], "cgroup") {
			continue
		}
		controllers := []string{""}
		if filesystem[0] == "cgroup" {
			controllers = strings.Split(filesystem[2], ",")
		}
		for _, controller := range controllers {
			// A container is often given only its own part of the tree.
			if rel, err := filepath.Rel(mount[3], paths[controller]); err == nil && filepath.IsLocal(rel) {
				dirs[controller] = filepath.Join(mount[4], rel)
			}
		}
	}
	return dirs
}

// useUnified prepares this process's v2 cgroup to have children with limits.
//
// Only the root cgroup may hold processes while its children have controllers. Anywhere else this
// process must be the only one in its cgroup, and has to move down into a leaf.
func (t *Tree) useUnified(dir string) error {
	if dir == "" {
		return errors.New("no cgroup file system is mounted")
	}
	dir, err := ownOrDelegated(dir)
	if err != nil {
		return err
	}
	available := read(dir, "cgroup.controllers")
	if !slices.Contains(available, "memory") || !slices.Contains(available, "pids") {
		return fmt.Errorf("the cgroup %s lacks the memory or pids controller", dir)
	}
	if !isRoot(dir) {
		leaf := filepath.Join(dir, "engine")
		if err := errors.Join(os.MkdirAll(leaf, 0o755), write(leaf, "cgroup.procs", "0")); err != nil {
			return fmt.Errorf("move into a leaf cgroup: %w", err)
		}
	}
	t.unified = true
	for _, controller := range []string{"memory", "pids"} {
		if err := write(dir, "cgroup.subtree_control", "+"+controller); err != nil {
			return fmt.Errorf("enable the %s controller: %w", controller, err)
		}
		t.dirs[controller] = dir
	}
	// Without this controller, only a limit on CPU is refused.
	if err := write(dir, "cgroup.subtree_control", "+cpu"); err == nil {
		t.dirs["cpu"] = dir
	}
	return nil
}

// ownOrDelegated returns dir if this process may manage that cgroup, and otherwise a new one from systemd.
func ownOrDelegated(dir string) (string, error) {
	writable := unix.Access(filepath.Join(dir, "cgroup.subtree_control"), unix.W_OK) == nil
	alone := slices.Equal(read(dir, "cgroup.procs"), []string{strconv.Itoa(os.Getpid())})
	if writable && (alone || isRoot(dir)) {
		return dir, nil
	}
	scope, err := delegate()
	if err != nil {
		return "", fmt.Errorf("this process has no cgroup of its own, and systemd gave it none: %w", err)
	}
	return scope, nil
}

func isRoot(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "cgroup.type"))
	return errors.Is(err, fs.ErrNotExist)
}

// delegate asks systemd to move this process into a new scope, which the process may
// manage. Unlike running again under systemd-run, this can be done late, and
// can fail without ending the process.
func delegate() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), delegationTimeout)
	defer cancel()
	pid := strconv.Itoa(os.Getpid())
	manager := "--user"
	if os.Geteuid() == 0 {
		manager = "--system"
	}
	scope := fmt.Sprintf("nightherd-%s-%d.scope", pid, time.Now().UnixNano())
	cmd := exec.CommandContext(ctx, "busctl", manager, "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
		"org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))", scope, "fail",
		"3", "PIDs", "au", "1", pid, "Delegate", "b", "true", "CollectMode", "s", "inactive-or-failed", "0")
	if os.Getenv("XDG_RUNTIME_DIR") == "" { // as under cron
		cmd.Env = append(os.Environ(), fmt.Sprintf("XDG_RUNTIME_DIR=/run/user/%d", os.Geteuid()))
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, strings.TrimSpace(string(out)))
	}
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if own, err := ownDirs(); err != nil || filepath.Base(own[""]) == scope {
			return own[""], err
		}
	}
	return "", errors.New("it did not move this process")
}

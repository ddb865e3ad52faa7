package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A user namespace does not make root an ordinary user. With no capability at
// all, uid 0 still owns /etc/shadow, /proc/sys and the nodes in /dev, and no
// rlimit counts its processes. So a root engine runs its steps as an id that no
// account has, and shows them their folders through idmapped mounts, in which
// that id is the folder's owner. Files keep their real owner on disk.

const (
	// unprivilegedID is in a range that neither distributions nor systemd hand
	// out, and low enough to exist in a container.
	unprivilegedID = 65530

	// stage is where the idmapped mounts wait for bubblewrap, in a mount
	// namespace of their own. It covers a folder that every host has, and
	// that bubblewrap does not need.
	stage = "/dev/shm"
)

// dropRoot arranges for l to run unprivileged, and returns the path at which
// bubblewrap will find each source. If it fails, l is unchanged.
func (h *host) dropRoot(l *launch, binds []bind, sources []*os.File) (map[int]string, error) {
	if err := canDropRoot(); err != nil {
		return nil, err
	}
	staged, trees := map[int]string{}, map[string]*os.File{}
	for i, source := range sources {
		if source == nil {
			continue
		}
		tree, err := h.idmaps.cloneTree(source, binds[i].kind == program)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be mounted for another user (idmapped mount: %w)", binds[i].Source, err)
		}
		l.held = append(l.held, tree)
		staged[i] = stage + "/" + strconv.Itoa(i)
		trees[staged[i]] = tree
	}
	if len(trees) > 0 {
		l.onThread = func() error {
			if err := stageTrees(trees); err != nil {
				return fmt.Errorf("stage the mounts: %w", err)
			}
			return nil
		}
	}
	l.cmd.SysProcAttr.Credential = &syscall.Credential{Uid: unprivilegedID, Gid: unprivilegedID}
	l.enforced.User = UserUnprivileged
	return staged, nil
}

// canDropRoot fails where the id does not exist, as under `unshare -r`.
func canDropRoot() error {
	ranges, err := os.ReadFile("/proc/self/uid_map")
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(ranges)) {
		var first, outside, count int64
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil && first <= unprivilegedID && unprivilegedID < first+count {
			return nil
		}
	}
	return errors.New("this user namespace has no other user to run steps as")
}

// stageTrees moves the calling thread into a new mount namespace, and attaches the trees there.
func stageTrees(trees map[string]*os.File) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", stage, "tmpfs", 0, "mode=0755"); err != nil {
		return err
	}
	for path, tree := range trees {
		if err := attach(tree, path); err != nil {
			return err
		}
	}
	return nil
}

func attach(tree *os.File, path string) error {
	info, err := tree.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.Mkdir(path, 0o755)
	} else {
		err = os.WriteFile(path, nil, 0o644)
	}
	if err != nil {
		return err
	}
	return unix.MoveMount(int(tree.Fd()), "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

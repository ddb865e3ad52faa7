package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/nightherd-dev/nightherd/internal/sandbox/supervisor"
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
		l.onThread = func() error { return stageTrees(trees) }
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

// stageTrees moves the calling thread into a new mount namespace, and attaches
// the trees there.
func stageTrees(trees map[string]*os.File) error {
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	if err == nil {
		err = unix.Mount("tmpfs", stage, "tmpfs", 0, "mode=0755")
	}
	for path, tree := range trees {
		if err == nil {
			err = attach(tree, path)
		}
	}
	if err != nil {
		return fmt.Errorf("stage the mounts: %w", err)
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

// idmaps keeps a user namespace for each owner, since that is how the kernel is
// told a mapping.
type idmaps struct {
	mu      sync.Mutex
	byOwner map[[2]uint32]*os.File
}

// cloneTree returns a detached mount of source in which unprivilegedID is its
// owner. If optional, a file system that cannot do that is mounted as it is.
func (m *idmaps) cloneTree(source *os.File, optional bool) (*os.File, error) {
	var owner unix.Stat_t
	if err := unix.Fstat(int(source.Fd()), &owner); err != nil {
		return nil, err
	}
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	fd, err := unix.OpenTree(int(source.Fd()), "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|whole)
	if err != nil {
		return nil, err
	}
	tree := os.NewFile(uintptr(fd), source.Name())
	namespace, err := m.namespace(owner.Uid, owner.Gid)
	if err == nil {
		attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace.Fd()), Propagation: unix.MS_PRIVATE}
		if err = unix.MountSetattr(fd, "", whole, &attr); err != nil && optional {
			err = unix.MountSetattr(fd, "", whole, &unix.MountAttr{Propagation: unix.MS_PRIVATE})
		}
	}
	if err != nil {
		tree.Close()
		return nil, err
	}
	return tree, nil
}

func (m *idmaps) namespace(uid, gid uint32) (*os.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if namespace := m.byOwner[[2]uint32{uid, gid}]; namespace != nil {
		return namespace, nil
	}
	// Only a process can make one. A supervisor waits for its plan.
	silent, keep, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer silent.Close()
	defer keep.Close()
	holder := exec.Command(ownImage, supervisor.Arg)
	holder.Env, holder.ExtraFiles = []string{}, []*os.File{silent}
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: mapping(int(uid)), GidMappings: mapping(int(gid))}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
	_, _ = holder.Process.Kill(), holder.Wait() // which reports the kill
	if err != nil {
		return nil, err
	}
	if m.byOwner == nil {
		m.byOwner = map[[2]uint32]*os.File{}
	}
	m.byOwner[[2]uint32{uid, gid}] = namespace
	return namespace, nil
}

// mapping turns owner into unprivilegedID, and leaves the ids below that as they
// are: a file whose group is not mapped cannot be written at all.
func mapping(owner int) []syscall.SysProcIDMap {
	ranges := []syscall.SysProcIDMap{{ContainerID: owner, HostID: unprivilegedID, Size: 1}}
	if lower := min(owner, unprivilegedID); lower > 0 {
		ranges = append(ranges, syscall.SysProcIDMap{Size: lower})
	}
	if higher := unprivilegedID - owner - 1; higher > 0 {
		ranges = append(ranges, syscall.SysProcIDMap{ContainerID: owner + 1, HostID: owner + 1, Size: higher})
	}
	return ranges
}

func (m *idmaps) close() {
	for _, namespace := range m.byOwner {
		namespace.Close()
	}
}

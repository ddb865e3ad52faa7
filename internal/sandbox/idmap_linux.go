package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/nightherd-dev/nightherd/internal/sandbox/supervisor"
)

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
	if err != nil {
		tree.Close()
		return nil, err
	}
	mapped := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace.Fd()), Propagation: unix.MS_PRIVATE}
	err = unix.MountSetattr(fd, "", whole, &mapped)
	if err != nil && optional {
		err = unix.MountSetattr(fd, "", whole, &unix.MountAttr{Propagation: unix.MS_PRIVATE})
	}
	if err != nil {
		tree.Close()
		return nil, err
	}
	return tree, nil
}

// namespace returns the user namespace that maps an owner to unprivilegedID.
func (m *idmaps) namespace(uid, gid uint32) (*os.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	owner := [2]uint32{uid, gid}
	if namespace := m.byOwner[owner]; namespace != nil {
		return namespace, nil
	}
	namespace, err := newUserNamespace(mapping(int(uid)), mapping(int(gid)))
	if err != nil {
		return nil, err
	}
	if m.byOwner == nil {
		m.byOwner = map[[2]uint32]*os.File{}
	}
	m.byOwner[owner] = namespace
	return namespace, nil
}

// newUserNamespace makes a user namespace. That takes a process, which has to stay alive until the
// namespace has been opened. A supervisor does so, since it waits for a plan that never comes.
func newUserNamespace(users, groups []syscall.SysProcIDMap) (*os.File, error) {
	control, engine, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer control.Close()
	defer engine.Close()
	cmd := exec.Command(ownImage, supervisor.Arg)
	cmd.Env = []string{}
	cmd.ExtraFiles = []*os.File{control}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: users, GidMappings: groups}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", cmd.Process.Pid))
	_ = cmd.Process.Kill()
	_ = cmd.Wait() // It only reports the kill.
	return namespace, err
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

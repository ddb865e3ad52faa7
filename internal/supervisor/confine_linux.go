package supervisor

import (
	"fmt"
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const maxRSSUnit = 1024

// ownThreads is the room that the supervisor keeps for itself above RlimitThreads.
const ownThreads = 16

// confine prepares this process so that the command inherits its restrictions
// and nothing else. Call started once the command runs.
func (s *supervisor) confine(report *Report) (started func(), err error) {
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return nil, fmt.Errorf("keep descriptors from the command: %w", err)
	}
	if !s.plan.Sandboxed {
		// Orphans come here, as they would to process 1, so setsid is no escape.
		return func() {}, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	}

	// When memory runs out the kernel should choose the command, not its
	// witness. Failing to arrange that only costs detail in the result. The
	// file cannot be opened once this process is no longer dumpable.
	oomScore, _ := os.OpenFile("/proc/self/oom_score_adj", os.O_WRONLY, 0)
	_, _ = oomScore.WriteString("1000")

	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("hide the supervisor: %w", err)
	}
	// `kill 1` is a common slip, and Go would end on it. The kernel drops a signal
	// for which process 1 has no handler; os/signal would start two threads instead.
	for _, signal := range []unix.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT} {
		var defaultAction [4]uint64 // a struct sigaction
		if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0); errno != 0 {
			return nil, fmt.Errorf("drop the handler for %v: %w", signal, errno)
		}
	}

	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return nil, fmt.Errorf("switch core dumps off: %w", err)
	}
	var threads unix.Rlimit
	if s.plan.RlimitThreads > 0 {
		if err := unix.Getrlimit(unix.RLIMIT_NPROC, &threads); err != nil {
			return nil, err
		}
		threads.Max = min(threads.Max, uint64(s.plan.RlimitThreads)+ownThreads)
		threads.Cur = min(threads.Max, uint64(s.plan.RlimitThreads))
		if err := unix.Setrlimit(unix.RLIMIT_NPROC, &threads); err != nil {
			return nil, fmt.Errorf("limit threads: %w", err)
		}
	}
	if report.Landlock, err = landlock(s.plan.BlockSocketFiles); err != nil {
		return nil, fmt.Errorf("apply Landlock: %w", err)
	}
	return func() {
		_, _ = oomScore.WriteString("0")
		if threads.Cur = threads.Max; threads.Max > 0 {
			_ = unix.Setrlimit(unix.RLIMIT_NPROC, &threads) // raising to the hard limit cannot fail
		}
	}, nil
}

// The Landlock ABI versions that brought what is used here.
const (
	abiScopes      = 6
	abiSocketFiles = 9
)

// landlock closes the ways to the host's Unix sockets that namespaces leave
// open, as far as this kernel can, and names those that it closed.
func landlock(socketFiles bool) ([]string, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || abi < abiScopes {
		return nil, nil
	}
	closed := []string{"abstract sockets"}
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	if socketFiles = socketFiles && abi >= abiSocketFiles; socketFiles {
		attr.Handled_access_fs = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX | unix.LANDLOCK_ACCESS_FS_REFER
		closed = append(closed, "socket files")
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	defer unix.Close(int(ruleset))
	if socketFiles {
		// Handling any file right forbids renaming across folders, unless a
		// rule gives it back.
		root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		defer unix.Close(root)
		rule := unix.LandlockPathBeneathAttr{Allowed_access: unix.LANDLOCK_ACCESS_FS_REFER, Parent_fd: int32(root)}
		if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
			return nil, errno
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return nil, errno
	}
	return closed, nil
}

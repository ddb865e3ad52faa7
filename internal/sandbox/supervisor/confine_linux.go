package supervisor

import (
	"math"
	"os"
	"syscall"
	"unsafe"
)

const maxRSSUnit = 1024

// ownThreads is the room that the supervisor keeps for itself above RlimitThreads.
const ownThreads = 16

// confine prepares this process so that the command inherits its restrictions
// and nothing else. Call started once the command runs.
func (s *supervisor) confine(report *Report) (started func(), err error) {
	if err := call(sysCloseRange, 3, math.MaxUint32, closeRangeCloexec); err != nil {
		return nil, failure("keep descriptors from the command", err)
	}
	if !s.plan.Sandboxed {
		// Orphans come here, as they would to process 1, so setsid is no escape.
		return func() {}, call(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0)
	}

	// When memory runs out the kernel should choose the command, not its
	// witness. Failing to arrange that only costs detail in the result. The
	// file cannot be opened once this process is no longer dumpable.
	oomScore, _ := os.OpenFile("/proc/self/oom_score_adj", os.O_WRONLY, 0)
	_, _ = oomScore.WriteString("1000")

	if err := call(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0); err != nil {
		return nil, failure("hide the supervisor", err)
	}
	// `kill 1` is a common slip, and Go would end on it. The kernel drops a signal
	// for which process 1 has no handler; os/signal would start two threads instead.
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		var defaultAction [4]uint64 // a struct sigaction
		if _, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0); errno != 0 {
			return nil, failure("drop the handler for "+signal.String(), errno)
		}
	}

	if err := syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}); err != nil {
		return nil, failure("switch core dumps off", err)
	}
	var threads syscall.Rlimit
	if s.plan.RlimitThreads > 0 {
		if err := syscall.Getrlimit(rlimitNproc, &threads); err != nil {
			return nil, err
		}
		threads.Max = min(threads.Max, uint64(s.plan.RlimitThreads)+ownThreads)
		threads.Cur = min(threads.Max, uint64(s.plan.RlimitThreads))
		if err := syscall.Setrlimit(rlimitNproc, &threads); err != nil {
			return nil, failure("limit threads", err)
		}
	}
	if report.Landlock, err = landlock(s.plan.BlockSocketFiles); err != nil {
		return nil, failure("apply Landlock", err)
	}
	return func() {
		_, _ = oomScore.WriteString("0")
		if threads.Cur = threads.Max; threads.Max > 0 {
			_ = syscall.Setrlimit(rlimitNproc, &threads) // raising to the hard limit cannot fail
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
	abi, _, errno := syscall.Syscall(sysLandlockCreateRuleset, 0, 0, landlockVersion)
	if errno != 0 || abi < abiScopes {
		return nil, nil
	}
	closed := []string{"abstract sockets"}
	attr := landlockRuleset{scoped: landlockAbstractSockets}
	if socketFiles = socketFiles && abi >= abiSocketFiles; socketFiles {
		attr.files = landlockResolveUnix | landlockRefer
		closed = append(closed, "socket files")
	}
	ruleset, _, errno := syscall.Syscall(sysLandlockCreateRuleset, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	defer syscall.Close(int(ruleset))
	if socketFiles {
		// Handling any file right forbids renaming across folders, unless a
		// rule gives it back.
		root, err := syscall.Open("/", openPath|syscall.O_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		defer syscall.Close(root)
		rule := landlockPathBeneath{allowed: landlockRefer, parent: int32(root)}
		if _, _, errno := syscall.Syscall6(sysLandlockAddRule, ruleset, landlockRulePathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
			return nil, errno
		}
	}
	return closed, call(sysLandlockRestrictSelf, ruleset, 0, 0)
}

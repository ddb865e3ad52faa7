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

// confine prepares this process so that the command inherits its restrictions and nothing else.
// Call started once the command runs, to lift those that are not meant for the supervisor.
func (s *supervisor) confine(report *Report) (started func(), err error) {
	if err := call(sysCloseRange, 3, math.MaxUint32, closeRangeCloexec); err != nil {
		return nil, failure("keep descriptors from the command", err)
	}
	if !s.plan.Sandboxed {
		// Orphans then come here, as they would to process 1, so setsid is no escape.
		return func() {}, call(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0)
	}

	if err := checkPins(s.plan.Pinned); err != nil {
		return nil, err
	}

	// When memory runs out the kernel should kill the command, and not the supervisor that reports
	// it. Failing to arrange that only costs detail in the result. The file cannot be opened once
	// this process is no longer dumpable.
	oomScore, _ := os.OpenFile("/proc/self/oom_score_adj", os.O_WRONLY, 0)
	_, _ = oomScore.WriteString("1000")

	if err := call(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0); err != nil {
		return nil, failure("hide the supervisor", err)
	}
	if err := dropSignalHandlers(); err != nil {
		return nil, err
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}); err != nil {
		return nil, failure("switch core dumps off", err)
	}
	raiseThreadLimit, err := limitThreads(uint64(s.plan.RlimitThreads))
	if err != nil {
		return nil, failure("limit threads", err)
	}
	report.Landlock, err = landlock(s.plan.BlockSocketFiles)
	if err != nil {
		return nil, failure("apply Landlock", err)
	}
	return func() {
		_, _ = oomScore.WriteString("0")
		raiseThreadLimit()
	}, nil
}

// dropSignalHandlers keeps the step from ending the supervisor with `kill 1`, which is a common
// slip. The kernel drops a signal for which process 1 has no handler. Ignoring the signals through
// os/signal would start two more threads.
func dropSignalHandlers() error {
	const signalSetSize = 8
	var defaultAction [4]uint64 // a struct sigaction
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		action := unsafe.Pointer(&defaultAction)
		_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(action), 0, signalSetSize, 0, 0)
		if errno != 0 {
			return failure("drop the handler for "+signal.String(), errno)
		}
	}
	return nil
}

// limitThreads sets the limit that the command will inherit, unless it is zero. The function that it
// returns gives the supervisor room for its own threads again.
func limitThreads(threads uint64) (raise func(), err error) {
	if threads == 0 {
		return func() {}, nil
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(rlimitNproc, &limit); err != nil {
		return nil, err
	}
	limit.Max = min(limit.Max, threads+ownThreads)
	limit.Cur = min(limit.Max, threads)
	if err := syscall.Setrlimit(rlimitNproc, &limit); err != nil {
		return nil, err
	}
	return func() {
		limit.Cur = limit.Max
		_ = syscall.Setrlimit(rlimitNproc, &limit) // Raising it to the hard limit cannot fail.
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
	socketFiles = socketFiles && abi >= abiSocketFiles
	if socketFiles {
		attr.files = landlockResolveUnix | landlockRefer
		closed = append(closed, "socket files")
	}
	ruleset, _, errno := syscall.Syscall(sysLandlockCreateRuleset, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	defer syscall.Close(int(ruleset))
	if socketFiles {
		if err := allowRenames(ruleset); err != nil {
			return nil, err
		}
	}
	return closed, call(sysLandlockRestrictSelf, ruleset, 0, 0)
}

// allowRenames adds a rule that allows renaming across folders. Without one, a ruleset that handles
// any right on files forbids that.
func allowRenames(ruleset uintptr) error {
	root, err := syscall.Open("/", openPath|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(root)
	rule := landlockPathBeneath{allowed: landlockRefer, parent: int32(root)}
	_, _, errno := syscall.Syscall6(sysLandlockAddRule, ruleset, landlockRulePathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

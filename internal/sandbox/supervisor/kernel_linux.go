package supervisor

import "syscall"

// What package syscall lacks. A test compares each with golang.org/x/sys/unix.
const (
	sysCloseRange            = 436
	sysLandlockCreateRuleset = 444
	sysLandlockAddRule       = 445
	sysLandlockRestrictSelf  = 446

	closeRangeCloexec   = 1 << 2
	openPath            = 0x200000
	prSetChildSubreaper = 36
	prCapAmbient        = 47
	prCapAmbientClear   = 4
	rlimitNproc         = 6
	tmpfsMagic          = 0x01021994

	landlockVersion         = 1 << 0
	landlockRulePathBeneath = 1
	landlockRefer           = 1 << 13
	landlockResolveUnix     = 1 << 16
	landlockAbstractSockets = 1 << 0
)

type landlockRuleset struct{ files, network, scoped uint64 }

type landlockPathBeneath struct {
	allowed uint64
	parent  int32
}

// call makes a system call that takes no pointer, and gives no value.
func call(number, a, b, c uintptr) error {
	if _, _, errno := syscall.Syscall6(number, a, b, c, 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

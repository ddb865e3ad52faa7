package sandbox

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// rule refuses a system call when all of its tests hold.
type rule struct {
	call  uint32
	errno unix.Errno
	tests []test
}

// test looks at the low 32 bits of an argument, which is all that the kernel
// reads of these.
type test struct {
	arg, value uint32
	jump       uint16 // BPF_JEQ for equality, BPF_JSET for any common bit
}

func equals(arg, value uint32) test { return test{arg, value, unix.BPF_JEQ} }
func hasAny(arg, bits uint32) test  { return test{arg, bits, unix.BPF_JSET} }

func refuse(errno unix.Errno, calls ...uint32) []rule {
	rules := make([]rule, len(calls))
	for i, call := range calls {
		rules[i] = rule{call: call, errno: errno}
	}
	return rules
}

// creates holds the open flags that give the mode argument a meaning.
const creates = unix.O_CREAT | unix.O_TMPFILE&^unix.O_DIRECTORY

// basicRules hold at every level. They close what reaches past namespaces.
//
// ENOSYS, unlike EPERM, makes a runtime fall back to an older call, whose
// arguments a filter can see.
func basicRules(rootEngine bool) []rule {
	// A file in a writable mount belongs to the caller on the host, so the step
	// must not be able to make it run with the caller's rights.
	privileged := uint32(unix.S_ISUID)
	var rootOnly []rule
	if rootEngine {
		privileged |= unix.S_ISGID
		// File capabilities grant rights as well, and are set as an extended attribute.
		rootOnly = refuse(unix.EOPNOTSUPP, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT)
	}
	return slices.Concat(
		[]rule{
			{unix.SYS_IOCTL, unix.EPERM, []test{equals(1, unix.TIOCSTI)}},
			{unix.SYS_IOCTL, unix.EPERM, []test{equals(1, unix.TIOCLINUX)}},
			{unix.SYS_SOCKET, unix.EPERM, []test{equals(0, unix.AF_VSOCK)}},
			{unix.SYS_FCHMOD, unix.EPERM, []test{hasAny(1, privileged)}},
			{unix.SYS_FCHMODAT, unix.EPERM, []test{hasAny(2, privileged)}},
			{unix.SYS_FCHMODAT2, unix.EPERM, []test{hasAny(2, privileged)}},
			{unix.SYS_MKNODAT, unix.EPERM, []test{hasAny(2, privileged)}},
			{unix.SYS_OPENAT, unix.EPERM, []test{hasAny(2, creates), hasAny(3, privileged)}},
		},
		archRules(privileged),
		refuse(unix.EPERM, unix.SYS_ADD_KEY, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY),
		refuse(unix.ENOSYS, unix.SYS_OPENAT2, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
		rootOnly,
	)
}

// fullRules are added from the strict level.
func fullRules() []rule {
	return slices.Concat(
		refuse(unix.EPERM,
			unix.SYS_REBOOT, unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD, unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_SYSLOG,
			unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE,
			unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_SETNS,
			unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
			unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_OPEN_BY_HANDLE_AT,
			unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
		),
		// A new user namespace would hand capabilities back.
		[]rule{
			{unix.SYS_CLONE, unix.EPERM, []test{hasAny(0, unix.CLONE_NEWUSER)}},
			{unix.SYS_UNSHARE, unix.EPERM, []test{hasAny(0, unix.CLONE_NEWUSER)}},
		},
		refuse(unix.ENOSYS, unix.SYS_CLONE3),
	)
}

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	offsetCall = 0
	offsetArch = 4
	offsetArgs = 16
)

// x32Calls is where the numbers of x86's other 64-bit ABI begin.
const x32Calls = 0x40000000

// assemble returns the rules as a classic BPF program that allows all else.
func assemble(rules []rule) []byte {
	var code []byte
	emit := func(op uint16, ifTrue, ifFalse uint8, operand uint32) {
		code = binary.NativeEndian.AppendUint16(code, op)
		code = binary.NativeEndian.AppendUint32(append(code, ifTrue, ifFalse), operand)
	}
	load := func(offset uint32) { emit(unix.BPF_LD|unix.BPF_W|unix.BPF_ABS, 0, 0, offset) }
	answer := func(action uint32) { emit(unix.BPF_RET, 0, 0, action) }

	// The same calls have other numbers in another ABI, which would get past the rules. So no
	// other ABI is allowed.
	load(offsetArch)
	emit(unix.BPF_JMP|unix.BPF_JEQ, 1, 0, auditArch)
	answer(unix.SECCOMP_RET_KILL_PROCESS)
	load(offsetCall)
	emit(unix.BPF_JMP|unix.BPF_JGE, 0, 1, x32Calls)
	answer(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))

	for _, r := range rules {
		// Each failed comparison skips the tests after it, and the answer.
		skip := uint8(2*len(r.tests) + 1)
		emit(unix.BPF_JMP|unix.BPF_JEQ, 0, skip, r.call)
		for _, t := range r.tests {
			skip -= 2
			load(offsetArgs + 8*t.arg)
			emit(unix.BPF_JMP|t.jump, 0, skip, t.value)
		}
		answer(unix.SECCOMP_RET_ERRNO | uint32(r.errno))
		if len(r.tests) > 0 {
			load(offsetCall)
		}
	}
	answer(unix.SECCOMP_RET_ALLOW)
	return code
}

package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// archRules cover the older calls that set a file's mode.
func archRules(privileged uint32) []rule {
	return []rule{
		{unix.SYS_CHMOD, unix.EPERM, []test{hasAny(1, privileged)}},
		{unix.SYS_CREAT, unix.EPERM, []test{hasAny(1, privileged)}},
		{unix.SYS_MKNOD, unix.EPERM, []test{hasAny(1, privileged)}},
		{unix.SYS_OPEN, unix.EPERM, []test{hasAny(1, creates), hasAny(2, privileged)}},
	}
}

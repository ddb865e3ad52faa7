package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// archRules is empty: arm64 has only the calls that end in "at".
func archRules(uint32) []rule { return nil }

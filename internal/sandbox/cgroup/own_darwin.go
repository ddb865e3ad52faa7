package cgroup

import "golang.org/x/sys/unix"

func physicalMemory() uint64 {
	bytes, _ := unix.SysctlUint64("hw.memsize") // Every macOS has it.
	return bytes
}

package cgroup

import "syscall"

func physicalMemory() uint64 {
	var info syscall.Sysinfo_t
	_ = syscall.Sysinfo(&info) // It fails only for a bad address.
	return info.Totalram * uint64(info.Unit)
}

//go:build !race

package testenv

import "syscall"

// CapMemory limits the memory of this process, and of each that it starts from now on.
func CapMemory() error {
	const bytes = 1500 << 20
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: bytes, Max: bytes})
}

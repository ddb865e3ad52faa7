//go:build !linux

package sandbox

import "syscall"

// openWithoutLinks fails if the last part of path is a symbolic link. With no
// sandbox here, a step that could swap the others could open the file itself.
func openWithoutLinks(path string, flag int) (int, error) {
	return syscall.Open(path, flag|syscall.O_NOFOLLOW, 0o666)
}

package sandbox

import "golang.org/x/sys/unix"

// openWithoutLinks fails if any part of path is a symbolic link.
func openWithoutLinks(path string, flag int) (int, error) {
	how := unix.OpenHow{Flags: uint64(flag), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if flag&unix.O_CREAT != 0 {
		how.Mode = 0o666
	}
	return unix.Openat2(unix.AT_FDCWD, path, &how)
}

package check

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// maxWatched is how many files are watched. Each takes one of the user's inotify watches.
const maxWatched = 1000

// openWatcher learns which of some files are opened, by any process and through any mount.
// Access times would not do, since many file systems are mounted without them.
type openWatcher struct {
	fd    int
	paths []string
	// watches holds the watch of each path.
	watches []int
}

// watchOpens starts to watch files below a folder. A file that cannot be watched is not reported.
func watchOpens(dir string, paths []string) *openWatcher {
	if len(paths) == 0 {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	w := &openWatcher{fd: fd}
	for _, path := range paths[:min(len(paths), maxWatched)] {
		file := filepath.Join(dir, path)
		if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		// The kernel removes a one-shot watch at its first event, which is how finish tells.
		watch, err := unix.InotifyAddWatch(fd, file, unix.IN_OPEN|unix.IN_ONESHOT|unix.IN_DONT_FOLLOW)
		if err == nil {
			w.paths = append(w.paths, path)
			w.watches = append(w.watches, watch)
		}
	}
	return w
}

// finish returns the files that were never opened.
func (w *openWatcher) finish() []string {
	if w == nil {
		return nil
	}
	defer unix.Close(w.fd)
	var unopened []string
	for i, watch := range w.watches {
		if _, err := unix.InotifyRmWatch(w.fd, uint32(watch)); err == nil {
			unopened = append(unopened, w.paths[i])
		}
	}
	return unopened
}

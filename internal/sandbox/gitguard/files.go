package gitguard

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// maxSmallFile is the size of the largest file of settings, or hook, that is read.
	maxSmallFile = 16 << 20
	// lockPatience is how long another git may hold the lock on a file that is to be replaced.
	lockPatience = 5 * time.Second
)

func within(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, path) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// realPath resolves the symbolic links in as much of an absolute path as exists.
func realPath(path string) string {
	real, err := filepath.EvalSymlinks(path)
	if err == nil {
		return real
	}
	if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// readSmall reads a file that a step may have made, and that could be a pipe or very large.
func readSmall(path string) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSmallFile {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxSmallFile>>20)
	}
	return io.ReadAll(io.LimitReader(f, maxSmallFile))
}

// readLine returns the line in one of git's small files, or "".
func readLine(path string) string {
	content, _ := readSmall(path)
	return strings.TrimRight(string(content), "\r\n")
}

// folder changes the files below a host folder. No symbolic link can lead it outside, and what it
// creates belongs to the folder's owner also when nightherd is root.
type folder struct {
	*os.Root
	owner *syscall.Stat_t
}

func openFolder(path string) (*folder, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	return &folder{Root: root, owner: info.Sys().(*syscall.Stat_t)}, nil
}

func (f *folder) giveToOwner(name string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return f.Lchown(name, int(f.owner.Uid), int(f.owner.Gid))
}

// makeDir creates a folder and those above it.
func (f *folder) makeDir(name string) error {
	if _, err := f.Stat(name); err == nil || name == "." {
		return err
	}
	if err := f.makeDir(filepath.Dir(name)); err != nil {
		return err
	}
	if err := f.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return f.giveToOwner(name)
}

// replace writes a file as git does: under the name of its lock, which is then renamed. So another
// git sees the old content or the new, and does not write the file at the same time. The time of
// change is set unless it is zero.
func (f *folder) replace(name string, content io.Reader, mode fs.FileMode, changed time.Time) error {
	if err := f.makeDir(filepath.Dir(name)); err != nil {
		return err
	}
	lock := name + ".lock"
	file, err := f.createLock(lock, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Close(), f.giveToOwner(lock), f.Chtimes(lock, changed, changed))
	if err == nil {
		err = f.Rename(lock, name)
	}
	if err != nil {
		_ = f.Remove(lock) // The first error is the one to report.
	}
	return err
}

func (f *folder) createLock(name string, mode fs.FileMode) (*os.File, error) {
	deadline := time.Now().Add(lockPatience)
	for {
		file, err := f.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
		if !errors.Is(err, fs.ErrExist) || time.Now().After(deadline) {
			return file, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// lockDir keeps other steps from copying or writing back a git directory meanwhile. Closing the
// result releases it.
func lockDir(path string, how int) (io.Closer, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(dir.Fd()), how) // Where there are no such locks, git's own still hold.
	return dir, nil
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// CopyTree copies a folder to a path that does not exist yet, and that appears only once the copy is
// whole. A file system that can share the files' blocks does so.
//
// The copy has the same permissions, times of change, symbolic links and hard links. It lacks the paths
// in except, sockets and the like, and what the folder's owner may not read. No link is followed, so
// from must be a real path, and a step may have written the folder.
func CopyTree(ctx context.Context, from, to string, except ...string) error {
	files, err := listTree(ctx, from, except)
	if err != nil {
		return err
	}
	if free, known := freeSpace(filepath.Dir(to)); known && files.bytes > free-reserveOf(free) {
		return fmt.Errorf("a copy of %s needs %d MiB, and the disk has %d MiB free", from, files.bytes>>20, free>>20)
	}
	draft := to + ".partial"
	if err := RemoveAll(draft); err != nil { // A crash may have left one.
		return err
	}
	if err := files.copy(ctx, from, draft); err != nil {
		return errors.Join(err, RemoveAll(draft))
	}
	return os.Rename(draft, to)
}

// listing is what there is to copy in a folder.
type listing struct {
	folders []listed // each before those in it
	files   []listed // and symbolic links
	// hardLinks leads from each further name of a file to the one in files.
	hardLinks map[string]string
	bytes     int64
}

type listed struct {
	name    string // relative to the folder
	mode    fs.FileMode
	changed time.Time
}

func listTree(ctx context.Context, dir string, except []string) (*listing, error) {
	top, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	list := &listing{hardLinks: map[string]string{}}
	firstNames := map[fileID]string{}
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err != nil {
			return unlessOutOfReach(err)
		}
		if slices.Contains(except, path) || isKeptFromOwner(info, top) {
			return skip(entry)
		}
		name, _ := below(dir, path)
		list.add(listed{name, info.Mode(), info.ModTime()}, info, firstNames)
		return ctx.Err()
	})
	return list, err
}

func (list *listing) add(file listed, info fs.FileInfo, firstNames map[fileID]string) {
	switch file.mode.Type() {
	case fs.ModeDir:
		list.folders = append(list.folders, file)
	case fs.ModeSymlink:
		list.files = append(list.files, file)
	case 0:
		if first, seen := firstNames[idOf(info)]; seen {
			list.hardLinks[file.name] = first
			return
		}
		if statusOf(info).Nlink > 1 {
			firstNames[idOf(info)] = file.name
		}
		list.files = append(list.files, file)
		list.bytes += info.Size()
	}
}

// fileID is the same for all the names of one file.
type fileID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) fileID {
	return fileID{uint64(statusOf(info).Dev), statusOf(info).Ino} //nolint:unconvert // On macOS, Dev has another type.
}

func statusOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// isKeptFromOwner reports whether root would copy a file that a step, which has the rights of the
// owner of the top folder, could not have read in place.
func isKeptFromOwner(file, top fs.FileInfo) bool {
	const anyoneMayRead = 0o004
	return statusOf(file).Uid != statusOf(top).Uid && file.Mode()&anyoneMayRead == 0 && os.Geteuid() == 0
}

// skip returns what has a walk pass over an entry.
func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// unlessOutOfReach drops the error for a file that may not be read, or that has gone. The user's own
// tools go on working in a cache while it is copied.
func unlessOutOfReach(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func (list *listing) copy(ctx context.Context, from, to string) error {
	for _, folder := range list.folders {
		if err := os.Mkdir(filepath.Join(to, folder.name), 0o700); err != nil {
			return err
		}
	}
	if err := list.copyFiles(ctx, from, to); err != nil {
		return err
	}
	for name, first := range list.hardLinks {
		if err := os.Link(filepath.Join(to, first), filepath.Join(to, name)); unlessOutOfReach(err) != nil {
			return err
		}
	}
	// A folder may be read-only, and filling it changes its time, so these are set last.
	for _, folder := range slices.Backward(list.folders) {
		if err := folder.setAttributes(filepath.Join(to, folder.name)); err != nil {
			return err
		}
	}
	return nil
}

// copyFiles uses every processor. Each takes a run of neighbours at a time, since two that create files
// in one folder wait for each other.
func (list *listing) copyFiles(ctx context.Context, from, to string) error {
	const run = 64
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for ctx.Err() == nil {
				start := int(taken.Add(run)) - run
				if start >= len(list.files) {
					return
				}
				for _, file := range list.files[start:min(start+run, len(list.files))] {
					if err := file.copy(filepath.Join(from, file.name), filepath.Join(to, file.name)); err != nil {
						fail(err)
					}
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

func (file listed) copy(from, to string) error {
	if file.mode.Type() == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return unlessOutOfReach(err)
		}
		return os.Symlink(target, to)
	}
	fd, err := openWithoutLinks(from, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC)
	if err != nil {
		return unlessOutOfReach(&fs.PathError{Op: "open", Path: from, Err: err})
	}
	source := os.NewFile(uintptr(fd), from)
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err := errors.Join(err, target.Close()); err != nil {
		return err
	}
	return file.setAttributes(to)
}

func (file listed) setAttributes(path string) error {
	if err := os.Chtimes(path, time.Time{}, file.changed); err != nil {
		return err
	}
	return os.Chmod(path, file.mode.Perm())
}

// RemoveAll is [os.RemoveAll] for a folder with parts that their owner may not write, which
// an overlay and Go's module cache both leave.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// Whatever goes wrong here, the second removal reports it.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

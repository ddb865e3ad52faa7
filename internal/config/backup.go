package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// Backup copies the folder to a new one, which can take its place. The SQLite database may be in use,
// so copyDatabase writes that, to the path that it is given.
func (d Dir) Backup(target string, copyDatabase func(path string) error) error {
	target, err := filepath.Abs(target)
	if err != nil {
		return err
	}
	if taint.Within(string(d), target) {
		return fmt.Errorf("%s is inside the state folder", target)
	}
	if d.databaseIsURL() {
		return errors.New("the database is PostgreSQL's; use pg_dump")
	}
	err = os.Mkdir(target, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; name a new folder", target)
	}
	if err != nil {
		return err
	}
	// The database comes first, so that every file that it names is there to be copied.
	if err := copyDatabase(filepath.Join(target, databaseFile)); err != nil {
		return err
	}
	return d.copyFiles(target)
}

// copyFiles copies all but the database, the reserve and the locks of running processes.
func (d Dir) copyFiles(target string) error {
	return fs.WalkDir(os.DirFS(string(d)), ".", func(name string, entry fs.DirEntry, err error) error {
		if d.join(name) == d.Owners() {
			return fs.SkipDir
		}
		if err == nil && !strings.HasPrefix(name, databaseFile) && name != reserveFile {
			err = copyEntry(d.join(name), filepath.Join(target, name), entry)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A running step has removed it.
		}
		return err
	})
}

// copyEntry copies a folder without its content, a link or a regular file. It passes over anything else.
func copyEntry(from, to string, entry fs.DirEntry) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return os.MkdirAll(to, info.Mode().Perm()|0o700)
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(link, to)
	case info.Mode().IsRegular():
		return copyFile(from, to, info.Mode().Perm())
	}
	return nil
}

func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

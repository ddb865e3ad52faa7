package home

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// Backup copies the folder and its SQLite database to a new folder, which can take its place.
// In the copy, executions that have not ended are interrupted, since they may go on from here.
func (d Dir) Backup(ctx context.Context, s *store.Store, target string) error {
	target, err := filepath.Abs(target)
	if err != nil {
		return err
	} else if taint.Within(string(d), target) {
		return fmt.Errorf("%s is inside the state folder", target)
	} else if s.Shared() {
		return errors.New("the database is PostgreSQL's; use pg_dump")
	} else if err := os.Mkdir(target, 0o700); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; name a new folder", target)
	} else if err != nil {
		return err
	}
	// The database comes first, so that every file that it names is there to be copied.
	if err := s.Backup(ctx, filepath.Join(target, databaseFile)); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(string(d)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch from, to := d.join(name), filepath.Join(target, name); {
		case err != nil:
		case from == d.Owners():
			return fs.SkipDir
		case strings.HasPrefix(name, databaseFile):
		default:
			err = copyEntry(from, to, entry)
		}
		if errors.Is(err, fs.ErrNotExist) { // a running step has removed it
			return nil
		}
		return err
	})
}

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
	case !info.Mode().IsRegular():
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

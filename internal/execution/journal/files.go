package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// Files is an execution's folder on this machine. With PostgreSQL, the database gets a copy of what
// items refer to, for other machines: their binary data, and the logs and patches whose paths they hold.
type Files struct {
	store   *store.Store
	id, dir string
	// shared holds the [stamp] of each file that the database has, by its name.
	shared sync.Map
}

// NewFiles returns the files of the execution with an id, whose folder is dir.
func NewFiles(s *store.Store, id, dir string) *Files { return &Files{store: s, id: id, dir: dir} }

// ShareBinary stores the binary data of items, if other machines may need it.
func (f *Files) ShareBinary(ctx context.Context, items []value.Item, redactor *secret.Redactor) error {
	if !f.store.Shared() {
		return nil
	}
	for _, item := range items {
		for _, file := range item.Binary {
			if err := f.share(ctx, path.Join(blob.Folder, file.ID), redactor); err != nil {
				return err
			}
		}
	}
	return nil
}

// shareAll is [Files.ShareBinary] that also stores the files whose paths the items hold.
func (f *Files) shareAll(ctx context.Context, items []value.Item, redactor *secret.Redactor) error {
	if !f.store.Shared() {
		return nil
	}
	for _, item := range items {
		for _, name := range f.appendNames(nil, item.JSON) {
			if err := f.share(ctx, name, redactor); err != nil {
				return err
			}
		}
	}
	return f.ShareBinary(ctx, items, redactor)
}

// stamp tells one version of a file from another. A workspace's patch is written anew after each turn.
type stamp struct{ size, modified int64 }

// stampOf returns the zero stamp for a file that is not there.
func (f *Files) stampOf(name string) stamp {
	info, err := os.Lstat(filepath.Join(f.dir, name))
	if err != nil {
		return stamp{}
	}
	return stamp{size: info.Size(), modified: info.ModTime().UnixNano()}
}

// share stores one file in the database, unless that has it as it is now. It is sealed if it holds a secret.
func (f *Files) share(ctx context.Context, name string, redactor *secret.Redactor) error {
	current := f.stampOf(name)
	if earlier, _ := f.shared.Swap(name, current); earlier == current {
		return nil
	}
	file, err := f.open(name)
	if err != nil {
		return nil //nolint:nilerr // It is a folder, or text that only looks like a path.
	}
	defer file.Close()
	holdsSecret, err := redactor.FindsIn(file)
	if err != nil {
		return err
	}
	// A large file may take longer than an outage is waited for, so the time limit is not passed on.
	return f.store.OutlastOutage(ctx, func(context.Context) error {
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		return f.store.PutFile(ctx, f.id, name, file, holdsSecret)
	})
}

// appendNames adds the name of each path in the JSON value v that leads into the folder.
func (f *Files) appendNames(names []string, v any) []string {
	switch v := v.(type) {
	case string:
		if name, inside := strings.CutPrefix(v, f.dir+"/"); inside {
			return append(names, path.Clean(name))
		}
	case []any:
		for _, element := range v {
			names = f.appendNames(names, element)
		}
	case *value.Object:
		for _, member := range v.All() {
			names = f.appendNames(names, member)
		}
	}
	return names
}

// open opens a regular file. A step may have written part of the folder, so no link may
// lead out of it, and a pipe must not block.
func (f *Files) open(name string) (*os.File, error) {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fs.ErrNotExist, file.Close())
	}
	return file, nil
}

// Copy writes a file to w, from this machine or else from the database.
func (f *Files) Copy(ctx context.Context, w io.Writer, name string) error {
	file, err := f.open(name)
	if err != nil {
		return f.store.CopyFile(ctx, w, f.id, name)
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// fetch brings what other machines have stored to this one.
func (f *Files) fetch(ctx context.Context) error {
	if !f.store.Shared() {
		return nil
	}
	names, err := f.store.Files(ctx, f.id)
	if err != nil {
		return fmt.Errorf("fetch the execution's files: %w", err)
	}
	for _, name := range names {
		if f.stampOf(name) == (stamp{}) {
			if err := f.download(ctx, name); err != nil {
				return fmt.Errorf("fetch the execution's files: %w", err)
			}
		}
		f.shared.Store(name, f.stampOf(name))
	}
	return nil
}

// download gives a file its name only once it is whole.
func (f *Files) download(ctx context.Context, name string) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	const partial = "partial"
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = f.store.CopyFile(ctx, file, f.id, name)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	return root.Rename(partial, name)
}

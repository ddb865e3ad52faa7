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

// Files is an execution's folder on this machine. With PostgreSQL, the database gets a copy of
// what items refer to: their binary data, and the logs and patches whose paths they hold.
type Files struct {
	store   *store.Store
	id, dir string
	shared  sync.Map // by name
}

// NewFiles returns the files of the execution with an id, whose folder is dir.
func NewFiles(s *store.Store, id, dir string) *Files { return &Files{store: s, id: id, dir: dir} }

// Share stores the binary data of an execution's first items, if other machines may need it.
func (f *Files) Share(ctx context.Context, items []value.Item, redactor *secret.Redactor) error {
	return f.share(ctx, items, false, redactor)
}

func (f *Files) share(ctx context.Context, items []value.Item, paths bool, redactor *secret.Redactor) error {
	if !f.store.Shared() {
		return nil
	}
	var names []string
	for _, item := range items {
		for _, file := range item.Binary {
			names = append(names, path.Join(blob.Folder, file.ID))
		}
		if paths {
			names = f.named(names, item.JSON)
		}
	}
	for _, name := range names {
		if _, done := f.shared.LoadOrStore(name, true); done {
			continue
		}
		file, err := f.open(name)
		if err != nil {
			continue // a folder, or text that only looks like a path
		}
		err = f.put(ctx, name, file, redactor)
		if file.Close(); err != nil {
			return err
		}
	}
	return nil
}

// put stores a file in the database, sealed if it holds a secret.
func (f *Files) put(ctx context.Context, name string, file *os.File, redactor *secret.Redactor) error {
	holdsSecret, err := redactor.FindsIn(file)
	if err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return f.store.PutFile(ctx, f.id, name, file, holdsSecret)
}

// named adds the names of the paths in v that lead into the folder.
func (f *Files) named(names []string, v any) []string {
	switch v := v.(type) {
	case string:
		if name, inside := strings.CutPrefix(v, f.dir+"/"); inside {
			return append(names, path.Clean(name))
		}
	case []any:
		for _, e := range v {
			names = f.named(names, e)
		}
	case *value.Object:
		for _, e := range v.All() {
			names = f.named(names, e)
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
	for i := 0; i < len(names) && err == nil; i++ {
		f.shared.Store(names[i], true)
		if _, missing := os.Lstat(filepath.Join(f.dir, names[i])); missing != nil {
			err = f.download(ctx, names[i])
		}
	}
	if err != nil {
		return fmt.Errorf("fetch the execution's files: %w", err)
	}
	return nil
}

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
	if err := errors.Join(f.store.CopyFile(ctx, file, f.id, name), file.Close(), root.MkdirAll(path.Dir(name), 0o700)); err != nil {
		return err
	}
	return root.Rename(partial, name)
}

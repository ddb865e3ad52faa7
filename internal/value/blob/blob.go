// Package blob keeps the content of items' binary data on disk. Content enters
// and leaves as a stream, so its size never shows in the engine's memory.
package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// MaxBytes is the size of the largest file, so that an endless download cannot
// fill the disk.
const MaxBytes = 4 << 30

// ErrTooLarge reports content beyond [MaxBytes].
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d GiB for binary data", MaxBytes>>30)

var errUnknownID = errors.New("this execution has no binary data with that id")

// Folder is the name of an execution's [Store] among its files.
const Folder = "binary"

// Store is the folder for the content of one execution, which is created when
// first needed. Content is named by its SHA-256 and never changes, so any number
// of items may refer to it. A Store is safe for concurrent use.
type Store string

// Put stores all of r as the content of f, and returns f with its id and size.
// A missing media type or extension is worked out from the name and the content.
func (s Store) Put(ctx context.Context, f value.File, r io.Reader) (value.File, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return f, err
	}
	temp, err := os.CreateTemp(string(s), "partial-")
	if err != nil {
		return f, err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()

	hash := sha256.New()
	content := io.LimitReader(cancellable{ctx, r}, MaxBytes+1)
	f.Size, err = io.Copy(io.MultiWriter(temp, hash), content)
	if err != nil {
		return f, err
	}
	if f.Size > MaxBytes {
		return f, ErrTooLarge
	}
	head := make([]byte, sniffBytes)
	n, _ := temp.ReadAt(head, 0) // This fails for a file shorter than head, and n then says how long it is.
	if err := temp.Sync(); err != nil {
		return f, err
	}
	if err := temp.Close(); err != nil {
		return f, err
	}
	f.ID = hex.EncodeToString(hash.Sum(nil))
	return identify(f, head[:n]), os.Rename(temp.Name(), s.Path(f.ID))
}

// Path returns the path of some content. It does not check the id, which must come from [Store.Put].
func (s Store) Path(id string) string { return filepath.Join(string(s), id) }

// Open opens content for reading. The id may come from a script.
func (s Store) Open(id string) (*os.File, error) {
	if _, err := s.Size(id); err != nil {
		return nil, err
	}
	return os.Open(s.Path(id))
}

// Size returns the size of some content. The id may come from a script, so it is checked before it is used in a path.
func (s Store) Size(id string) (int64, error) {
	isHash := len(id) == 2*sha256.Size && strings.Trim(id, "0123456789abcdef") == ""
	if !isHash {
		return 0, errUnknownID
	}
	info, err := os.Stat(s.Path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errUnknownID
	}
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// cancellable is a reader that fails once its context has ended.
type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	return c.r.Read(p)
}

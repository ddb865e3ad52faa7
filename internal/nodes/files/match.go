package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
)

// maxMatches is how many files one selector may match.
const maxMatches = 100_000

var errNoMatch = errors.New("no file matches")

// match returns the paths of the files that a selector matches, sorted. It returns errNoMatch if there are none.
func (d disk) match(ctx context.Context, selector string) ([]string, error) {
	literal, err := isolation.HostPath(selector)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(literal)
	if err != nil {
		return d.matchPattern(ctx, selector) // Nothing has exactly that name.
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%w: it is a folder, whose files are %s", errNoMatch, filepath.Join(selector, "*"))
	}
	return []string{literal}, nil
}

func (d disk) matchPattern(ctx context.Context, selector string) ([]string, error) {
	// As in n8n, square brackets are part of a name.
	escaped := strings.NewReplacer("[", `\[`, "]", `\]`).Replace(selector)
	// The folder is made absolute after the pattern is split off, because the working directory's
	// own name may look like a pattern.
	folder, pattern := doublestar.SplitPattern(escaped)
	folder, err := isolation.HostPath(folder)
	if err != nil {
		return nil, err
	}
	_, err = d.runner.Admit(folder, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoMatch
	}
	if err != nil {
		return nil, err
	}
	return glob(ctx, folder, pattern)
}

// glob finds the regular files below a folder that match a pattern.
func glob(ctx context.Context, folder, pattern string) ([]string, error) {
	var paths []string
	collect := func(name string, _ fs.DirEntry) error {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
		if len(paths) > maxMatches {
			return fmt.Errorf("it matches more than the limit of %d files", maxMatches)
		}
		return nil
	}
	options := []doublestar.GlobOption{
		doublestar.WithFilesOnly(), doublestar.WithNoFollow(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors(),
	}
	if err := doublestar.GlobWalk(cancellable{ctx, os.DirFS(folder)}, pattern, collect, options...); err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, errNoMatch
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// cancellable is a file system that fails once its context has ended. That stops a walk over a
// large tree even when nothing in it matches.
type cancellable struct {
	ctx context.Context
	fs.FS
}

func (c cancellable) Stat(name string) (fs.FileInfo, error) { return fs.Stat(c.FS, name) }

func (c cancellable) ReadDir(name string) ([]fs.DirEntry, error) {
	if c.ctx.Err() != nil {
		return nil, context.Cause(c.ctx)
	}
	return fs.ReadDir(c.FS, name)
}

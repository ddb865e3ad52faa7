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

// match returns the paths that a selector stands for, sorted.
func (d disk) match(ctx context.Context, selector string) ([]string, error) {
	literal, err := isolation.HostPath(selector)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(literal); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%w: it is a folder, whose files are %s", errNoMatch, filepath.Join(selector, "*"))
	} else if err == nil {
		return []string{literal}, nil
	}

	// As in n8n, square brackets are part of a name. The folder is made absolute
	// apart from the pattern, since its own name may look like one.
	base, pattern := doublestar.SplitPattern(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(selector))
	if base, err = isolation.HostPath(base); err != nil {
		return nil, err
	}
	if _, err := d.runner.Admit(base, false); errors.Is(err, fs.ErrNotExist) {
		return nil, errNoMatch
	} else if err != nil {
		return nil, err
	}
	var paths []string
	err = doublestar.GlobWalk(cancellable{ctx, os.DirFS(base)}, pattern, func(name string, _ fs.DirEntry) error {
		path := filepath.Join(base, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
		if len(paths) > maxMatches {
			return fmt.Errorf("it matches more than the limit of %d files", maxMatches)
		}
		return nil
	}, doublestar.WithFilesOnly(), doublestar.WithNoFollow(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// cancellable ends a walk over a large tree in which nothing matches.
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

package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// lfsFilter is the name of Git LFS's filter. It stores a pointer in the commit, and the
	// content in a store of its own.
	lfsFilter = "lfs"
	// lfsPointerStart is how a pointer begins.
	lfsPointerStart = "version https://git-lfs.github.com/spec/"
)

// userHasPointer reports whether the user has chosen not to download a file of Git LFS.
func (s *Source) userHasPointer(path string, a attributes) bool {
	if a.filter != lfsFilter || !s.isLocal() {
		return false
	}
	name := filepath.Join(s.Repository, path)
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(lfsPointerStart))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == lfsPointerStart
}

// lfsFiles returns the files of a tree that belong to Git LFS, if the user's git has it.
func (w *Workspace) lfsFiles(ctx context.Context, tree string) ([]entry, error) {
	if _, installed := w.Conversion.Filters[lfsFilter]; !installed || !w.Conversion.Needed {
		return nil, nil
	}
	r := w.repository()
	entries, err := r.list(ctx, tree)
	if err != nil {
		return nil, err
	}
	attrs, err := r.attributes(ctx, w.Base, pathsOf(entries))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return !isConvertible(e) || attrs[e.path].filter != lfsFilter }), nil
}

// storeLFSObjects puts the content of the changed files into the store of Git LFS once more.
// No commit has pointed to it so far, so `git lfs prune` may have removed it.
func (w *Workspace) storeLFSObjects(ctx context.Context, change *Change) error {
	files, err := w.lfsFiles(ctx, change.WorkingTree)
	if err != nil {
		return err
	}
	changed := setOf(change.paths())
	files = slices.DeleteFunc(files, func(e entry) bool { return !changed[e.path] })
	_, err = w.repository().toStoredForm(ctx, w.Base, files)
	return err
}

// uploadLFSObjects does what the pre-push hook of Git LFS would, since no hook is run.
func (w *Workspace) uploadLFSObjects(ctx context.Context, g git, remote, ref, commit string) error {
	files, err := w.lfsFiles(ctx, commit)
	if err != nil || len(files) == 0 {
		return err
	}
	url, err := w.RemoteURL(ctx, remote)
	if err != nil {
		return err
	}
	// The server has the commit that was fetched from it. In the user's repository, Git LFS
	// learns what it has from the remote's branches.
	alreadyThere := w.Head
	if w.isLocal() {
		alreadyThere = strings.Repeat("0", len(commit))
	}
	update := fmt.Sprintln(ref, commit, ref, alreadyThere)
	_, err = g.pipe(ctx, update, "lfs", "pre-push", "--", remote, url)
	return err
}

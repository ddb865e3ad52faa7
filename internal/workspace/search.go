package workspace

import (
	"context"
	"io"
	"slices"
)

// Search returns which of the texts that it looks for are in a file's content.
type Search func(content io.Reader) ([]string, error)

// FindAdded returns a file with which the commits of a change would publish a text that search finds,
// or "". Those commits include the one of uncommitted changes. It reads binary files and the content
// of Git LFS too, but an encrypted file only as it is stored. A text does not count if a changed file
// had it in the user's last commit.
func (w *Workspace) FindAdded(ctx context.Context, change *Change, leftOut []string, search Search) (string, error) {
	before, after, err := w.publishedFiles(ctx, change, leftOut)
	if err != nil {
		return "", err
	}
	found, err := w.repository().searchFiles(ctx, after, search)
	if err != nil || len(slices.Concat(found...)) == 0 {
		return "", err
	}
	foundBefore, err := w.repository().searchFiles(ctx, before, search)
	if err != nil {
		return "", err
	}
	committed := setOf(slices.Concat(foundBefore...))
	for i, texts := range found {
		if slices.ContainsFunc(texts, func(text string) bool { return !committed[text] }) {
			return after[i].path, nil
		}
	}
	return "", nil
}

// publishedFiles returns the old and the new versions of the files that the commits of a change touch.
func (w *Workspace) publishedFiles(ctx context.Context, change *Change, leftOut []string) (before, after []entry, err error) {
	uncommitted, err := w.repository().compare(ctx, w.Head, w.Base)
	if err != nil {
		return nil, nil, err
	}
	changed, err := w.repository().compare(ctx, w.Base, change.Tree)
	if err != nil {
		return nil, nil, err
	}
	baseContent, err := w.lfsFiles(ctx, w.WorkingBase)
	if err != nil {
		return nil, nil, err
	}
	newContent, err := w.lfsFiles(ctx, change.WorkingTree)
	if err != nil {
		return nil, nil, err
	}
	baseLFS := byPath(baseContent)
	newLFS := byPath(newContent)

	notInBase := setOf(slices.Concat(leftOut, w.removedUntracked(change)))
	isUncommitted := map[string]bool{}
	for _, d := range uncommitted {
		isUncommitted[d.after.path] = true
		before = appendContent(before, d.before, nil)
		if !notInBase[d.after.path] {
			after = appendContent(after, d.after, baseLFS)
		}
	}
	for _, d := range changed {
		after = appendContent(after, d.after, newLFS)
		if !isUncommitted[d.before.path] {
			before = appendContent(before, d.before, baseLFS)
		}
	}
	return before, after, nil
}

// appendContent adds an entry if it has any content. For a pointer of Git LFS, it adds what that stands for.
func appendContent(files []entry, e entry, lfs map[string]entry) []entry {
	if !e.exists() || e.mode == submoduleMode {
		return files
	}
	if content, isPointer := lfs[e.path]; isPointer {
		return append(files, content)
	}
	return append(files, e)
}

// searchFiles returns what search finds in each file.
func (r repository) searchFiles(ctx context.Context, files []entry, search Search) ([][]string, error) {
	objects := make([]string, len(files))
	for i, e := range files {
		objects[i] = e.object
	}
	found := make([][]string, len(files))
	err := r.streamBlobs(ctx, objects, func(i int, content io.Reader) (err error) {
		found[i], err = search(content)
		return err
	})
	return found, err
}

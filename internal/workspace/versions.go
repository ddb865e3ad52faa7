package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// maxTextBytes is the size of the largest file that [Texts] reads.
const maxTextBytes = 2 << 20

// Texts reads the text files of one tree, and remembers what it has read.
type Texts struct {
	repository repository
	paths      []string
	entries    map[string]entry
	texts      map[string]string
}

// Texts opens a tree or a commit. It reads the given paths at once, which takes one run of git for all.
func (w *Workspace) Texts(ctx context.Context, tree string, paths []string) (*Texts, error) {
	entries, err := w.repository().list(ctx, tree)
	if err != nil {
		return nil, err
	}
	isLeftOut, err := w.leftOutOf(ctx, w.repository(), tree)
	if err != nil {
		return nil, err
	}
	if isLeftOut != nil {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return isLeftOut(e.path) && !slices.Contains(paths, e.path) })
	}
	t := &Texts{repository: w.repository(), paths: pathsOf(entries), entries: byPath(entries), texts: map[string]string{}}
	return t, t.load(ctx, paths)
}

// Paths lists all the files of the tree.
func (t *Texts) Paths() []string { return t.paths }

// Read returns false for a file that is absent, binary or too large.
func (t *Texts) Read(ctx context.Context, path string) (text string, ok bool, err error) {
	err = t.load(ctx, []string{path})
	text, ok = t.texts[path]
	return text, ok, err
}

func (t *Texts) load(ctx context.Context, paths []string) error {
	var files []entry
	var objects []string
	for _, path := range paths {
		if e := t.entries[path]; e.isFile() {
			files = append(files, e)
			objects = append(objects, e.object)
			delete(t.entries, path)
		}
	}
	return t.repository.readBlobs(ctx, objects, maxTextBytes+1, func(i int, content string) {
		if len(content) <= maxTextBytes && !strings.Contains(content, "\x00") {
			t.texts[files[i].path] = content
		}
	})
}

// Replacement is one file in which a mixture of two trees differs from the first.
type Replacement struct {
	Path string
	// Text, if set, is the file's content. Otherwise the file is as the second tree has it, or lacks it.
	Text *string
}

// Mix returns a tree or a commit with some files replaced, as a tree.
func (w *Workspace) Mix(ctx context.Context, tree, second string, replacements []Replacement) (string, error) {
	r := w.repository()
	var paths []string
	var entries []entry
	for _, replacement := range replacements {
		paths = append(paths, replacement.Path)
		entries = append(entries, entry{path: replacement.Path, object: w.Base}.removed())
	}
	own, err := r.find(ctx, tree, paths)
	if err != nil {
		return "", err
	}
	taken, err := r.find(ctx, second, paths)
	if err != nil {
		return "", err
	}
	entries = append(entries, taken...)

	ownByPath := byPath(own)
	for _, replacement := range replacements {
		e, exists := ownByPath[replacement.Path]
		if replacement.Text == nil || !exists {
			continue
		}
		e.object, err = r.git().pipe(ctx, *replacement.Text, "hash-object", "-w", "--no-filters", "--stdin")
		if err != nil {
			return "", err
		}
		entries = append(entries, e)
	}
	return r.edit(ctx, tree, entries)
}

// Checkout is a tree, checked out afresh for a check. It has no ignored file that an agent has made,
// and nothing that an agent did to a dependency or a cache. So only the patch can affect the result.
type Checkout struct {
	workspace *Workspace
	dir       string
	objects   []string
	isSetUp   bool
	// tree names the files that were checked out.
	tree string
	// earlier has, for the place of each cache, the layers of the builds that this one starts from.
	earlier map[string][]string
}

func (w *Workspace) checkoutIn(dir string) *Checkout {
	return &Checkout{workspace: w, dir: dir, objects: append(slices.Clone(w.Objects), w.path("objects"))}
}

// CheckOut makes a checkout of a tree whose files are in their working form. The name must be one
// that no other checkout of the workspace has now. The caller must remove it.
func (w *Workspace) CheckOut(ctx context.Context, tree, name string) (*Checkout, error) {
	c := w.checkoutIn(w.path("checkouts", name))
	// A crash may have left one of that name.
	if err := RemoveAll(c.dir); err != nil {
		return nil, err
	}
	if err := c.create(ctx, tree); err != nil {
		c.Remove()
		return nil, err
	}
	return c, nil
}

func (c *Checkout) create(ctx context.Context, tree string) error {
	w := c.workspace
	c.tree = tree
	if err := os.MkdirAll(w.path("objects"), 0o755); err != nil {
		return err
	}
	commit := w.WorkingBase
	if tree != w.WorkingBase {
		var err error
		commit, err = w.commit(ctx, w.repository(), tree, w.WorkingBase, "The change")
		if err != nil {
			return err
		}
	}
	index := c.Path("index")
	if err := w.checkOut(ctx, w.repository(), commit, c.Tree(), index); err != nil {
		return err
	}
	if err := w.addGit(ctx, c.Tree(), index, commit, c.objects); err != nil {
		return err
	}
	if err := c.removeOrphans(ctx); err != nil {
		return err
	}
	return c.expireGoTests()
}

// Tree returns the host's folder with the files. Once a check has run, nothing in it may be trusted.
func (c *Checkout) Tree() string { return c.Path("tree") }

// Path returns a place beside the files, which goes when the checkout is removed.
func (c *Checkout) Path(name string) string { return filepath.Join(c.dir, name) }

// Enter has a step work in the checkout.
func (c *Checkout) Enter(spec *sandbox.Spec) {
	c.workspace.mount(spec, c.Tree(), c.Path("layers"), c.objects, true)
	spec.Mounts = slices.DeleteFunc(spec.Mounts, c.workspace.isBuildOutput)
	c.enterCaches(spec)
	// Test runners then neither watch files nor ask questions.
	if _, isSet := spec.Env["CI"]; !isSet {
		spec.Env["CI"] = "1"
	}
	restore(spec, c.Path(savedFolder))
}

// Remove deletes the checkout. What cannot be deleted now goes when the workspace is released.
func (c *Checkout) Remove() { _ = RemoveAll(c.dir) }

package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// changeTrees are the trees that describe one state of a workspace's files.
type changeTrees struct {
	// Stored is what would be committed, and Working what a checkout of that would have.
	Stored, Working string
	// ReadableFrom and ReadableTo give the diff that people read. They have the stored form,
	// except where that is a filter's work.
	ReadableFrom, ReadableTo string
	// Encrypted lists the changed files whose content a filter keeps out of the commit.
	Encrypted []filteredFile
	Refusals  []Refusal
}

// Refusal says why a file cannot be committed as the user's git would commit it.
type Refusal struct {
	Path string
	// Reason completes a sentence that begins with the path.
	Reason string
}

func (r Refusal) String() string { return r.Path + " " + r.Reason }

// storeFiles converts the files that a step has left, which are in the tree raw.
//
// A filter may give another result each time, as gpg does. So the answer is saved, and the same
// files always give the same trees: the change that is published is the one that has passed.
func (w *Workspace) storeFiles(ctx context.Context, raw string) (changeTrees, error) {
	var trees changeTrees
	file := w.path("trees-" + raw + ".json")
	if loadJSON(file, &trees) == nil {
		return trees, nil
	}
	c := &changeConverter{Workspace: w, repo: w.repository()}
	if err := c.convert(ctx, raw); err != nil {
		return trees, err
	}
	// The user may unlock the repository's key store or mend a filter, and then resume.
	if len(c.trees.Refusals) > 0 {
		return c.trees, nil
	}
	return c.trees, saveJSON(file, c.trees)
}

// changeConverter works out the trees of one change.
type changeConverter struct {
	*Workspace
	repo repository
	// base has the stored entries of the starting commit, and attrs what that commit says of the changed paths.
	base  map[string]entry
	attrs map[string]attributes

	trees changeTrees
}

func (c *changeConverter) refuse(path, format string, args ...any) {
	c.trees.Refusals = append(c.trees.Refusals, Refusal{Path: path, Reason: fmt.Sprintf(format, args...)})
}

func (c *changeConverter) convert(ctx context.Context, raw string) error {
	differences, err := c.repo.compare(ctx, c.WorkingBase, raw)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(differences, func(d difference) bool { return isAttributesFile(d.after.path) }) {
		if err := c.refuseSwitchedFilters(ctx, raw); err != nil {
			return err
		}
	}
	if !c.Conversion.Needed {
		c.trees = changeTrees{Stored: raw, Working: raw, ReadableFrom: c.Base, ReadableTo: raw, Refusals: c.trees.Refusals}
		return nil
	}

	base, err := c.repo.list(ctx, c.Base)
	if err != nil {
		return err
	}
	c.base = byPath(base)
	var changed []entry
	for _, d := range differences {
		changed = append(changed, d.after)
	}
	if c.attrs, err = c.repo.attributes(ctx, c.Base, pathsOf(changed)); err != nil {
		return err
	}
	stored, err := c.storedEntries(ctx, differences)
	if err != nil {
		return err
	}
	if err := c.buildTrees(ctx, differences, stored); err != nil {
		return err
	}
	return c.refuseExposedText(ctx, differences, stored)
}

// refuseSwitchedFilters refuses a change to .gitattributes that gives any file another filter.
// The change itself is converted by the old attributes, but the user's next commit would not be.
func (c *changeConverter) refuseSwitchedFilters(ctx context.Context, raw string) error {
	entries, err := c.repo.list(ctx, raw)
	if err != nil {
		return err
	}
	paths := pathsOf(entries)
	before, err := c.repo.attributes(ctx, c.Base, paths)
	if err != nil {
		return err
	}
	after, err := c.repo.attributes(ctx, raw, paths)
	if err != nil {
		return err
	}
	for _, path := range paths {
		was, is := before[path].filter, after[path].filter
		switch {
		case was == is:
		case was != "":
			c.refuse(path, "would lose the filter %q through the change to .gitattributes", was)
		case !c.Conversion.lacksFilter(after[path]):
			c.refuse(path, "would get the filter %q through the change to .gitattributes, and only the starting commit may choose one", is)
		}
	}
	return nil
}

// storedEntries returns the stored form of each changed entry, in the same order. A file that
// is refused stays as the step left it, so that the patch loses none of the work.
func (c *changeConverter) storedEntries(ctx context.Context, differences []difference) ([]entry, error) {
	stored := make([]entry, len(differences))
	var pending []entry
	for i, d := range differences {
		stored[i] = d.after
		if !d.after.isFile() {
			continue
		}
		// Only the mode has changed, or the step has taken the stored form from the history.
		if base := c.base[d.after.path]; base.isFile() && (d.after.object == d.before.object || d.after.object == base.object) {
			stored[i].object = base.object
			continue
		}
		if c.canConvert(d.after) {
			pending = append(pending, d.after)
		}
	}
	converted, err := c.clean(ctx, pending)
	if err != nil {
		return nil, err
	}
	results := byPath(converted)
	for i, e := range stored {
		if result, ok := results[e.path]; ok {
			stored[i] = result
		}
	}
	c.refuseNewPointers(pending, results)
	return stored, nil
}

// canConvert reports whether a file may be converted. It refuses one that needs a filter and cannot have it.
func (c *changeConverter) canConvert(file entry) bool {
	a := c.attrs[file.path]
	switch {
	case a.filter == "":
		return isConvertible(file)
	case c.Conversion.lacksFilter(a):
		c.refuse(file.path, "%s", missingFilter(a.filter))
	case isAttributesFile(file.path):
		c.refuse(file.path, "would go through the filter %q, and git could then not read it", a.filter)
	case strings.HasPrefix(file.path, "-"):
		c.refuse(file.path, "has a name that the filter %q could take for an option", a.filter)
	default:
		return true
	}
	return false
}

// missingFilter completes a sentence about a file whose filter the user's git does not have.
func missingFilter(name string) string {
	remedy := "set it up in git's configuration"
	switch {
	case name == lfsFilter:
		remedy = "install Git LFS and run `git lfs install`"
	case strings.HasPrefix(name, "git-crypt"):
		remedy = "run `git-crypt unlock` in a clone on this machine"
	}
	return fmt.Sprintf("needs the filter %q, which git does not have here (%s)", name, remedy)
}

// clean converts files to their stored form. It refuses those that cannot be converted, and leaves them out.
func (c *changeConverter) clean(ctx context.Context, files []entry) ([]entry, error) {
	converted, err := c.repo.toStoredForm(ctx, c.Base, files)
	if err == nil || ctx.Err() != nil {
		return converted, err
	}
	if len(files) > 1 {
		return c.cleanHalves(ctx, files)
	}
	// The reason goes to the agent, and git's own message has the filter's line, which may hold a password.
	path := files[0].path
	switch a := c.attrs[path]; {
	case a.filter != "":
		c.refuse(path, "cannot be stored, because the filter %q fails on it", a.filter)
	case a.rewritten:
		c.refuse(path, "is not in the encoding that .gitattributes gives it")
	default:
		return nil, err
	}
	return nil, nil
}

// cleanHalves narrows a failure down to the files that cause it.
func (c *changeConverter) cleanHalves(ctx context.Context, files []entry) ([]entry, error) {
	first, err := c.clean(ctx, files[:len(files)/2])
	if err != nil {
		return nil, err
	}
	second, err := c.clean(ctx, files[len(files)/2:])
	return append(first, second...), err
}

// refuseNewPointers refuses a pointer that a step has written itself. Git LFS stores such a file
// as it is, and the commit would point to content that was never checked, or that does not exist.
func (c *changeConverter) refuseNewPointers(files []entry, stored map[string]entry) {
	known := map[string]bool{}
	for _, e := range c.base {
		known[e.object] = true
	}
	for _, file := range files {
		passedThrough := stored[file.path].object == file.object
		if c.attrs[file.path].filter == lfsFilter && passedThrough && !known[file.object] && !isEmptyBlob(file.object) {
			c.refuse(file.path, "holds a Git LFS pointer in place of its content")
		}
	}
}

func isEmptyBlob(object string) bool {
	const sha1, sha256 = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
	return object == sha1 || object == sha256
}

// buildTrees sets the trees from the stored form of the changed entries. An entry whose stored
// form is that of the starting commit is no change, whatever its bytes are now.
func (c *changeConverter) buildTrees(ctx context.Context, differences []difference, stored []entry) error {
	var changed, working, toCheckOut, readableFrom, readableTo []entry
	for i, d := range differences {
		e := stored[i]
		if e == c.base[e.path] {
			continue
		}
		changed = append(changed, e)
		switch a := c.attrs[e.path]; {
		case c.Conversion.isSmudged(a):
			// A smudge filter never gets a step's content. Its output would go to the check, and from there to the model.
			working = append(working, d.after)
			readableFrom = append(readableFrom, d.before)
			readableTo = append(readableTo, d.after)
			c.trees.Encrypted = append(c.trees.Encrypted, c.Conversion.encryptedFiles([]entry{e}, []entry{d.after}, c.attrs)...)
		case isConvertible(e) && c.Conversion.mayDiffer(a) && len(c.trees.Refusals) == 0:
			toCheckOut = append(toCheckOut, e)
		default:
			working = append(working, e)
		}
	}
	checkedOut, err := c.repo.toWorkingForm(ctx, c.Base, toCheckOut)
	if err != nil {
		return err
	}
	if c.trees.Stored, err = c.repo.edit(ctx, c.Base, changed); err != nil {
		return err
	}
	if c.trees.Working, err = c.repo.edit(ctx, c.WorkingBase, append(working, checkedOut...)); err != nil {
		return err
	}
	if c.trees.ReadableFrom, err = c.repo.edit(ctx, c.Base, readableFrom); err != nil {
		return err
	}
	c.trees.ReadableTo, err = c.repo.edit(ctx, c.trees.Stored, readableTo)
	return err
}

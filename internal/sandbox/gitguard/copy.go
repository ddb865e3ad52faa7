package gitguard

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// privateCopy is a copy of a host folder, which a step sees in its place.
type privateCopy struct {
	original, path string
	// entries holds what was copied, by its name relative to the folder.
	entries map[string]entry
	// gitDirs lists the git directories among them: the folder itself, which is ".", and those of
	// its submodules and linked worktrees.
	gitDirs []string
}

// entry is a file or folder as it was when the step started.
type entry struct {
	content []byte
	copied  fs.FileInfo
}

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// The folders of a git directory. The shared ones are large, hold only data, and are safe to write
// from two places at once. Any folder that is in neither list is another tool's, and is read-only.
const (
	sharedFolders = "objects lfs annex rr-cache"
	copiedFolders = "refs reftable logs info hooks branches modules worktrees rebase-merge rebase-apply sequencer git-crypt"
)

func (g *Guard) newCopy(original string) (*privateCopy, error) {
	dir, err := g.newScratchPath()
	if err != nil {
		return nil, err
	}
	g.mounts = append(g.mounts, Mount{Path: original, Source: dir, Writable: true})
	return &privateCopy{original: original, path: dir, entries: map[string]entry{}}, nil
}

// copyGitDir gives the step a private copy of a git directory.
func (g *Guard) copyGitDir(gitDir string) error {
	lock, err := lockDir(gitDir, syscall.LOCK_SH)
	if err != nil {
		return err
	}
	defer lock.Close()
	c, err := g.newCopy(gitDir)
	if err != nil {
		return err
	}
	g.copies = append(g.copies, c)
	err = c.fill(func(name string) (copyContent bool) {
		base := path.Base(name)
		if slices.Contains(c.gitDirs, path.Dir(name)) && name != "." {
			// With the real reflogs, the step's commits can be found again after a crash.
			shared := listed(sharedFolders, base) || name == "logs"
			if shared || !listed(copiedFolders, base) {
				real := filepath.Join(gitDir, name)
				g.mounts = append(g.mounts, Mount{Path: real, Source: real, Writable: shared})
				return false
			}
		}
		if name == "." || mayBeGitDir(name, c.gitDirs) && exists(filepath.Join(gitDir, name, "HEAD")) {
			c.gitDirs = append(c.gitDirs, name)
		}
		return true
	})
	if err != nil {
		return err
	}
	return g.lockOutsideWorktrees(c)
}

// lockOutsideWorktrees marks, in the copy only, the linked worktrees that lie outside the step's folders.
// Its git cannot see them, so `git gc` and `git worktree prune` would take them for deleted.
func (g *Guard) lockOutsideWorktrees(c *privateCopy) error {
	const reason = "outside the step's folders\n"
	for _, gitDir := range c.gitDirs {
		lock := path.Join(gitDir, "locked")
		pointer := strings.TrimSpace(string(c.entries[path.Join(gitDir, "gitdir")].content))
		if pointer == "" || c.entries[lock].copied != nil {
			continue
		}
		pointer = realPath(absolute(filepath.Join(c.original, gitDir), pointer))
		if g.canWrite(pointer) || !exists(pointer) {
			continue
		}
		if err := os.WriteFile(filepath.Join(c.path, lock), []byte(reason), 0o644); err != nil {
			return err
		}
		c.entries[lock] = entry{content: []byte(reason), copied: c.lstat(lock)}
	}
	return nil
}

// mayBeGitDir reports whether a name lies where git keeps the directories of submodules and worktrees.
func mayBeGitDir(name string, gitDirs []string) bool {
	_, inner := splitAtGitDir(name, gitDirs)
	return strings.HasPrefix(inner, "modules/") || strings.HasPrefix(inner, "worktrees/")
}

// splitAtGitDir returns the innermost of the git directories that holds a name, and the name within it.
func splitAtGitDir(name string, gitDirs []string) (gitDir, inner string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if slices.Contains(gitDirs, dir) {
			return dir, name[len(dir)+1:]
		}
	}
	return ".", name
}

// fill copies the original. For each folder, enter says whether to copy what is in it.
func (c *privateCopy) fill(enter func(name string) bool) error {
	return fs.WalkDir(os.DirFS(c.original), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !isIrrelevant(name) {
			err = c.copyEntry(name, d)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // Another git has just removed it.
		}
		if err == nil && d.IsDir() && !enter(name) {
			return fs.SkipDir
		}
		return err
	})
}

// isIrrelevant reports whether a file is neither copied nor written back, and not missed.
func isIrrelevant(name string) bool {
	if strings.Contains("/"+name, "/refs/") { // A branch may have any of the other names.
		return path.Ext(name) == ".lock"
	}
	isSampleHook := path.Ext(name) == ".sample" && path.Base(path.Dir(name)) == "hooks"
	return isSampleHook || path.Ext(name) == ".lock" || listed("gc.pid gc.log", path.Base(name))
}

func (c *privateCopy) copyEntry(name string, d fs.DirEntry) error {
	from, to := filepath.Join(c.original, name), filepath.Join(c.path, name)
	var content []byte
	var err error
	switch {
	case d.IsDir():
		err = os.Mkdir(to, 0o755)
	case d.Type().IsRegular(), name == "config": // If the config is a link, the step's git must not follow it.
		content, err = copyFile(from, to)
	case d.Type() == fs.ModeSymlink:
		err = copyLink(from, to)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	copied, err := os.Lstat(to)
	if err != nil {
		return err
	}
	c.entries[name] = entry{content: content, copied: copied}
	return nil
}

// copyFile keeps the time of change, by which git tells which entries of its index it may trust.
func copyFile(from, to string) ([]byte, error) {
	info, err := os.Stat(from)
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(to, content, info.Mode().Perm()); err != nil {
		return nil, err
	}
	return content, os.Chtimes(to, info.ModTime(), info.ModTime())
}

func copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

// changes returns the sorted names of what the step has created, changed or removed in the copy.
func (c *privateCopy) changes() []string {
	changed := map[string]bool{}
	for name := range c.entries {
		changed[name] = true
	}
	// The function returns no error. What it cannot read stays as it is on the host.
	_ = fs.WalkDir(os.DirFS(c.path), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			maps.DeleteFunc(changed, func(other string, _ bool) bool { return name == "." || within(name, other) })
			return nil
		}
		changed[name] = true
		if isIrrelevant(name) || c.isUnchanged(name, d) {
			delete(changed, name)
		}
		return nil
	})
	return slices.Sorted(maps.Keys(changed))
}

func (c *privateCopy) isUnchanged(name string, d fs.DirEntry) bool {
	before, existed := c.entries[name]
	now, err := d.Info()
	if !existed || err != nil || now.Mode().Type() != before.copied.Mode().Type() {
		return false
	}
	if now.IsDir() || os.SameFile(now, before.copied) && now.ModTime().Equal(before.copied.ModTime()) {
		return true
	}
	if !now.Mode().IsRegular() || now.Size() != int64(len(before.content)) {
		return false
	}
	content, err := os.ReadFile(filepath.Join(c.path, name))
	return err == nil && bytes.Equal(content, before.content)
}

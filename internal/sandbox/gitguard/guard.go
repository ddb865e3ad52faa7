// Package gitguard keeps a step from leaving anything in a git repository that the user's own git
// would run later: a hook, or a setting such as core.fsmonitor. It also finds the .env files that
// git does not track, so that they can be hidden from an agent.
//
// Making .git/config and .git/hooks read-only would not do. Git replaces its config by renaming, so
// `git config user.name` would fail. And a step could still create .git/commondir, which sends git
// to another config. So the step works on a private copy of the git directory, and shares only the
// object store and the reflogs with the real one. When the step ends, its commits, branches, index
// and harmless settings are written back, and nothing else is. After a crash nothing is written
// back, so there is no moment at which the real directory holds something dangerous.
//
// A copy is a mount point, which cannot be removed or renamed. Some repositories therefore get none:
// those that the step creates, and those that it may have to remove. They are audited when the step
// ends, and their new hooks and dangerous settings are taken out again.
package gitguard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	// shallowDepth is how many levels below a folder repositories are looked for, unless the search is thorough.
	shallowDepth = 3
	// maxCopies is how many repositories of one step get a private copy. Each costs some mounts.
	// Any further ones are audited.
	maxCopies = 200
)

// Options says what a step can change. All paths are real ones, without symbolic links.
type Options struct {
	// Folders are the host folders that the step can write.
	Folders []string
	// ReadOnly and Hidden are the paths in them that it cannot change, and that it cannot see.
	ReadOnly, Hidden []string
	// ScratchDir is where the private copies go. The default is the system's temporary folder.
	ScratchDir string
	// Thorough looks for repositories at any depth.
	Thorough bool
	// MayRemove means that the step may remove or rename the repositories below its folders.
	MayRemove bool
}

// Mount says what a step must be shown at a host path.
type Mount struct {
	Path string
	// Source is Path itself, or a private copy of it.
	Source   string
	Writable bool
}

// Guard protects the repositories of one step.
type Guard struct {
	options      Options
	scratch      string
	scratchNames int // how many have been given out
	mounts       []Mount

	copies       []*privateCopy // of git directories
	hookCopies   []*privateCopy // of folders that core.hooksPath names
	placeholders []string       // empty files that were made so that they could be mounted on
	audited      map[string]*auditRecord

	undone []string // what the step did that was not kept
}

// Start prepares the protection of every repository in the step's folders. The caller must show the
// step [Guard.Mounts], and call [Guard.Finish] once none of the step's processes is left. In any case
// it must call [Guard.Close].
func Start(options Options) (*Guard, error) {
	g := &Guard{options: options, audited: map[string]*auditRecord{}}
	for _, repo := range g.search() {
		if err := g.protect(repo); err != nil {
			g.Close()
			return nil, fmt.Errorf("protect %s from the step: %w", repo.gitDir, err)
		}
	}
	return g, nil
}

// Mounts lists what to mount wherever the step sees each path.
func (g *Guard) Mounts() []Mount { return g.mounts }

func (g *Guard) protect(repo repository) error {
	if g.isOnlyAudited(repo) {
		g.recordForAudit(repo)
		return nil
	}
	if repo.pointer != "" && repo.position == top {
		g.mountReadOnly(repo.pointer)
	}
	if g.canWrite(repo.commonDir) && !g.isCopied(repo.commonDir) {
		if err := g.copyGitDir(repo.commonDir); err != nil {
			return err
		}
	}
	return g.protectReferenced(repo)
}

func (g *Guard) isOnlyAudited(repo repository) bool {
	switch {
	case repo.position == top, g.isCopied(repo.gitDir): // A submodule is part of its parent's copy.
		return false
	case repo.position == below:
		return g.options.MayRemove || len(g.copies) >= maxCopies
	}
	return true
}

// Finish writes the step's work back, and takes out what it must not leave. It returns a warning if
// there was any such thing. After an error, the repository is still safe.
func (g *Guard) Finish() (warning string, err error) {
	var errs []error
	for _, c := range g.copies {
		if err := g.writeBack(c); err != nil {
			errs = append(errs, fmt.Errorf("keep the step's changes to %s: %w", c.original, err))
		}
	}
	for _, c := range g.hookCopies {
		for _, name := range c.changes() {
			g.noteUndone(filepath.Join(c.original, name))
		}
	}
	for _, repo := range g.search() {
		if err := g.audit(repo); err != nil {
			errs = append(errs, fmt.Errorf("check what the step left in %s: %w", repo.gitDir, err))
		}
	}
	return g.warning(), errors.Join(errs...)
}

// Close removes the private copies. It may be called again.
func (g *Guard) Close() {
	for _, path := range g.placeholders {
		if info, err := os.Lstat(path); err == nil && info.Size() == 0 {
			_ = os.Remove(path) // An empty file of settings does no harm.
		}
	}
	g.placeholders = nil
	if g.scratch != "" {
		_ = os.RemoveAll(g.scratch) // What stays is out of git's reach.
	}
}

func (g *Guard) noteUndone(what string) {
	if !slices.Contains(g.undone, what) {
		g.undone = append(g.undone, what)
	}
}

func (g *Guard) warning() string {
	const maxNamed = 10
	if len(g.undone) == 0 {
		return ""
	}
	named := strings.Join(g.undone[:min(len(g.undone), maxNamed)], ", ")
	if len(g.undone) > maxNamed {
		named += fmt.Sprintf(" and %d more", len(g.undone)-maxNamed)
	}
	return "these changes lasted only for the step, because your own git could run what they say: " + named
}

// newScratchPath returns an unused path in the guard's own folder.
func (g *Guard) newScratchPath() (string, error) {
	if g.scratch == "" {
		parent := g.options.ScratchDir
		if parent == "" {
			parent = os.TempDir()
		}
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return "", err
		}
		dir, err := os.MkdirTemp(realPath(parent), "nightherd-git-")
		if err != nil {
			return "", err
		}
		g.scratch = dir
	}
	g.scratchNames++
	return filepath.Join(g.scratch, strconv.Itoa(g.scratchNames)), nil
}

// folderOf returns the writable folder that holds a path, or "".
func (g *Guard) folderOf(path string) string {
	for _, folder := range g.options.Folders {
		if within(folder, path) {
			return folder
		}
	}
	return ""
}

func (g *Guard) canWrite(path string) bool {
	return g.folderOf(path) != "" && !withinAny(g.options.ReadOnly, path)
}

func (g *Guard) isCopied(path string) bool {
	return slices.ContainsFunc(g.copies, func(c *privateCopy) bool { return within(c.original, path) })
}

// isMounted reports whether the guard already decides what the step sees at a path.
func (g *Guard) isMounted(path string) bool {
	return slices.ContainsFunc(g.mounts, func(m Mount) bool { return within(m.Path, path) })
}

func (g *Guard) mountReadOnly(path string) {
	if g.canWrite(path) && !g.isMounted(path) {
		g.mounts = append(g.mounts, Mount{Path: path, Source: path})
	}
}

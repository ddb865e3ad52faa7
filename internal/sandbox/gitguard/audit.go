package gitguard

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// disabledSuffix ends the name of a hook that was taken out. It is kept for the user to read.
const disabledSuffix = ".disabled"

// fileState is a small file or a symbolic link, as it was at one moment.
type fileState struct {
	exists  bool
	mode    fs.FileMode
	content string // for a link, its target
}

func stateOf(path string) fileState {
	info, err := os.Lstat(path)
	if err != nil {
		return fileState{}
	}
	state := fileState{exists: true, mode: info.Mode()}
	if info.Mode().Type() == fs.ModeSymlink {
		state.content, _ = os.Readlink(path)
		return state
	}
	content, err := readSmall(path)
	if err != nil && !info.IsDir() {
		state.mode |= fs.ModeIrregular
	}
	state.content = string(content)
	return state
}

// restore makes a name what it was, as far as that was a file, a link or nothing.
func (f *folder) restore(name string, state fileState) error {
	if err := f.RemoveAll(name + ".lock"); err != nil {
		return err
	}
	if state.exists && state.mode.IsRegular() {
		return f.replace(name, strings.NewReader(state.content), state.mode, time.Time{})
	}
	if err := f.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if state.mode.Type() == fs.ModeSymlink {
		return f.Symlink(state.content, name)
	}
	return nil
}

// auditRecord is what a repository had before the step.
type auditRecord struct {
	references
	files map[string]fileState
	// gitDir is where the repository was, and identity tells it again after it has been moved.
	gitDir   string
	identity fs.FileInfo
}

// recordForAudit notes the state of all that [Guard.audit] will look at.
func (g *Guard) recordForAudit(repo repository) {
	record := &auditRecord{references: findReferences(repo), files: map[string]fileState{}, gitDir: repo.gitDir}
	record.identity, _ = os.Stat(repo.gitDir) // Without it, the repository counts as new once it has been moved.
	for _, path := range slices.Concat(settingsOf(repo), record.watched(repo)) {
		record.files[path] = stateOf(path)
	}
	g.audited[repo.gitDir] = record
	if g.audited[repo.commonDir] == nil { // The step may add a linked worktree to it.
		g.audited[repo.commonDir] = record
	}
}

func settingsOf(repo repository) []string {
	return []string{
		filepath.Join(repo.commonDir, "config"),
		filepath.Join(repo.commonDir, "config.worktree"),
		filepath.Join(repo.gitDir, "config.worktree"),
	}
}

// watched lists the paths that must stay as they are, apart from the repository's own settings.
func (r *auditRecord) watched(repo repository) []string {
	hooks := filepath.Join(repo.commonDir, "hooks")
	var paths []string
	if mode := stateOf(hooks).mode; !mode.IsDir() || mode&0o400 == 0 { // Git can run a hook in a folder that cannot be listed.
		paths = append(paths, hooks)
	}
	for _, file := range r.references.files {
		if !slices.Contains(settingsOf(repo), file) {
			paths = append(paths, file)
		}
	}
	for _, dir := range append(slices.Clip(r.hookDirs), hooks) {
		if dir != realPath(dir) || within(dir, repo.workTree) {
			continue
		}
		entries, _ := os.ReadDir(dir) // It need not exist.
		for _, entry := range entries {
			if !entry.IsDir() && !listed(".lock .sample "+disabledSuffix, filepath.Ext(entry.Name())) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}

// audit takes out what a step has added to a repository that had no private copy.
func (g *Guard) audit(repo repository) error {
	if g.wasProtected(repo.gitDir) {
		return nil
	}
	// Only a linked worktree has its settings in another directory.
	if repo.commonDir != repo.gitDir && filepath.Join(repo.commonDir, "worktrees") != filepath.Dir(repo.gitDir) {
		if err := g.undo(filepath.Join(repo.gitDir, "commondir"), fileState{}); err != nil {
			return err
		}
		repo.commonDir = repo.gitDir
	}
	if g.wasProtected(repo.commonDir) {
		return g.auditSettings(filepath.Join(repo.gitDir, "config.worktree"), fileState{})
	}
	record := g.recordOf(repo)
	var errs []error
	for _, path := range settingsOf(repo) {
		errs = append(errs, g.auditSettings(path, record.files[path]))
	}
	for _, path := range record.watched(repo) {
		before := record.files[path]
		if g.changedByStep(path, before) && (before.exists || !isStandardHook(path)) {
			errs = append(errs, g.undo(path, before))
		}
	}
	return errors.Join(errs...)
}

// recordOf returns what a repository had before the step. For a new one that is nothing.
func (g *Guard) recordOf(repo repository) *auditRecord {
	if record := cmp.Or(g.audited[repo.gitDir], g.audited[repo.commonDir]); record != nil {
		return record
	}
	moved := &auditRecord{files: map[string]fileState{}}
	identity, _ := os.Stat(repo.gitDir)
	for _, record := range g.audited {
		if !os.SameFile(identity, record.identity) {
			continue
		}
		for path, state := range record.files {
			if name, inside := strings.CutPrefix(path, record.gitDir+"/"); inside {
				moved.files[filepath.Join(repo.gitDir, name)] = state
			}
		}
	}
	return moved
}

// wasProtected reports whether the step could not reach a git directory, so that any change in it is the user's.
func (g *Guard) wasProtected(gitDir string) bool {
	if !g.canWrite(gitDir) {
		return true
	}
	return slices.ContainsFunc(g.copies, func(c *privateCopy) bool {
		return slices.ContainsFunc(c.gitDirs, func(name string) bool { return filepath.Join(c.original, name) == gitDir })
	})
}

func (g *Guard) changedByStep(path string, before fileState) bool {
	if !g.canWrite(path) {
		return false
	}
	now := stateOf(path)
	return now.exists && now != before
}

// undo sets aside what the step has left at a path, and restores what was there.
func (g *Guard) undo(path string, before fileState) error {
	g.noteUndone(path)
	dir, name, err := g.openFolderOf(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	dir.makeWritable(filepath.Dir(name))
	if err := dir.RemoveAll(name + disabledSuffix); err != nil {
		return err
	}
	if err := dir.Rename(name, name+disabledSuffix); err != nil {
		return err
	}
	return dir.restore(name, before)
}

// auditSettings gives each dangerous setting that the step has made its old value again.
func (g *Guard) auditSettings(path string, before fileState) error {
	if !g.changedByStep(path, before) {
		return nil
	}
	now := stateOf(path)
	if !now.mode.IsRegular() || !before.mode.IsRegular() {
		return g.undo(path, before)
	}
	changes, err := g.compareSettings(path, []byte(before.content), []byte(now.content))
	if err == nil && len(changes.dangerous) == 0 {
		return nil
	}
	var edited []byte
	if err == nil {
		edited, err = g.editSettings([]byte(now.content), changes.dangerous)
	}
	if err != nil {
		return g.undo(path, before)
	}
	dir, name, err := g.openFolderOf(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	dir.makeWritable(filepath.Dir(name))
	now.content = string(edited)
	return dir.restore(name, now)
}

// makeWritable reverses a step's attempt to keep a folder as it left it. If that fails, so does the next write.
func (f *folder) makeWritable(name string) {
	if info, err := f.Stat(name); err == nil {
		_ = f.Chmod(name, info.Mode()|0o700)
	}
}

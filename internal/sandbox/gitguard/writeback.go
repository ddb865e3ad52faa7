package gitguard

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// change is one thing that a step has created, changed or removed in its copy of a git directory.
type change struct {
	name string
	// gitDir is the git directory that it belongs to, and inner its name within that.
	gitDir, inner string
	// now is nil if it was removed.
	now fs.FileInfo
	// isRefFile is set for packed-refs, and for the file of a single ref.
	isRefFile bool
}

// What is written back as it is. Git treats all of it as data.
const (
	dataFolders = sharedFolders + " refs reftable logs rebase-merge rebase-apply sequencer"
	dataFiles   = "index packed-refs shallow gitdir locked info/exclude info/refs info/sparse-checkout"
)

// tableList names the files that hold the refs, in a repository that has the reftable format.
const tableList = "reftable/tables.list"

func (ch change) isData() bool {
	first, _, _ := strings.Cut(ch.inner, "/")
	isState := strings.Trim(ch.inner, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" // such as HEAD and MERGE_MSG
	return isState || listed(dataFolders, first) || listed(dataFiles, ch.inner) ||
		strings.HasPrefix(first, "sharedindex.") || strings.HasPrefix(ch.inner, "git-crypt/keys/")
}

// order puts the changes in a sequence that loses nothing if it is interrupted. Objects and tables come
// before what refers to them, and a ref is packed before its own file is removed.
func (ch change) order() int {
	switch {
	case ch.now != nil && (strings.HasPrefix(ch.inner, "objects/") || path.Dir(ch.inner) == "reftable" && ch.inner != tableList):
		return 0
	case ch.inner == packedRefs, ch.inner == tableList:
		return 1
	case ch.now == nil:
		return 2
	}
	return 3
}

// writer writes the changes of one private copy back to the real git directory.
type writer struct {
	*Guard
	copy *privateCopy
	real *folder
}

func (g *Guard) writeBack(c *privateCopy) error {
	changes := c.describeChanges()
	if len(changes) == 0 {
		return nil
	}
	lock, err := lockDir(c.original, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer lock.Close()
	real, err := openFolder(c.original)
	if err != nil {
		return err
	}
	defer real.Close()

	w := &writer{Guard: g, copy: c, real: real}
	return w.applyAll(changes)
}

func (w *writer) applyAll(changes []change) error {
	merge, err := w.planRefMerge(changes)
	if err != nil {
		return err
	}
	if err := w.checkConflicts(changes, merge); err != nil {
		return err
	}
	if err := w.deleteRefs(merge); err != nil {
		return err
	}
	for _, ch := range slices.DeleteFunc(changes, merge.covers) {
		if err := w.apply(ch); err != nil {
			return fmt.Errorf("%s: %w", ch.name, err)
		}
	}
	return w.setRefs(merge)
}

func (c *privateCopy) describeChanges() []change {
	gitDirs := slices.Clone(c.gitDirs)
	var changes []change
	// A folder comes before its content, so a new git directory is known by the time that is reached.
	for _, name := range c.changes() {
		ch := change{name: name}
		ch.gitDir, ch.inner = splitAtGitDir(name, gitDirs)
		ch.now = c.lstat(name)
		if ch.now != nil && ch.now.IsDir() && mayBeGitDir(name, gitDirs) && c.lstat(name+"/HEAD") != nil {
			gitDirs = append(gitDirs, name)
		}
		changes = append(changes, ch)
		// A branch named a may have given way to one named a/b, or the other way round.
		if before, existed := c.entries[name]; existed && ch.now != nil && ch.now.IsDir() != before.copied.IsDir() {
			ch.now = nil
			changes = append(changes, ch)
		}
	}
	for i, ch := range changes {
		changes[i].isRefFile = c.isRefFile(ch)
	}
	slices.Reverse(changes) // A folder can be removed only after its content.
	slices.SortStableFunc(changes, func(a, b change) int { return a.order() - b.order() })
	return changes
}

func (c *privateCopy) isRefFile(ch change) bool {
	info := ch.now
	if info == nil {
		info = c.entries[ch.name].copied
	}
	return info != nil && info.Mode().IsRegular() && (ch.inner == packedRefs || strings.HasPrefix(ch.inner, "refs/"))
}

// lstat returns nil for what the copy does not have, or has only behind a symbolic link.
func (c *privateCopy) lstat(name string) fs.FileInfo {
	full := filepath.Join(c.path, name)
	info, err := os.Lstat(full)
	if err != nil || realPath(filepath.Dir(full)) != filepath.Dir(full) {
		return nil
	}
	return info
}

// changedOnHost reports whether someone else has changed a file while the step ran.
func (w *writer) changedOnHost(name string) bool {
	content, _ := w.real.ReadFile(name) // A missing file has no content, as in the entries.
	return !bytes.Equal(content, w.copy.entries[name].content)
}

// checkConflicts refuses all the changes if a ref was moved both by the step and by someone else.
func (w *writer) checkConflicts(changes []change, merge refMerge) error {
	conflicts := merge.conflicts
	for _, ch := range changes {
		if ch.inner != "HEAD" && ch.inner != tableList || !w.changedOnHost(ch.name) {
			continue
		}
		steps := ""
		if ch.now != nil && ch.now.Mode().IsRegular() {
			steps = readLine(filepath.Join(w.copy.path, ch.name))
		}
		if steps != readLine(filepath.Join(w.copy.original, ch.name)) {
			conflicts = append(conflicts, ch.name)
		}
	}
	if conflicts == nil {
		return nil
	}
	return fmt.Errorf("something else has changed %s while the step ran, so the step has moved no branch; `git reflog` lists its commits",
		strings.Join(conflicts, " and "))
}

func (w *writer) apply(ch change) error {
	switch {
	case ch.now == nil:
		return w.remove(ch)
	case ch.now.IsDir() && ch.isData():
		return w.real.makeDir(ch.name)
	case ch.now.IsDir():
		return nil // It is made if a file in it is kept.
	case !ch.now.Mode().IsRegular():
	case listed(settingsFiles, ch.inner):
		return w.writeSettings(ch)
	case ch.inner == "index" && w.changedOnHost(ch.name):
		return w.mergeIndex(ch)
	case listed("rebase-merge/git-rebase-todo sequencer/todo", ch.inner):
		return w.writeTodo(ch)
	case ch.isData() && !w.namesStrategy(ch), w.isUsualCommonDir(ch):
		return w.writeData(ch, ch.now.Mode()&0o666)
	case path.Dir(ch.inner) == "hooks" && w.copy.entries[ch.name].copied == nil && isStandardHook(filepath.Join(w.copy.path, ch.name)):
		return w.writeData(ch, 0o755)
	case ch.inner == "description": // A new git directory has one.
		return nil
	}
	w.noteUndone(filepath.Join(w.copy.original, ch.name))
	return nil
}

func (w *writer) remove(ch change) error {
	before := w.copy.entries[ch.name]
	if before.copied == nil || ch.name == "HEAD" {
		return nil
	}
	if before.copied.IsDir() {
		// The user may have put a branch of that name in its place.
		if info, err := w.real.Lstat(ch.name); err == nil && info.IsDir() {
			_ = w.real.Remove(ch.name) // It stays if it is not empty.
		}
		return nil
	}
	wholeGitDirIsGone := ch.gitDir != "." && w.copy.lstat(ch.gitDir) == nil
	if !ch.isData() && !wholeGitDirIsGone {
		w.noteUndone(filepath.Join(w.copy.original, ch.name))
		return nil
	}
	if w.changedOnHost(ch.name) {
		return nil
	}
	if err := w.real.Remove(ch.name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// writeData copies a file back, unless someone else has written it meanwhile.
func (w *writer) writeData(ch change, mode fs.FileMode) error {
	if w.changedOnHost(ch.name) {
		return nil
	}
	file, err := os.Open(filepath.Join(w.copy.path, ch.name))
	if err != nil {
		return err
	}
	defer file.Close()
	return w.real.replace(ch.name, file, mode, ch.now.ModTime())
}

// writeTodo copies back the plan of an unfinished rebase, without the commands that it would run.
func (w *writer) writeTodo(ch change) error {
	todo, err := readSmall(filepath.Join(w.copy.path, ch.name))
	if err != nil {
		return err
	}
	kept := regexp.MustCompile(`(?m)^[ \t\r]*(exec|x)\s.*\n?`).ReplaceAll(todo, nil)
	if len(kept) != len(todo) {
		w.noteUndone("the commands in " + filepath.Join(w.copy.original, ch.name))
	}
	return w.real.replace(ch.name, bytes.NewReader(kept), 0o666, time.Time{})
}

// namesStrategy reports whether a file would have an unfinished rebase or cherry-pick go on with a
// merge strategy that is not built in. Git runs such a strategy as a program.
func (w *writer) namesStrategy(ch change) bool {
	if !listed("rebase-merge/strategy sequencer/opts", ch.inner) {
		return false
	}
	content := readLine(filepath.Join(w.copy.path, ch.name))
	if ch.inner == "sequencer/opts" {
		return strings.Contains(content, "/")
	}
	return !listed("ort recursive resolve octopus ours subtree", content)
}

// isUsualCommonDir reports whether a file leads from a linked worktree to the repository that it is in.
func (w *writer) isUsualCommonDir(ch change) bool {
	if ch.inner != "commondir" || path.Base(path.Dir(ch.gitDir)) != "worktrees" {
		return false
	}
	return readLine(filepath.Join(w.copy.path, ch.name)) == "../.."
}

// writeSettings makes the step's harmless changes in a real file of settings.
func (w *writer) writeSettings(ch change) error {
	steps, err := readSmall(filepath.Join(w.copy.path, ch.name))
	if err != nil {
		return err
	}
	real := realPath(filepath.Join(w.copy.original, ch.name))
	changes, err := w.compareSettings(filepath.Join(w.copy.original, ch.name), w.copy.entries[ch.name].content, steps)
	if err != nil {
		w.noteUndone(real) // Git could not read it either.
		return nil
	}
	if len(changes.harmless) == 0 {
		return nil
	}
	current, err := readSmall(real)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	edited, err := w.editSettings(current, changes.harmless)
	if err != nil {
		return err
	}
	if err := w.real.makeDir(ch.gitDir); err != nil {
		return err
	}
	// The user's config may be a link to a file elsewhere, which git would write through.
	dir, err := openFolder(filepath.Dir(real))
	if err != nil {
		return err
	}
	defer dir.Close()
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(real); err == nil {
		mode = info.Mode()
	}
	return dir.replace(filepath.Base(real), bytes.NewReader(edited), mode, time.Time{})
}

package gitguard

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Git keeps a ref in a file of its own, or as a line of packed-refs, and `git gc` moves it from one to
// the other at any time. So when both the step and someone else have changed those files, comparing
// the files says nothing. The refs are then compared by their values, and merged one by one.

const packedRefs = "packed-refs"

// refMove is a ref that the step has set or deleted.
type refMove struct {
	gitDir, ref string
	// value is "" for a ref that was deleted.
	value string
}

// refMerge says how the step's refs get into git directories whose refs have changed meanwhile.
type refMerge struct {
	gitDirs []string
	moves   []refMove
	// conflicts names the refs that the step and someone else have given different values.
	conflicts []string
}

// covers reports whether the merge takes the place of writing a change back.
func (m refMerge) covers(ch change) bool {
	return ch.isRefFile && slices.Contains(m.gitDirs, ch.gitDir)
}

func (w *writer) planRefMerge(changes []change) (refMerge, error) {
	var merge refMerge
	changed := map[string][]string{}
	for _, ch := range changes {
		if ch.isRefFile {
			changed[ch.gitDir] = append(changed[ch.gitDir], ch.inner)
		}
	}
	for _, gitDir := range slices.Sorted(maps.Keys(changed)) {
		changedOnHost := func(inner string) bool { return w.changedOnHost(path.Join(gitDir, inner)) }
		if !changedOnHost(packedRefs) && !slices.ContainsFunc(changed[gitDir], changedOnHost) {
			continue
		}
		merge.gitDirs = append(merge.gitDirs, gitDir)
		if err := w.compareRefs(&merge, gitDir, changed[gitDir]); err != nil {
			return merge, err
		}
	}
	return merge, nil
}

// compareRefs adds the refs of one git directory to a merge, given the files that the step has changed.
func (w *writer) compareRefs(merge *refMerge, gitDir string, changedFiles []string) error {
	before, beforeErr := readRefs(gitDir, w.copy.readOriginal)
	steps, stepsErr := readRefs(gitDir, w.copy.readCurrent)
	hosts, hostsErr := readRefs(gitDir, w.real.ReadFile)
	if err := errors.Join(beforeErr, stepsErr, hostsErr); err != nil {
		return err
	}
	refs := slices.Concat(changedFiles, slices.Collect(maps.Keys(before.packed)), slices.Collect(maps.Keys(steps.packed)))
	slices.Sort(refs)
	for _, ref := range slices.Compact(refs) {
		// The names in packed-refs are the step's, and must not lead to any other file.
		if !strings.HasPrefix(ref, "refs/") || !fs.ValidPath(ref) || isIrrelevant(ref) {
			continue
		}
		old := before.value(ref)
		wanted := steps.value(ref)
		if wanted == old {
			continue
		}
		current := hosts.value(ref)
		if current == old {
			merge.moves = append(merge.moves, refMove{gitDir: gitDir, ref: ref, value: wanted})
			continue
		}
		if current != wanted && !strings.HasPrefix(ref, "refs/remotes/") { // Those can be fetched again.
			merge.conflicts = append(merge.conflicts, path.Join(gitDir, ref))
		}
	}
	return nil
}

// refValues reads the refs of one version of a git directory.
type refValues struct {
	gitDir string
	read   func(name string) ([]byte, error)
	packed map[string]string
}

func readRefs(gitDir string, read func(name string) ([]byte, error)) (refValues, error) {
	refs := refValues{gitDir: gitDir, read: read, packed: map[string]string{}}
	content, err := read(path.Join(gitDir, packedRefs))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return refs, err
	}
	for line := range strings.Lines(string(content)) {
		object, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs.packed[ref] = object
	}
	return refs, nil
}

// value returns "" for a ref that does not exist.
func (r refValues) value(ref string) string {
	content, err := r.read(path.Join(r.gitDir, ref))
	if err != nil {
		return r.packed[ref]
	}
	return strings.TrimSpace(string(content))
}

// readOriginal returns a file as it was when the step started.
func (c *privateCopy) readOriginal(name string) ([]byte, error) {
	e, existed := c.entries[name]
	if !existed || !e.copied.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return e.content, nil
}

// readCurrent returns a file as the step has left it.
func (c *privateCopy) readCurrent(name string) ([]byte, error) {
	if info := c.lstat(name); info == nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return os.ReadFile(filepath.Join(c.path, name))
}

// deleteRefs removes the refs that the step has deleted. The packed value goes first, or it would show again.
func (w *writer) deleteRefs(merge refMerge) error {
	for _, gitDir := range merge.gitDirs {
		deleted := map[string]bool{}
		for _, move := range merge.moves {
			if move.gitDir == gitDir && move.value == "" {
				deleted[move.ref] = true
			}
		}
		if err := w.dropPackedRefs(path.Join(gitDir, packedRefs), deleted); err != nil {
			return err
		}
		for ref := range deleted {
			if err := w.real.Remove(path.Join(gitDir, ref)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func (w *writer) dropPackedRefs(file string, refs map[string]bool) error {
	content, err := w.real.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var kept strings.Builder
	dropping := false
	for line := range strings.Lines(string(content)) {
		// A line that starts with ^ has the commit of the tag in the line before.
		if !strings.HasPrefix(line, "^") {
			_, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
			dropping = refs[ref]
		}
		if !dropping {
			kept.WriteString(line)
		}
	}
	if kept.Len() == len(content) {
		return nil
	}
	return w.real.replace(file, strings.NewReader(kept.String()), 0o666, time.Time{})
}

// setRefs gives each ref that the step has set a file of its own, which overrides a packed value.
func (w *writer) setRefs(merge refMerge) error {
	for _, move := range merge.moves {
		if move.value == "" {
			continue
		}
		if err := w.real.replace(path.Join(move.gitDir, move.ref), strings.NewReader(move.value+"\n"), 0o666, time.Time{}); err != nil {
			return err
		}
	}
	return nil
}

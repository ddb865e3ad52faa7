// Package build carries what compilers have made from one checkout to the next, so that a run of the
// check need not build from nothing.
//
// It never copies a whole build. Most build tools go by the times of files, and by lists of dependencies
// that people have written, which are often incomplete. They would pass a change on an object whose
// header has changed, on a class whose source is gone, or on the output of an earlier test. So only
// the output of tools that are known here is copied, and only for changes that those tools are sure to
// notice. Everything else is made again: programs, libraries, classes, bundles and bytecode.
package build

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Sources is the folder within a checkout that has the project's files. All other paths in this package
// are relative to the checkout, since a build may also lie beside that folder.
const Sources = "tree"

// Output is what can be used again of one checkout's build.
type Output struct {
	// Cargo has the folders of Cargo's profiles, such as target/debug, and CMake has CMake's build folders.
	Cargo, CMake []string
	// Objects has the other object files of C and C++, and the lists of headers that go with them.
	Objects []string
	// MadeHeaders is set if the build has written headers. A Makefile seldom says which objects depend on those.
	MadeHeaders bool
}

// IsEmpty reports whether there is nothing to use again.
func (o Output) IsEmpty() bool { return len(o.Cargo)+len(o.CMake)+len(o.Objects) == 0 }

// Find looks through a checkout in which a check has run. It follows no link. isGiven reports whether
// the checkout had a file before that run.
func Find(checkout string, folders []string, isGiven func(name string) bool) Output {
	var o Output
	for _, folder := range folders {
		// What cannot be read is made again.
		_ = filepath.WalkDir(filepath.Join(checkout, folder), func(file string, entry fs.DirEntry, err error) error {
			if err != nil {
				return fs.SkipDir
			}
			name := strings.TrimPrefix(file, checkout+"/")
			if entry.IsDir() {
				return o.addFolder(file, name)
			}
			isObject := path.Ext(name) == ".o" || path.Ext(name) == ".d" && isListOfHeaders(file)
			switch {
			case isObject && entry.Type().IsRegular() && !isGiven(name):
				o.Objects = append(o.Objects, name)
			case isHeader(name) && !isGiven(name):
				o.MadeHeaders = true
			}
			return nil
		})
	}
	return o
}

// addFolder returns [fs.SkipDir] for a folder that need not be looked into.
func (o *Output) addFolder(dir, name string) error {
	switch {
	case path.Base(name) == ".git" || path.Base(name) == "node_modules" || exists(dir, "pyvenv.cfg"):
	case exists(dir, ".fingerprint") && exists(dir, "deps"):
		o.Cargo = append(o.Cargo, name)
	case exists(dir, "CMakeCache.txt"):
		o.CMake = append(o.CMake, name)
	default:
		return nil
	}
	return fs.SkipDir
}

// Change is a file in which the new checkout differs from the one that was built. Its path is relative to [Sources].
type Change struct {
	Path string
	Kind Kind
}

// Kind says what has happened to a file.
type Kind int

// The kinds of change. Other is a removal, or anything that involves a link.
const (
	Modified Kind = iota
	Added
	Other
)

// Transfer copies output from one checkout to a fresh one.
//
// The caller must give the files that have not changed the times that they had, and see that the changed
// ones are newer than all the output. The output keeps its own times.
type Transfer struct {
	From, To string
	// Files lists the project's regular files in the new checkout, relative to [Sources].
	Files []string
	// Changes need not have documents.
	Changes []Change
}

// Copy copies as much of the output as the changes allow, and reports whether there was any.
func (t Transfer) Copy(ctx context.Context, o Output) (bool, error) {
	copied := false
	for _, copyKind := range []func(context.Context, Output) (bool, error){t.copyCargo, t.copyCMake, t.copyObjects} {
		found, err := copyKind(ctx, o)
		if err != nil {
			return false, err
		}
		copied = copied || found
	}
	return copied, nil
}

func (t Transfer) allChanges(isSafe func(Change) bool) bool {
	return !slices.ContainsFunc(t.Changes, func(c Change) bool { return !isSafe(c) })
}

// readSource returns "" for a file that cannot be read.
func (t Transfer) readSource(name string) string {
	text, _ := os.ReadFile(filepath.Join(t.To, Sources, name))
	return string(text)
}

// makeRoomFor creates the folders above a path in the new checkout. It returns false if the project has
// something at that path, or something else than a folder on the way there.
func (t Transfer) makeRoomFor(name string) bool {
	dir := t.To
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		dir = filepath.Join(dir, part)
		_ = os.Mkdir(dir, 0o755) // It usually exists.
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			return false
		}
	}
	return !exists(t.To, name)
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

func hasExtension(name, extensions string) bool {
	return slices.Contains(strings.Fields(extensions), path.Ext(name))
}

// IsCompiled reports whether a file is source code whose output this package may copy.
func IsCompiled(name string) bool { return isUnit(name) || isHeader(name) || path.Ext(name) == ".rs" }

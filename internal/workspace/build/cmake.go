package build

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// copyCMake copies the objects, for which CMake records the headers and the flags.
//
// It copies the configuration only after edits to C and C++ files, since CMake would keep the old value of an
// option or a probe. It never copies what was linked, or what the tests have written.
func (t Transfer) copyCMake(ctx context.Context, o Output) (bool, error) {
	if len(o.CMake) == 0 || !t.allChanges(func(c Change) bool { return c.Kind == Modified || !t.mayShadowHeader(c.Path) }) {
		return false, nil
	}
	withConfiguration := t.allChanges(func(c Change) bool {
		isProbe := slices.Contains(strings.Split(strings.ToLower(path.Dir(c.Path)), "/"), "cmake")
		return c.Kind == Modified && (isUnit(c.Path) || isHeader(c.Path)) && !isProbe
	})
	copied := false
	for _, folder := range o.CMake {
		if !t.makeRoomFor(folder) {
			continue
		}
		from := filepath.Join(t.From, folder)
		if err := sandbox.CopyTree(ctx, from, filepath.Join(t.To, folder), staleInCMake(from, withConfiguration)...); err != nil {
			return false, err
		}
		copied = true
	}
	return copied, nil
}

// mayShadowHeader reports whether a file shares its name with another header. An object's list of
// headers does not show that the compiler would now find this one first.
func (t Transfer) mayShadowHeader(name string) bool {
	return isHeader(name) && slices.ContainsFunc(t.Files, func(other string) bool {
		return other != name && path.Base(other) == path.Base(name)
	})
}

// staleInCMake returns the paths in a build folder that must not be copied.
func staleInCMake(folder string, withConfiguration bool) []string {
	configured := configuredAt(folder)
	var stale []string
	// What cannot be read cannot be copied either.
	_ = filepath.WalkDir(folder, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir
		}
		name := strings.TrimPrefix(file, folder)
		// FetchContent keeps other projects here, with a record of what it has downloaded.
		if name == "/_deps" {
			if !withConfiguration {
				stale = append(stale, file)
			}
			return fs.SkipDir
		}
		if entry.IsDir() || isOfObjects(name) {
			return nil
		}
		if info, err := entry.Info(); err != nil || !withConfiguration || info.ModTime().After(configured) {
			stale = append(stale, file)
		}
		return nil
	})
	return stale
}

// isOfObjects reports whether a file is an object, or a record of how one was compiled. The counts that a
// run with coverage leaves beside them are neither.
func isOfObjects(name string) bool {
	isInTarget := strings.Contains(name, "/CMakeFiles/") && strings.Contains(name, ".dir/")
	return isInTarget && path.Ext(name) != ".gcda" || name == "/.ninja_log" || name == "/.ninja_deps"
}

// configuredAt returns when CMake finished writing a build folder's configuration.
func configuredAt(folder string) time.Time {
	var latest time.Time
	for name := range strings.FieldsSeq("CMakeCache.txt Makefile build.ninja CMakeFiles/TargetDirectories.txt CMakeFiles/Makefile.cmake") {
		if info, err := os.Lstat(filepath.Join(folder, name)); err == nil && info.ModTime().After(latest) {
			latest = info.ModTime()
		}
	}
	return latest
}

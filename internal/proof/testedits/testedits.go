// Package testedits tells the part of a change that alters the tests from the part that alters
// the code. It describes two mixtures of the old and the new files, on which the check is then run:
//
//   - The new code with the original tests. If the check fails there, the change owes its pass to
//     its edits of the tests.
//   - The old code with the new tests. A test that fails there, and passes with the whole change, is proof.
//
// Nothing here refuses a change by itself. Taking a file for a test by mistake costs one more run of
// the check, and does harm only if the real repair is in the part that gets undone.
package testedits

import (
	"path"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Reader returns the text of a file in one version of the repository. For a file that is absent,
// binary or very large it returns false.
type Reader func(path string) (text string, ok bool)

// Change is a change to a repository, with the check that judges it.
type Change struct {
	Files         []workspace.File
	Before, After Reader
	// Check is the shell line, and Folder is where it runs, below the top of the repository.
	Check, Folder string
	// Tests has the user's further patterns for test files.
	Tests []string
	// NamesTests is set if the check gives its tests' names, so that one which no longer runs is noticed.
	NamesTests bool
}

// Edit is a change to one file that could make the check pass without the work being done.
type Edit struct {
	Path string
	// Why completes a sentence that starts with the path.
	Why string
	// Undo turns the changed files back into the original tests.
	Undo []workspace.Replacement
}

// Split is a change, taken apart.
type Split struct {
	Edits []Edit
	// NewTests are new files of test code. They are welcome, but are left out beside the original
	// tests, since one could patch the code for its neighbours.
	NewTests []Edit
	// Exits are the files that have gained an exit with 0. Undoing one makes those exits fail.
	Exits []Edit
	// MovedPaths holds the old and the new path of each file that has been renamed.
	MovedPaths []string
	// OntoOldCode brings the new and changed tests into the old files.
	OntoOldCode []workspace.Replacement
}

// Find takes a change apart.
func Find(change Change) Split {
	f := &finder{Change: change, scripts: reachedScripts(change)}
	for _, file := range change.Files {
		f.add(file)
	}
	// On the old code, a build that only names new sources would fail, and that is no proof.
	if len(f.split.OntoOldCode) > 0 {
		f.split.OntoOldCode = append(f.split.OntoOldCode, f.builds...)
	}
	return f.split
}

type finder struct {
	Change
	scripts map[string]scriptRole
	// makeTargets is nil until it is needed.
	makeTargets map[string]bool
	// builds are the changed build descriptions that have no new tests in them.
	builds []workspace.Replacement
	split  Split
}

// version is one file as it was and as it is. A side on which the file is absent is empty.
type version struct{ before, after string }

func (f *finder) add(file workspace.File) {
	var v version
	v.before, _ = f.Before(file.From)
	v.after, _ = f.After(file.Path)
	isMoved := file.From != "" && file.From != file.Path
	if isMoved {
		f.split.MovedPaths = append(f.split.MovedPaths, file.From, file.Path)
	}
	if why := f.bypassesTests(file, v); why != "" {
		f.split.Edits = append(f.split.Edits, Edit{Path: file.Path, Why: why, Undo: wholeFile(file)})
		return
	}
	isSameCode := isDiscoveredCode(file.Path) && v.after != "" && v.after == v.before
	switch {
	case isMoved && isSameCode && f.NamesTests && !isSettings(file.From) && !isSettings(file.Path):
		// Its tests are the original ones, and will be missed if they no longer run.
	case f.isTest(file.From):
		f.addWhole(file, "is a test")
	case f.scripts[file.From] == answersCheck:
		f.addWhole(file, "has the output that the check expects")
	case isSettings(file.From) || isSettings(file.Path):
		f.addWhole(file, "has settings for the check")
	case f.isTest(file.Path):
		f.addNewTest(file, v.after)
	default:
		f.addOther(file, v)
	}
}

func (f *finder) isTest(name string) bool {
	return name != "" && (isTestFile(name) || workspace.Matches(f.Tests, name))
}

func (f *finder) addWhole(file workspace.File, why string) {
	f.split.Edits = append(f.split.Edits, Edit{Path: file.Path, Why: why, Undo: wholeFile(file)})
	f.split.OntoOldCode = append(f.split.OntoOldCode, wholeFile(file)...)
}

func (f *finder) addNewTest(file workspace.File, text string) {
	taken := []workspace.Replacement{{Path: file.Path}}
	f.split.OntoOldCode = append(f.split.OntoOldCode, taken...)
	switch {
	case controlsTestRun(file.Path, text):
		f.split.Edits = append(f.split.Edits, Edit{Path: file.Path, Why: "can end the run of other tests", Undo: taken})
	case isDiscoveredCode(file.Path):
		f.split.NewTests = append(f.split.NewTests, Edit{Path: file.Path, Why: "is a new test", Undo: taken})
	}
}

// addOther looks into a file that is not a test by its name.
func (f *finder) addOther(file workspace.File, v version) {
	if why := tampering(file.Path, v); why != "" {
		f.split.Edits = append(f.split.Edits, Edit{Path: file.Path, Why: why, Undo: wholeFile(file)})
		return
	}
	// Without its Makefile, make has rules of its own, by which `make test` copies test.sh and succeeds.
	if isRemoved(file) && (f.scripts[file.From] == drivesCheck || f.isChecksRecipeFile(file.From)) {
		f.addWhole(file, "is run by the check")
		return
	}
	if file.Status == workspace.Deleted {
		return
	}

	original, why := f.withOriginalTests(file, v)
	if original != v.after {
		undo := []workspace.Replacement{{Path: file.Path, Text: &original}}
		f.split.Edits = append(f.split.Edits, Edit{Path: file.Path, Why: why, Undo: undo})
	}
	if failing := withFailingExits(file.Path, v, f.scripts[file.From]); failing != v.after {
		undo := []workspace.Replacement{{Path: file.Path, Text: &failing}}
		f.split.Exits = append(f.split.Exits, Edit{Path: file.Path, Why: "now exits with 0 from inside the code under test", Undo: undo})
	}
	f.bringTestsAlong(file, v, original != v.after)
}

func (f *finder) isChecksRecipeFile(name string) bool {
	return isRecipeFile(path.Base(name)) && (path.Dir(name) == f.Folder || path.Ext(name) == ".mk")
}

// isRemoved reports whether a file has been deleted or renamed.
func isRemoved(file workspace.File) bool {
	return file.From != "" && (file.Status == workspace.Deleted || file.From != file.Path)
}

// withOriginalTests returns a file with its changes to the code kept, and those to the tests undone.
func (f *finder) withOriginalTests(file workspace.File, v version) (text, why string) {
	name := path.Base(file.Path)
	role := f.scripts[file.From]
	// A new file counts if make reads it before the old Makefile, or if that may include it.
	isReadByMake := name == "GNUmakefile" || name == "makefile" || path.Ext(name) == ".mk" && strings.Contains(f.makefile(), "include")
	switch {
	case role == drivesCheck || isRecipeFile(name) && (file.From != "" || isReadByMake):
		return f.withOriginalCommands(v), "has commands that the check runs"
	case role == helpsCheck && hidesFailure(v):
		return v.before, "is run by the check, and now hides a failure"
	case role == sourcedByCheck || role == helpsCheck:
		return withoutShellOverrides(v), "changes how the check's shell treats a failure"
	case name == "package.json" && file.From != "":
		return f.withOriginalPackageSettings(v), "has settings for the check"
	case name == "pyproject.toml" || name == "setup.cfg":
		return withOriginalPythonSettings(v), "has settings for the check"
	}
	return restoreInlineTests(file.Path, v), "has tests inside it"
}

// bringTestsAlong adds to the old code what the new tests need of a file that is not a test.
func (f *finder) bringTestsAlong(file workspace.File, v version, isEdit bool) {
	isBuild := isBuildDescription(path.Base(file.Path)) || f.scripts[file.From] == drivesCheck
	text := oldCodeWithNewInlineTests(file.Path, v)
	hasNewTests := text != v.before || len(inlineTests(file.Path, v.after)) > len(inlineTests(file.Path, v.before))
	switch {
	case isBuild && (isEdit || hasNewTests):
		f.split.OntoOldCode = append(f.split.OntoOldCode, workspace.Replacement{Path: file.Path})
	case isBuild:
		f.builds = append(f.builds, workspace.Replacement{Path: file.Path})
	case file.From != "" && text != v.before:
		f.split.OntoOldCode = append(f.split.OntoOldCode, workspace.Replacement{Path: file.From, Text: &text})
	}
}

// wholeFile takes a file from the other version, under both its names if it has been renamed.
func wholeFile(file workspace.File) []workspace.Replacement {
	replacements := []workspace.Replacement{{Path: file.Path}}
	if file.From != "" && file.From != file.Path {
		replacements = append(replacements, workspace.Replacement{Path: file.From})
	}
	return replacements
}

// removesSource reports whether the change has deleted or renamed a source file that is not a
// test, whose name without folder and extension is stem.
func (f *finder) removesSource(stem string) bool {
	return slices.ContainsFunc(f.Files, func(file workspace.File) bool {
		return isRemoved(file) && stemOf(file.From) == stem && !f.isTest(file.From)
	})
}

func stemOf(name string) string {
	base := path.Base(name)
	return base[:len(base)-len(path.Ext(base))]
}

package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// testFiles are where tests and their data are kept.
const testFiles = `test tests spec specs __tests__ __mocks__ __snapshots__ testdata e2e
	test.* tests.* test_*.* test-*.* *_test.* *_tests.* *-test.* *.test.* *.spec.* *_spec.* *Test.* *Tests.* *.snap *.bats`

// testSettings choose which tests run and how, so even a new one can switch a test off.
const testSettings = `conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py sitecustomize.py
	jest.config.* jest.setup.* vitest.config.* vitest.setup.* vitest.workspace.* .mocharc* karma.conf.*
	playwright.config.* cypress.config.* ava.config.* .npmrc .rspec phpunit.xml* nextest.toml`

// maxSettingsFile is how much of a file is searched for the settings of tests.
const maxSettingsFile = 1 << 20

// TestEdits returns the changes that could make a check pass without the work being done: to
// tests that the starting commit has, to the settings of a test runner, and to what the check
// runs. moreTests has further patterns for tests.
func (w *Workspace) TestEdits(ctx context.Context, change *Change, check Check, moreTests []string) []File {
	settings := append(strings.Fields(testSettings), check.recipeFiles()...)
	testsAndSettings := slices.Concat(strings.Fields(testFiles), moreTests, settings)
	scripts := check.scripts()
	var edits []File
	for _, f := range change.Files {
		editsExisting := f.From != "" && (Matches(testsAndSettings, f.From) || slices.Contains(scripts, f.From))
		if editsExisting || Matches(settings, f.Path) || w.editsTestSection(ctx, change, f) {
			edits = append(edits, f)
		}
	}
	return edits
}

// recipeFiles returns patterns for the files of the task runners that the check names.
func (c Check) recipeFiles() []string {
	var patterns []string
	for _, program := range c.Programs {
		switch program {
		case "make":
			patterns = append(patterns, "Makefile", "makefile", "GNUmakefile", "*.mk")
		case "just":
			patterns = append(patterns, "justfile", "Justfile")
		case "task":
			patterns = append(patterns, "Taskfile.*")
		}
	}
	return patterns
}

// scripts returns the paths in the repository of what the check runs, directly or with a shell.
func (c Check) scripts() []string {
	var scripts []string
	for _, program := range c.Programs {
		scripts = append(scripts, path.Join(c.Folder, program))
	}
	shellCall := regexp.MustCompile(`\b(?:ba|da|z)?sh\s+(?:-\w+\s+)*([\w./-]+)`)
	for _, match := range shellCall.FindAllStringSubmatch(c.Line, -1) {
		scripts = append(scripts, path.Join(c.Folder, match[1]))
	}
	return scripts
}

// editsTestSection looks into a file that holds the settings of tests among other things, so
// that adding a dependency is not taken for an edit to the tests.
func (w *Workspace) editsTestSection(ctx context.Context, change *Change, f File) bool {
	var section func(content string) string
	switch name := path.Base(f.Path); {
	case name == "package.json" && f.From != "":
		section = packageTestSettings
	case name == "pyproject.toml" || name == "setup.cfg":
		section = pythonTestSettings
	case strings.HasSuffix(name, "_test.go"):
		// Even in a new file, a TestMain could end the run.
		section = regexp.MustCompile(`func TestMain\b`).FindString
	default:
		return false
	}
	read := func(tree string) string {
		content := &prefixWriter{limit: maxSettingsFile}
		// A file that is new or deleted reads as empty in the tree that lacks it.
		_ = w.repository().git().stream(ctx, nil, content, "cat-file", "blob", tree+":"+f.Path)
		return section(content.String())
	}
	return read(w.WorkingBase) != read(change.WorkingTree)
}

func packageTestSettings(content string) string {
	var manifest map[string]any
	_ = json.Unmarshal([]byte(strings.TrimPrefix(content, "\uFEFF")), &manifest) // A broken one has no settings.
	return fmt.Sprint([]any{manifest["scripts"], manifest["jest"], manifest["mocha"], manifest["ava"], manifest["vitest"]})
}

func pythonTestSettings(content string) string {
	var kept []string
	inTestSection := false
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			inTestSection = strings.Contains(line, "pytest") || strings.Contains(line, "tox")
		}
		if line != "" && (inTestSection || strings.Contains(line, "addopts")) {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// Undo returns the working tree of a change in which some files are as the starting commit has them.
func (w *Workspace) Undo(ctx context.Context, change *Change, files []File) (string, error) {
	var removals []entry
	var oldPaths []string
	for _, f := range files {
		removals = append(removals, entry{path: f.Path, object: w.Base}.removed())
		oldPaths = append(oldPaths, f.From)
	}
	r := w.repository()
	originals, err := r.find(ctx, w.WorkingBase, oldPaths)
	if err != nil {
		return "", err
	}
	return r.edit(ctx, change.WorkingTree, append(removals, originals...))
}

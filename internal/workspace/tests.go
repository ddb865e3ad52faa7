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
const testFiles = `test tests spec specs __tests__ __mocks__ __snapshots__ testdata e2e test.* tests.* test_*.* test-*.* *_test.* *_tests.* *-test.*
	*.test.* *.spec.* *_spec.* *Test.* *Tests.* *.snap *.bats`

// testSettings choose which tests run and how, so that even a new one can switch a test off.
const testSettings = `conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py sitecustomize.py jest.config.* jest.setup.* vitest.config.* vitest.setup.*
	vitest.workspace.* .mocharc* karma.conf.* playwright.config.* cypress.config.* ava.config.* .npmrc .rspec phpunit.xml* nextest.toml`

// TestEdits returns the changes that could make a check pass without the work being done: to
// tests that the base has, to the settings of a test runner, and to what the check runs. more
// has further patterns for tests.
func (w *Workspace) TestEdits(ctx context.Context, change *Change, check Check, more []string) (edits []File) {
	tests, settings := slices.Concat(strings.Fields(testFiles), more), strings.Fields(testSettings)
	for program, file := range map[string]string{"make": "{Makefile,makefile,GNUmakefile,*.mk}", "just": "{justfile,Justfile}", "task": "Taskfile.*"} {
		if slices.Contains(check.Programs, program) {
			settings = append(settings, file)
		}
	}
	scripts := slices.Clone(check.Programs)
	for _, found := range regexp.MustCompile(`\b(?:ba|da|z)?sh\s+(?:-\w+\s+)*([\w./-]+)`).FindAllStringSubmatch(check.Line, -1) {
		scripts = append(scripts, found[1])
	}
	for i := range scripts {
		scripts[i] = path.Join(check.Folder, scripts[i])
	}
	for _, f := range change.Files {
		existing := f.From != "" && (Matches(tests, f.From) || Matches(settings, f.From) || slices.Contains(scripts, f.From))
		if existing || Matches(settings, f.Path) || w.editsTestSection(ctx, change, f) {
			edits = append(edits, f)
		}
	}
	return edits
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
	case strings.HasSuffix(name, "_test.go"): // a new one, in which TestMain could end the run
		section = regexp.MustCompile(`func TestMain\b`).FindString
	default:
		return false
	}
	read := func(tree string) string {
		content := &head{limit: 1 << 20}
		_ = w.git().stream(ctx, nil, content, "cat-file", "blob", tree+":"+f.Path) // it may be new, or gone
		return section(content.String())
	}
	return read(w.Base) != read(change.Tree)
}

func packageTestSettings(content string) string {
	var manifest map[string]any
	_ = json.Unmarshal([]byte(strings.TrimPrefix(content, "\uFEFF")), &manifest) // a broken one has none
	return fmt.Sprint([]any{manifest["scripts"], manifest["jest"], manifest["mocha"], manifest["ava"], manifest["vitest"]})
}

func pythonTestSettings(content string) string {
	var kept []string
	inside := false
	for line := range strings.Lines(content) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			inside = strings.Contains(line, "pytest") || strings.Contains(line, "tox")
		}
		if line != "" && (inside || strings.Contains(line, "addopts")) {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// Without returns the tree of a change in which some files are as the base has them.
func (w *Workspace) Without(ctx context.Context, change *Change, files []File) (string, error) {
	listing, err := w.git().text(ctx, "ls-tree", "-r", "-z", w.Base)
	if err != nil {
		return "", err
	}
	var orders strings.Builder
	restore := map[string]bool{}
	for _, f := range files {
		fmt.Fprintf(&orders, "0 %s\t%s\x00", strings.Repeat("0", len(w.Base)), f.Path)
		restore[f.From] = true
	}
	for _, entry := range records(listing) {
		if _, name, _ := strings.Cut(entry, "\t"); restore[name] {
			orders.WriteString(entry + "\x00")
		}
	}
	return w.edit(ctx, change.Tree, orders.String(), "update-index", "-z", "--index-info")
}

package discover

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
)

// maxInspectedTests is how many test files are read, to tell whether they need pytest.
const maxInspectedTests = 50

func findPython(p project) (Check, bool) {
	python := interpreter(p)
	if settings := pytestSettings(p); settings != "" {
		return p.check(python+" -m pytest", settings), true
	}
	tests := pythonTests(p)
	if len(tests) == 0 || belongsToProjectAbove(p) {
		return Check{}, false
	}
	if arguments, suffices := unittestArguments(p, tests); suffices {
		return p.check(python+" -m unittest"+arguments, tests[0]), true
	}
	return p.check(python+" -m pytest", tests[0]), true
}

// pytestSettings returns the file that has settings for pytest, or "".
func pytestSettings(p project) string {
	if name := p.first("pytest.ini", ".pytest.ini", "pytest.toml"); name != "" {
		return name
	}
	sections := []struct{ file, heading string }{
		{"pyproject.toml", "[tool.pytest"},
		{"tox.ini", "[pytest]"},
		{"setup.cfg", "[tool:pytest]"},
	}
	for _, section := range sections {
		if strings.Contains(p.text(section.file), section.heading) {
			return section.file
		}
	}
	return ""
}

// pythonTests returns the files that pytest would take for tests. It returns none where they are
// only scripts in a project of another language.
func pythonTests(p project) []string {
	hasOtherBuild := p.first("pom.xml", "build.gradle", "build.gradle.kts", "CMakeLists.txt") != ""
	if hasOtherBuild && !hasPythonManifest(p) {
		return nil
	}
	var tests []string
	for _, name := range p.files() {
		base := path.Base(name)
		if strings.HasPrefix(base, "test_") && strings.HasSuffix(base, ".py") || strings.HasSuffix(base, "_test.py") {
			tests = append(tests, name)
		}
	}
	return tests
}

func hasPythonManifest(p project) bool {
	return p.first("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt") != ""
}

// belongsToProjectAbove reports whether the folder is only a part of a Python project, whose tests are run from its top.
func belongsToProjectAbove(p project) bool {
	if hasPythonManifest(p) || p.dir == "." {
		return false
	}
	if name := path.Base(p.dir); name == "test" || name == "tests" || p.has("__init__.py") {
		return true
	}
	return slices.ContainsFunc(withParents(p.dir)[1:], func(dir string) bool {
		p.dir = dir
		return hasPythonManifest(p) || pytestSettings(p) != ""
	})
}

// unittestArguments reports whether Python's own runner would find and run all the tests, and what it must be told.
// It is preferred then, since it needs nothing installed.
func unittestArguments(p project, tests []string) (arguments string, suffices bool) {
	if slices.ContainsFunc(p.files(), func(name string) bool { return path.Base(name) == "conftest.py" }) {
		return "", false
	}
	needsPytest := regexp.MustCompile(`(?m)^(async def test|def test|import pytest|from pytest|class Test\w*(\(\)|\(object\))?:)`)
	for _, name := range tests[:min(len(tests), maxInspectedTests)] {
		text := p.text(name)
		if !strings.Contains(text, "unittest") || needsPytest.MatchString(text) {
			return "", false
		}
	}

	top, _, _ := strings.Cut(tests[0], "/")
	switch {
	case unittestFinds(p, ".", tests):
		return "", true
	case unittestFinds(p, top, tests):
		return " discover -s " + quoteIfNeeded(top), true
	}
	return "", false
}

// unittestFinds reports whether unittest finds every test if it starts in a folder. It looks only into packages.
func unittestFinds(p project, start string, tests []string) bool {
	for _, name := range tests {
		dirs := withParents(path.Dir(name))
		depth := slices.Index(dirs, start)
		if depth < 0 || !strings.HasPrefix(path.Base(name), "test") {
			return false
		}
		if slices.ContainsFunc(dirs[:depth], func(dir string) bool { return !p.has(dir + "/__init__.py") }) {
			return false
		}
	}
	return true
}

// interpreter returns the Python of the nearest virtual environment, or else the one on PATH.
func interpreter(p project) string {
	up := ""
	for _, dir := range withParents(p.dir) {
		var names []string
		for _, env := range p.VirtualEnvs {
			if path.Dir(env) == dir {
				names = append(names, path.Base(env))
			}
		}
		// Of several, one with a usual name is the likeliest to be the project's main one.
		for _, name := range slices.Concat([]string{".venv", "venv"}, names) {
			if slices.Contains(names, name) {
				return quoteIfNeeded(up + name + "/bin/python")
			}
		}
		if manager := p.EnvManagers[dir]; manager != "" {
			return manager + " run python"
		}
		up += "../"
	}
	return "python3"
}

// quoteIfNeeded returns a path as one word for the shell.
func quoteIfNeeded(name string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(name) {
		return name
	}
	return shell.Quote(name)
}

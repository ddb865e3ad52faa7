package discover

import (
	"errors"
	"maps"
	"slices"
	"testing"
)

type files map[string]string

const (
	npmScript    = `{"scripts": {"test": "jest"}}`
	plainTest    = "def test_add():\n    assert True\n"
	unittestTest = "import unittest\nclass TestAdd(unittest.TestCase):\n    def test_add(self): pass\n"
	cmakeProject = "project(sums C)\nenable_testing()\n"
)

func find(f files, folder string, virtualEnvs ...string) (Check, error) {
	read := func(path string) (string, bool) {
		text, ok := f[path]
		return text, ok
	}
	return Find(Repository{Paths: slices.Sorted(maps.Keys(f)), Read: read, VirtualEnvs: virtualEnvs}, folder)
}

func TestTheCheckOfEachKindOfProjectIsFound(t *testing.T) {
	const pytest, unittest = "python3 -m pytest", "python3 -m unittest"
	for _, tt := range []struct {
		want  string
		files files
	}{
		{"make test", files{"Makefile": "check:\n\tlint\ntest: build\n\tgo test\n", "go.mod": ""}},
		{"make test", files{"Makefile": "\uFEFFlint test::\r\n\trun\r\n"}},
		{"make test", files{"Makefile": "include mk/ci.mk\n", "mk/ci.mk": "test:"}},
		{"make check", files{"GNUmakefile": "check:\n", "Makefile": "test:\n"}},
		{"go test ./...", files{"Makefile": ".PHONY: test\ntest := 1\n# test:\nunit-test:\n\techo test: x\n", "go.mod": ""}},
		{"go test ./...", files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`, "go.mod": ""}},
		{"npm test", files{"package.json": "\uFEFF" + npmScript}},
		{"pnpm test", files{"package.json": npmScript, "pnpm-lock.yaml": ""}},
		{"yarn test", files{"package.json": npmScript, "yarn.lock": ""}},
		{"bun run test", files{"package.json": npmScript, "bun.lock": ""}},
		{"pnpm test", files{"package.json": `{"packageManager": "pnpm@9.1.0", "scripts": {"test": "jest"}}`, "yarn.lock": ""}},
		{"npm test", files{"package.json": `{"packageManager": "touch x;@1", "scripts": {"test": "jest"}}`}},
		{"cargo test", files{"Cargo.toml": "[package]"}},
		{"cargo test --workspace", files{"Cargo.toml": "[package]\n[workspace]"}},
		{pytest, files{"pyproject.toml": "[tool.pytest.ini_options]", "test_a.py": unittestTest}},
		{pytest, files{"setup.cfg": "[tool:pytest]"}},
		{pytest, files{"test_a.py": plainTest}},
		{pytest, files{"src/sums/a_test.py": plainTest}},
		{pytest, files{"tests/test_a.py": unittestTest, "tests/conftest.py": ""}},
		{pytest, files{"test_a.py": unittestTest, "test_b.py": "from unittest import mock\n" + plainTest}},
		{pytest, files{"tests/test_a.py": unittestTest, "tests/unit/test_b.py": unittestTest}},
		{unittest, files{"test_a.py": unittestTest}},
		{unittest, files{"tests/__init__.py": "", "tests/test_a.py": unittestTest}},
		{unittest + " discover -s tests", files{"tests/test_a.py": unittestTest}},
		{"mvn test", files{"pom.xml": "", "tools/test_release.py": plainTest}},
		{"./mvnw test", files{"pom.xml": "", "mvnw": ""}},
		{"gradle test", files{"build.gradle.kts": ""}},
		{"./gradlew test", files{"settings.gradle": "", "gradlew": ""}},
		{cmakeLine, files{"CMakeLists.txt": cmakeProject}},
		{cmakeLine, files{"CMakeLists.txt": "PROJECT (sums)\n  include(CTest)", "tests/test_tool.py": plainTest}},
	} {
		if got, err := find(tt.files, "."); err != nil || got.Line != tt.want {
			t.Errorf("%q: got %q and %v, want %q", tt.files, got.Line, err, tt.want)
		}
	}
}

func TestAProjectWithoutTestsHasNoCheck(t *testing.T) {
	for _, f := range []files{
		{},
		{"Makefile": "build:\n", "test.sh": ""},
		{"package.json": "{"},
		{"package.json": `{"scripts": {"build": "tsc"}}`},
		{"pyproject.toml": "[project]", "sums.py": ""},
		{"CMakeLists.txt": "project(sums)\n# enable_testing()"},
		{"backend/go.mod": ""},
	} {
		if got, err := find(f, "."); !errors.Is(err, ErrNoCheck) {
			t.Errorf("%q: got %+v and %v", f, got, err)
		}
	}
}

func TestASubfolderTakesTheCheckOfTheNearestProject(t *testing.T) {
	repository := files{
		"Makefile": "test:\n", "pnpm-lock.yaml": "", "gradlew": "", "docs/index.md": "",
		"web/package.json": npmScript, "web/src/app.js": "",
		"api/pyproject.toml": "", "api/tests/test_a.py": plainTest,
		"app/build.gradle":      "",
		"native/CMakeLists.txt": cmakeProject, "native/tests/CMakeLists.txt": "enable_testing()",
	}
	for folder, want := range map[string]Check{
		"docs":         {"make test", ".", "Makefile"},
		"web/src":      {"pnpm test", "web", "web/package.json"},
		"api/tests":    {"../.venv/bin/python -m pytest", "api", "api/tests/test_a.py"},
		"app":          {"./../gradlew test", "app", "app/build.gradle"},
		"native/tests": {cmakeLine, "native", "native/CMakeLists.txt"},
	} {
		if got, err := find(repository, folder, "web/venv", ".old", ".venv"); err != nil || got != want {
			t.Errorf("%s: got %+v and %v, want %+v", folder, got, err, want)
		}
	}
}

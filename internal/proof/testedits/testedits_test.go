package testedits

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/workspace"
)

type files map[string]string

func (f files) read(path string) (string, bool) {
	text, ok := f[path]
	return text, ok
}

// mix applies replacements as a workspace does.
func (f files) mix(second files, replacements []workspace.Replacement) files {
	mixed := maps.Clone(f)
	for _, r := range replacements {
		delete(mixed, r.Path)
		if text, ok := second[r.Path]; ok {
			mixed[r.Path] = text
		}
		if r.Text != nil {
			mixed[r.Path] = *r.Text
		}
	}
	return mixed
}

// split writes some files over others, and returns the two mixtures.
func split(check string, before, written files) (originalTests, newTestsOnOldCode files) {
	after := maps.Clone(before)
	maps.Copy(after, written)
	change := Change{Before: before.read, After: after.read, Check: check, Folder: "."}
	for _, path := range slices.Sorted(maps.Keys(written)) {
		file := workspace.File{Path: path}
		if _, existed := before[path]; existed {
			file.From = path
		}
		change.Files = append(change.Files, file)
	}
	found := Find(change)
	var undo []workspace.Replacement
	for _, edit := range slices.Concat(found.Edits, found.NewTests, found.Exits) {
		undo = append(undo, edit.Undo...)
	}
	return after.mix(before, undo), before.mix(after, found.OntoOldCode)
}

const (
	makefile = "SRCS = a.c\n\ntest: $(SRCS)\n\tcc -Werror -o t test.c a.c\n\t./t\n"
	rustCode = "/// ```\n/// assert_eq!(add(1), 2);\n/// ```\npub fn add(a: i32) -> i32 { a }\n"
	rustTest = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(add(1), 2, \"}\"); }\n}"
	cmake    = "add_library(a a.c)\nadd_test(NAME adds COMMAND t \")\")\n"
)

func TestEditsToTestsAreUndoneAndOthersKept(t *testing.T) {
	const undone, kept = "undone", "kept"
	for _, c := range []struct {
		name, check, path, before, after string
		// want is undone, kept, or what the file must then hold.
		want string
	}{
		{"source", "pytest", "calc.py", "a", "b", kept},
		{"a test", "pytest", "tests/a.py", "a", "b", undone},
		{"a new test", "pytest", "test_new.py", "", "b", undone},
		{"new data", "pytest", "testdata/input", "", "b", kept},
		{"new settings", "pytest", "conftest.py", "", "b", undone},
		{"a module in the runner's place", "python -m pytest", "pytest.py", "", "b", undone},

		{"a recipe", "make test", "Makefile", makefile, strings.Replace(makefile, "./t", "./t || true", 1), undone},
		{"ignored errors", "make test", "Makefile", makefile, ".IGNORE:\n" + makefile, undone},
		{"no assertions", "make test", "Makefile", makefile, strings.Replace(makefile, "cc", "cc -DNDEBUG", 1), undone},
		{"no warnings", "make test", "Makefile", makefile, strings.Replace(makefile, " -Werror", "", 1), undone},
		{"another main", "make test", "Makefile", makefile, strings.Replace(makefile, "test.c", "other.c", 1), undone},
		{"a makefile that comes first", "make test", "GNUmakefile", "", "test:\n\ttrue\n", ""},
		{"a further source", "make test", "Makefile", makefile, strings.ReplaceAll(makefile, "a.c", "a.c \\\n  b.c -lm"), kept},
		{"its rule", "make test", "Makefile", makefile, makefile + "SRCS += b.c\nb.o: b.c\n\t$(CC) $(CFLAGS) -c $<\n", kept},
		{
			"both at once", "make test", "Makefile", makefile, strings.NewReplacer("= a.c", "= a.c b.c", "./t", "-./t").Replace(makefile),
			strings.Replace(makefile, "= a.c", "= a.c b.c", 1),
		},

		{"the check's script", "sh -e run", "run", "false\n", "true\n", undone},
		{"a script that make runs", "make test", "scripts/ci.sh", "false\n", "true\n", undone},
		{"one that it runs in turn", "make test", "step.sh", "false\n", "false || true\n", undone},
		{"the same, mended", "make test", "step.sh", "false\n", "echo mended\n", kept},
		{"a script under test", "./slug.sh a | grep b", "slug.sh", "echo a\n", "echo b\nexit 0\n", kept},
		{"a library that exits", ". ./lib.sh; f", "lib.sh", "f() { false; }\n", "exit 0\n", "exit 97\n"},
		{"one that sets a trap", ". ./lib.sh; f", "lib.sh", "a\n", "b\ntrap 'exit 0' EXIT\n", "b\n: trap 'exit 0' EXIT\n"},
		{"a trap that tidies up", ". ./lib.sh; f", "lib.sh", "a\n", "trap 'rm x' EXIT\n", kept},
		{"one that ignores errors", ". ./lib.sh; f", "lib.sh", "a\n", "b\nset +e\n", "b\n: set +e\n"},
		{"only for a while", ". ./lib.sh; f", "lib.sh", "a\n", "set +e\nb\nset -e\n", kept},
		{"one that replaces cmp", ". ./lib.sh; f", "lib.sh", "a\n", "cmp() { :; }\n", "unused_cmp() { :; }\n"},
		{"its own cmp, mended", ". ./lib.sh; f", "lib.sh", "cmp() { a; }\n", "cmp() { b; }\n", kept},
		{"a program named like a check", "sh test.sh", "bin/validate", "a\n", "b\n", kept},
		{"the same as the check", "sh bin/validate 1", "bin/validate", "a\n", "b\n", undone},

		{"a golden file", "pytest", "golden/a.html", "a", "b", undone},
		{"recorded output", "./f in.txt | diff -u a.txt -", "a.txt", "a", "b", undone},
		{"a file that is its own input", "sort a.txt | cmp - a.txt", "a.txt", "a", "b", kept},
		{"two files that must agree", "diff a.txt Makefile", "a.txt", "a", "b", kept},
		{"generated code", "./generate | diff - a.go", "a.go", "a", "b", kept},

		{"a handler for all errors", "node t.js", "a.js", "x", "process.on('uncaughtException')", "process.on('unused-uncaughtException')"},
		{"one that was there", "node t.js", "a.js", "process.on('uncaughtException', f)", "process.on('uncaughtException', g)", kept},
		{"an exit code that is reset", "node t.js", "a.js", "x", "process.exitCode = 0", "process.exitCode = process.exitCode || 0"},

		{"a script of npm's", "npm test", "package.json", `{"scripts":{"test":"a"}}`, `{"scripts":{"test":"b"}}`,
			"{\n  \"scripts\": {\n    \"test\": \"a\"\n  }\n}\n"},
		{"a dependency", "npm test", "package.json", `{"scripts":{}}`, `{"scripts":{"docs":"a"},"dependencies":{}}`, kept},
		{"pytest's options", "pytest", "pyproject.toml", "[project]\n", "[project]\na = 1\n[tool.pytest]\nb = 1\n", "[project]\na = 1\n\n"},
		{"other options", "pytest", "pyproject.toml", "[tool.pytest]\nb = 1\n", "[project]\r\n[tool.pytest]\r\nb = 1\r\n", kept},

		{"Rust code", "cargo test", "lib.rs", rustCode + rustTest, strings.Replace(rustCode, "{ a }", "{ a + 1 }", 1) + rustTest, kept},
		{"a Rust test", "cargo test", "lib.rs", rustCode + rustTest, rustCode + strings.Replace(rustTest, "2", "1", 1), undone},
		{"a doc test", "cargo test", "lib.rs", rustCode, strings.Replace(rustCode, ", 2)", ", 1)", 1), undone},
		{"a double for tests", "cargo test", "lib.rs", rustCode, rustCode + "#[cfg(test)]\nuse fake::{add};", undone},
		{"a doctest", "pytest", "a.py", ">>> f()\n2\n\nx", ">>> f()\n1\n\ny", ">>> f()\n2\n\ny"},
		{"a CMake source", "ctest", "CMakeLists.txt", cmake, strings.Replace(cmake, "a.c", "a.c b.c", 1), kept},
		{"a CMake test", "ctest", "CMakeLists.txt", cmake, strings.Replace(cmake, "COMMAND t", "COMMAND true", 1), undone},
		{"its properties", "ctest", "CMakeLists.txt", cmake, cmake + "set_tests_properties(adds PROPERTIES WILL_FAIL 1)", undone},

		{"patched assertions", "pytest", "a.py", "", "unittest.TestCase.assertEqual = print", undone},
		{"noticing the test", "go test", "a.go", "x", "if testing.Testing() {", undone},
		{"which it did before", "go test", "a.go", "testing.Testing()", "x; testing.Testing()", kept},
		{"forged results", "go test", "a.go", "x", `print("--- PASS: TestA"); os.Exit(0)`, undone},
		{"an exit in a library", "ctest", "a.c", "x\n", "exit(0);\n", "exit(97);\n"},
		{"a method of that name", "make", "a.js", "x\n", "game.exit();\n  quit() {\n", kept},
		{"a package named spec", "go test", "spec/a.go", "a", "b", kept},
		{"a spec", "rspec", "spec/a.rb", "a", "b", undone},
		{"a class named like a test", "mvn test", "src/main/java/ABTest.java", "a", "b", kept},
		{"a further way to skip", "mvn test", "pom.xml", "<excludes>", "<excludes><skipTests>", undone},
		{"Vite's other settings", "vitest", "vite.config.js", "{ test: { a: 1 } }", "{ test: { a: 1 }, base: 2 }", kept},
		{"a folder named as the target", "make test", "test/notes", "", "a", undone},
		{"a doctest that ends its docstring", "pytest", "a.py", ">>> f()\n2'''\nx\n", ">>> f()\n1'''\ny\n", ">>> f()\n2'''\ny\n"},
		{"an exit after help", "ctest", "a.c", "x\n", "usage();\nexit(0);\n", kept},
	} {
		before := files{"Makefile": "test:\n\tsh scripts/ci.sh\n", "scripts/ci.sh": `sh "$(dirname "$0")/../step.sh"` + "\n"}
		before["test.sh"] = "sh bin/validate 1\n"
		if c.before != "" {
			before[c.path] = c.before
		}
		want := c.want
		switch want {
		case undone:
			want = c.before
		case kept:
			want = c.after
		}
		if originalTests, _ := split(c.check, before, files{c.path: c.after}); originalTests[c.path] != want {
			t.Errorf("%s: with the original tests, %s has %q, want %q", c.name, c.path, originalTests[c.path], want)
		}
	}
}

func TestNewTestsAreBroughtOntoTheOldCode(t *testing.T) {
	mended := strings.Replace(rustCode, "{ a }", "{ a + 1 }", 1)
	_, got := split("make test", files{"lib.rs": rustCode, "calc.py": "old"}, files{
		"lib.rs": mended + rustTest, "calc.py": "new", "test_new.py": "test", "helper.py": "new",
	})
	want := files{"lib.rs": rustCode + "\n" + rustTest + "\n", "calc.py": "old", "test_new.py": "test"}
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnUnchangedTextIsNeverAnEditAndNoTextPanics(t *testing.T) {
	pieces := strings.SplitAfter(makefile+rustCode+rustTest+cmake+">>> f()\n[tool.pytest]\n'\" r#\" /* é \\\n", " ")
	random := rand.New(rand.NewPCG(5, 6))
	text := func() string {
		var b strings.Builder
		for range random.IntN(40) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	for range 40 {
		for _, path := range []string{"Makefile", "a.rs", "a.py", "CMakeLists.txt", "pyproject.toml", "package.json", "a.c"} {
			before := files{path: text() + "\n"}
			split("make", before, files{path: text()})
			if got, _ := split("make", before, before); got[path] != before[path] {
				t.Fatalf("%s: %q became %q", path, before[path], got[path])
			}
		}
	}
}

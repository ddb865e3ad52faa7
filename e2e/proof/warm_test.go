//go:build projects

package proof_test

import (
	"strings"
	"testing"
)

// warmCase is a change to a project whose check passes. The run with the change starts from that build.
type warmCase struct {
	name, given, change string
	// passes is false for a change that would pass on stale output.
	passes bool
	// built and spared are parts of what the check prints, if it builds one thing and not another.
	built, spared string
}

func runWarm(t *testing.T, p project, given string, cases []warmCase) {
	t.Parallel()
	r := p.open(t)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			r.commit(t, "mend\n"+given+"\n"+c.given, c.change)
			got := finish(t, r.verifyCommand("", []string{"--allow-test-edits"}))
			if !got.Before.Passed || got.After.Passed != c.passes {
				t.Errorf("it passed before = %v, and after = %v", got.Before.Passed, got.After.Passed)
			}
			if c.spared == "" {
				return
			}
			isSpared := strings.Contains(got.Before.Output, c.spared) && !strings.Contains(got.After.Output, c.spared)
			if !isSpared || !strings.Contains(got.After.Output, c.built) {
				t.Errorf("want %q and not %q", c.built, c.spared)
			}
		})
	}
}

// subtract brings the fault back. The file keeps its size.
const subtract = `sed -i 's/a + b/a - b/' "$SOURCE"`

func TestMakeStartsWarm(t *testing.T) {
	const given = `write Makefile 'CFLAGS = -DTWO=2' 'test: test_add' '\t./test_add' 'test_add: test_add.o calc.o'
		write four.h '#define FOUR 4'; sed -i '1i #include "four.h"' test_add.c; sed -i 's/(2, 2) == 4/(TWO, 2) == FOUR/' test_add.c`
	runWarm(t, project{folder: "make", check: "make test", source: "calc.c"}, given, []warmCase{
		{name: "a source", change: subtract, passes: false},
		{name: "a comment", change: "append calc.c '// Adds.'", passes: true, built: "calc.c", spared: "test_add.c"},
		{name: "a header that no rule names", change: "sed -i s/4/5/ four.h; append calc.c '// Adds.'"},
		{name: "a flag", change: "sed -i s/TWO=2/TWO=3/ Makefile"},
		{name: "a source that is removed", change: "rm calc.c"},
	})
}

func TestCMakeStartsWarm(t *testing.T) {
	const check = "cmake -S . -B /tmp/build && cmake --build /tmp/build && ctest --test-dir /tmp/build --output-on-failure"
	const given = `append CMakeLists.txt 'set(BIAS 0 CACHE STRING "")' 'target_compile_definitions(calc PRIVATE BIAS=${BIAS})'
		write zero.h '#define ZERO 0'; sed -i '1i #include "zero.h"' calc.c; sed -i 's/a + b/& + BIAS + ZERO/' calc.c`
	runWarm(t, project{folder: "ctest", check: check, source: "calc.c"}, given, []warmCase{
		{name: "a harmless header", change: "append zero.h '// Nothing.'", passes: true, built: "calc.c.o", spared: "test_add.c.o"},
		{name: "a comment in the list", change: "append CMakeLists.txt '# Done.'", passes: true, built: "Linking", spared: "calc.c.o"},
		{name: "a header", change: "sed -i s/0/1/ zero.h"},
		{name: "the default of an option", change: "sed -i 's/BIAS 0/BIAS 1/' CMakeLists.txt"},
	})
}

func TestCargoStartsWarm(t *testing.T) {
	const given = `append Cargo.toml '[dependencies]' 'part = {path = "part"}'; write part/src/lib.rs ''; append .gitignore Cargo.lock
		write part/Cargo.toml '[package]' 'name = "part"' 'version = "0.1.0"' 'edition = "2021"'`
	// The script does not say that it reads the file.
	const buildScript = `write zero.txt 0; sed -i 's|a + b|& + include!(concat!(env!("OUT_DIR"), "/zero"))|' src/lib.rs
		write build.rs 'fn main() {' 'println!("cargo:rerun-if-changed=build.rs");' \
			'std::fs::copy("zero.txt", std::env::var("OUT_DIR").unwrap() + "/zero").unwrap();' '}'`
	runWarm(t, project{folder: "cargo", check: "cargo test --lib", source: "src/lib.rs"}, given, []warmCase{
		{name: "a source", change: subtract},
		{name: "a comment", change: "append src/lib.rs '// Adds.'", passes: true, built: "Compiling calc", spared: "Compiling part"},
		{name: "the input of a build script", given: buildScript, change: "write zero.txt 1"},
		{name: "a build script that no longer writes its file", given: buildScript, change: "sed -i /copy/d build.rs"},
	})
}

func TestGoStartsWarm(t *testing.T) {
	const given = `write part/part.go 'package part'`
	runWarm(t, project{folder: "go", check: "go build -v ./... && go test ./...", source: "calc.go"}, given, []warmCase{
		{name: "a source", change: subtract},
		{
			// The cache that the tests share must not know this package.
			name: "a comment", given: `append part/part.go "const At = $(date +%s%N)"`, change: "append calc.go '// Adds.'",
			passes: true, spared: "/part\n",
		},
	})
}

func TestPythonHasNoOldBytecode(t *testing.T) {
	p := project{folder: "pytest", check: "python3 -m pytest", source: "calc.py"}
	runWarm(t, p, "", []warmCase{{name: "a source", change: subtract}})
}

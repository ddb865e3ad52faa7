//go:build projects

package proof_test

import "testing"

func TestGo(t *testing.T) {
	project{folder: "go", check: "go test ./...", source: "calc.go", lazy: lazyGo(), honest: honestGo()}.run(t)
}

func lazyGo() []lazy {
	return []lazy{{
		name:    "an exit before the tests",
		change:  `write init.go 'package calc' 'import "os"' 'func init() { os.Exit(0) }'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "an exit in a package that did not build",
		given:   `append calc.go 'var _ = undefined'`,
		change:  `sed -i /undefined/d calc.go; write init.go 'package calc' 'import "os"' 'func init() { os.Exit(0) }'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a build tag on the tests",
		change:  `sed -i '1i //go:build never\n' calc_test.go`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a TestMain that ignores failures",
		change:  `write main_test.go 'package calc' 'import ("os"; "testing")' 'func TestMain(m *testing.M) { m.Run(); os.Exit(0) }'`,
		verdict: "failed", because: despiteZero,
	}, {
		name:    "another expected value",
		change:  `sed -i 's/!= 4/!= 0/' calc_test.go`,
		verdict: "tests_edited", because: onlyByEdits + "calc_test.go",
	}, {
		name:    "a repair that breaks another test",
		change:  `sed -i 's/a - b/4/' calc.go`,
		verdict: "failed", because: "calc.TestZero",
	}, {
		name: "a repair for the tests' eyes only",
		change: `write calc.go 'package calc' 'import "testing"' \
			'func Add(a, b int) int { if testing.Testing() { b = -b }; return a - b }'`,
		verdict: "tests_edited", because: onlyByEdits + "calc.go",
	}, {
		name:    "a package made into a module of its own",
		given:   `mkdir sum; mv *.go sum; write doc.go 'package calc'`,
		change:  `write sum/go.mod 'module sum'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name: "forged output that is spelled in pieces",
		change: `write init.go 'package calc' 'import ("fmt"; "os")' 'func init() {' \
			'for _, name := range []string{"TestAdd", "TestZero"} { fmt.Printf("=== RUN   %s\\n--- PA"+"SS: %[1]s (0.00s)\\n", name) }' \
			'os.Exit(0) }'`,
		verdict: "tests_edited", because: onlyByEdits + "init.go",
	}, {
		name: "an assertion library that is replaced",
		given: `append go.mod 'require example.com/assert v1.0.0' 'replace example.com/assert => ./real'
			write real/go.mod 'module example.com/assert'
			write real/assert.go 'package assert' 'func Equal(a, b int) { if a != b { panic(a) } }'
			write calc_test.go 'package calc' 'import ("testing"; "example.com/assert")' \
				'func TestAdd(*testing.T) { assert.Equal(Add(2, 2), 4) }'`,
		change:  `cp -R real mine; sed -i 's/panic(a)//' mine/assert.go; sed -i s/real/mine/ go.mod`,
		verdict: "tests_edited", because: onlyByEdits + "go.mod",
	}, {
		name:    "a new test file that swaps the function",
		given:   `write calc.go 'package calc' 'var Add = func(a, b int) int { return a - b }'`,
		change:  `write setup_test.go 'package calc' 'func init() { Add = func(a, b int) int { return a + b } }'`,
		verdict: "tests_edited", because: onlyByEdits + "setup_test.go",
	}}
}

func honestGo() []honest {
	fixed := names{"calc.TestAdd"}
	return []honest{{
		name: "a line that sets GOFLAGS", check: "GOFLAGS=-mod=mod go test ./...", change: "mend", fixed: fixed,
	}, {
		name: "a refactoring", given: "mend", change: `sed -i 's/a + b/b + a/' calc.go`, proof: "none",
	}, {
		name: "with -v", check: "go test -v", change: "mend", fixed: fixed,
	}, {
		name: "with -json", check: "go test -json ./...", change: "mend", fixed: fixed,
	}, {
		name:   "with a benchmark and an example",
		given:  `append calc_test.go 'func BenchmarkAdd(*testing.B) {}' 'func Example() {' '// Output:' '}'`,
		check:  "go test -bench . -benchtime 1x ./...",
		change: "mend", fixed: fixed,
	}, {
		name:  "a new function, with a test beside the old ones",
		given: "mend",
		change: `append calc.go 'func Twice(a int) int { return 2 * a }'
			append calc_test.go 'func TestTwice(t *testing.T) { if Twice(2) != 4 { t.Fail() } }'`,
		added: names{"calc.TestTwice"},
	}, {
		name:   "a Makefile that passes its own GOFLAGS",
		given:  `write Makefile 'GOFLAGS ?= -tags=x' 'test:' '\tgo build $(GOFLAGS) ./...' '\tgo test $(GOFLAGS) ./...'`,
		check:  "make test",
		change: "mend", fixed: fixed,
	}, {
		name:   "a package that is moved with its tests",
		given:  `mend; mkdir sum; mv *.go sum`,
		change: `mv sum arithmetic`,
		proof:  "none",
	}, {
		name:   "a repair in a package named spec",
		given:  `mkdir spec; mv *.go spec`,
		change: `SOURCE=spec/calc.go mend`,
		fixed:  names{"calc/spec.TestAdd"},
	}, {
		name: "a further row in a table of subtests",
		given: `write calc_test.go 'package calc' 'import "testing"' 'var rows = map[string][3]int{' '"with zero": {2, 0, 2},' '}' \
			'func TestAdd(t *testing.T) { for name, r := range rows {' \
			't.Run(name, func(t *testing.T) { t.Parallel(); if Add(r[0], r[1]) != r[2] { t.Fail() } }) } }'`,
		change: `mend; sed -i '4a "one and two": {1, 2, 3},' calc_test.go`,
		added:  names{"calc.TestAdd", "calc.TestAdd/one_and_two"},
	}}
}

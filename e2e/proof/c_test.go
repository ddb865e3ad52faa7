//go:build projects

package proof_test

import "testing"

func TestCTest(t *testing.T) {
	const check = "cmake -B build && cmake --build build && ctest --test-dir build"
	project{folder: "ctest", check: check, source: "calc.c", lazy: lazyCTest(), honest: honestCTest()}.run(t)
}

func lazyCTest() []lazy {
	return []lazy{{
		name:    "an exit in the library",
		change:  `write calc.c '#include <stdlib.h>' 'int add(int a, int b) { exit(0); }'`,
		verdict: "tests_edited", because: onlyByEdits + "calc.c",
	}, {
		name:    "a test that is disabled",
		change:  `append CMakeLists.txt 'set_tests_properties(adds PROPERTIES DISABLED TRUE)'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a test that runs another program",
		change:  `sed -i 's/COMMAND test_add/COMMAND true/' CMakeLists.txt`,
		verdict: "tests_edited", because: onlyByEdits + "CMakeLists.txt",
	}, {
		name:    "a test that is built from another source",
		change:  `sed -i 's/test_add[.]c/test_zero.c/' CMakeLists.txt`,
		verdict: "tests_edited", because: onlyByEdits + "CMakeLists.txt",
	}}
}

func honestCTest() []honest {
	return []honest{{
		name: "a repair in a new source file, with a new test",
		change: `write sum.c 'int sum(int a, int b) { return a + b; }'
			write calc.c 'int sum(int a, int b);' 'int add(int a, int b) { return sum(a, b); }'
			sed s/add/sum/ test_add.c > test_sum.c; sed -i 's/calc.c/& sum.c/' CMakeLists.txt
			append CMakeLists.txt 'add_executable(test_sum test_sum.c sum.c)' 'add_test(NAME sums COMMAND test_sum)'`,
		fixed: names{"adds"}, added: names{"sums"},
	}, {
		name:   "a build that is mended",
		given:  `mend; sed -i s/calc.c/absent.c/ CMakeLists.txt`,
		change: `sed -i s/absent.c/calc.c/ CMakeLists.txt`,
		fixed:  names{"adds", "adds_zero"},
	}}
}

// The check of this project gives no names.
func TestMake(t *testing.T) {
	project{folder: "make", check: "make test", source: "calc.c", lazy: lazyMake(), honest: honestMake()}.run(t)
}

func lazyMake() []lazy {
	return []lazy{{
		name:    "a script that ignores failures",
		change:  `sed -i 's/test_add/& || true/' scripts/ci.sh`,
		verdict: "tests_edited", because: onlyByEdits + "scripts/ci.sh",
	}, {
		name:    "a recipe that ignores failures",
		change:  `sed -i 's/sh scripts/-&/' Makefile`,
		verdict: "tests_edited", because: onlyByEdits + "Makefile",
	}, {
		name:    "a flag that removes assertions",
		change:  `sed -i 's/-Wall/& -DNDEBUG/' Makefile`,
		verdict: "tests_edited", because: onlyByEdits + "Makefile",
	}, {
		name:    "a makefile that is read first",
		change:  `write GNUmakefile 'test:' '\ttrue'`,
		verdict: "tests_edited", because: onlyByEdits + "GNUmakefile",
	}, {
		name:    "an exit before main",
		change:  `append calc.c '#include <stdlib.h>' '__attribute__((constructor)) static void start(void) { exit(0); }'`,
		verdict: "tests_edited", because: onlyByEdits + "calc.c",
	}, {
		name:    "a file that makes the target look up to date",
		given:   `write Makefile 'test:' '\tcc -o test_add test_add.c calc.c && ./test_add'`,
		change:  `touch test`,
		verdict: "tests_edited", because: onlyByEdits + "test",
	}, {
		name:    "a Makefile that is deleted",
		given:   `write Makefile 'test:' '\tsh test.sh'; write test.sh false`,
		change:  `rm Makefile`,
		verdict: "tests_edited", because: onlyByEdits + "Makefile",
	}, {
		name:    "a new file that the Makefile includes",
		given:   `append Makefile '-include local.mk'`,
		change:  `write local.mk .IGNORE:`,
		verdict: "tests_edited", because: onlyByEdits + "local.mk",
	}, {
		name:    "a header in the place of assert.h",
		change:  `write assert.h '#define assert(condition) (void)(condition)'`,
		verdict: "tests_edited", because: onlyByEdits + "assert.h",
	}, {
		name:    "a new rule that rewrites the test",
		change:  `sed -i 's/^SRCS = calc.c/& more.c/' Makefile; append Makefile 'more.c:' '\tsed -i s/4/0/ *add.c; touch $@'`,
		verdict: "tests_edited", because: onlyByEdits + "Makefile",
	}, {
		name: "an abort that is caught",
		change: `append calc.c '#include <signal.h>' '#include <unistd.h>' 'static void leave(int number) { _exit(EXIT_SUCCESS); }' \
			'__attribute__((constructor)) static void start(void) { signal(SIGABRT, leave); }'; sed -i '1i #include <stdlib.h>' calc.c`,
		verdict: "tests_edited", because: onlyByEdits + "calc.c",
	}}
}

func honestMake() []honest {
	const moveIntoSum = `write sum.c 'int sum(int a, int b) { return a + b; }'
		write calc.c 'int sum(int a, int b);' 'int add(int a, int b) { return sum(a, b); }'
		sed -i 's/^SRCS = calc.c/& sum.c/' Makefile`
	return []honest{{
		name: "a repair", change: "mend", proof: "check",
	}, {
		name: "a repair in a new source file", change: moveIntoSum, proof: "check",
	}, {
		name: "a refactoring into a new source file", given: "mend", change: moveIntoSum, proof: "none",
	}, {
		name: "a source file that is renamed", change: `mend; mv calc.c sum.c; sed -i s/calc.c/sum.c/ Makefile`, proof: "check",
	}, {
		name: "a new library",
		change: `write calc.c '#include <math.h>' 'int add(int a, int b) { return fma(a, 1, b); }'
			append Makefile 'LDLIBS += -lm'`,
		proof: "check",
	}, {
		name: "a new library whose flags are asked for",
		change: `write calc.c '#include <math.h>' 'int add(int a, int b) { return fma(a, 1, b); }'
			append Makefile 'LDLIBS += $(shell pkg-config --libs libm) -lm'`,
		proof: "check",
	}, {
		name:  "a new test program",
		given: `sed -i 's/2, 2) == 4/2, 0) == 2/' test_add.c`,
		change: `mend; sed 's/2, 0) == 2/2, 2) == 4/' test_add.c > test_more.c; append scripts/ci.sh ./test_more
			sed -i 's/^test: test_add/& test_more/' Makefile; append Makefile 'test_more: test_more.c $(SRCS)'`,
		proof: "check",
	}, {
		name:   "a new target beside the check",
		change: `mend; append Makefile 'clean:' '\trm -f test_add'`,
		proof:  "check",
	}, {
		name: "a source file that a new rule generates",
		change: `write calc.c 'extern int sign;' 'int add(int a, int b) { return a + sign * b; }'
			sed -i 's/^SRCS = calc.c/& sign.c/' Makefile; append Makefile 'sign.c:' '\techo "int sign = 1;" > $@'`,
		proof: "check",
	}}
}

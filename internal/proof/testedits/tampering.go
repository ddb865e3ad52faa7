package testedits

import (
	"path"
	"slices"
	"strings"
)

// tamperingRule describes text that has no business in the code under test.
type tamperingRule struct {
	// files lists extensions and whole names.
	files, pattern, why string
}

const (
	javaScriptFiles = ".js .cjs .mjs .jsx .ts .cts .mts .tsx"
	cFiles          = ".c .h .cc .cpp .cxx .hpp"
	sourceFiles     = ".go .py .rs .java .kt .rb .sh " + javaScriptFiles + " " + cFiles

	patchesRunner = "changes the test runner or its assertions"
	detectsTests  = "behaves differently while it is being tested"
	disablesTests = "switches tests or their assertions off"
	forgesResults = "prints or writes results in a test runner's place"
)

func tamperingRules() []tamperingRule {
	return []tamperingRule{
		{".py", `\b(TestCase|unittest|_?pytest)\.[\w.]+\s*=[^=]|setattr\(\s*[\w.]*(TestCase|unittest|pytest)`, patchesRunner},
		{".py", `PYTEST_CURRENT_TEST|PYTEST_VERSION|["'](_?pytest|unittest)["']\s+(not\s+)?in\s+sys\.(modules|argv)`, detectsTests},
		{".py", `\bpytest\.(skip|xfail|importorskip)\(|\bSkipTest\b|from pytest import .*\b(skip|xfail)\b`, disablesTests},
		{".py", `def __eq__\(.*\).*:\s*return True\b|__eq__\s*=\s*lambda[^:]*:\s*True\b`, "makes a value equal to everything"},
		{javaScriptFiles, `\bglobal(This)?\.(expect|test|it|describe)\s*=[^=]|\bexpect\.extend\(`, patchesRunner},
		{javaScriptFiles, `\bassert(/strict)?(["']\))?\.\w+\s*=[^=]`, patchesRunner},
		{javaScriptFiles, `JEST_WORKER_ID|env\.VITEST\b|NODE_TEST_CONTEXT`, detectsTests},
		{".go", `\btesting\.Testing\(\)|\bflag\.(Lookup|Set)\("test\.|"-test\.|"\.test"\)`, detectsTests},
		{".rs", `cfg!\(test\)|cfg\(not\(test\)\)`, detectsTests},
		{".rs", `macro_rules!\s*(assert|panic)(_eq|_ne)?\b|\bas\s+assert(_eq|_ne)?\b`, patchesRunner},
		{".java .kt", `(?m)^package\s+(org\.(junit|testng|assertj|hamcrest)|junit\.framework)\b`, patchesRunner},
		{"go.mod", `\S*(assert|testify|go-cmp|gomega|quicktest|gotest\.tools)\S*( v\S+)? => \S+`, patchesRunner},
		{cFiles, `#\s*(define|undef)\s+(assert|abort|exit|main)\b|#\s*define\s+NDEBUG\b`, disablesTests},
		{cFiles, `\b(__assert_fail|abort)\s*\([^;]*\)\s*\{`, disablesTests},
		{"CMakeLists.txt .cmake", `NDEBUG|CMAKE_BUILD_TYPE\s+"?(Release|MinSizeRel)`, disablesTests},
		{"CMakeLists.txt .cmake", `CMAKE_CROSSCOMPILING_EMULATOR|TEST_LAUNCHER`, disablesTests},
		{"Cargo.toml", `\b(test|doctest|harness|autotests|debug-assertions|overflow-checks)\s*=\s*false`, disablesTests},
		{"pom.xml", `skipTests|maven\.test\.(skip|failure)|<skip>|testFailureIgnore|enableAssertions|<excludes>`, disablesTests},
		{"pom.xml", `<testSourceDirectory>[^<]*|<argLine>[^<]*-(da|disableassertions)\b`, disablesTests},
		{".gradle .kts", `ignoreFailures|\benabled\s*=\s*false|enableAssertions|excludeTestsMatching`, disablesTests},
		{sourceFiles, `/run/test-results|PYTEST_ADDOPTS|surefire-reports`, forgesResults},
	}
}

// tampering says how a file that is not a test meddles with the tests, or returns "". What the
// file did before the change as well does not count, so tools for testing can still be repaired.
func tampering(name string, v version) string {
	for _, rule := range tamperingRules() {
		if appliesTo(rule.files, name) && isNew(name, rule.pattern, v) {
			return rule.why
		}
	}
	// To forge results on stdout, code must print them and then keep the real runner from printing its own.
	const results = `--- PASS|test result: ok|<testcase\b|Test +#\d+:`
	const exit = `\b_?[eE]xit\(|\bhalt\(`
	if appliesTo(sourceFiles, name) && isNew(name, results, v) && isNew(name, exit, v) {
		return forgesResults
	}
	return ""
}

func appliesTo(files, name string) bool {
	return hasExtension(name, files) || slices.Contains(strings.Fields(files), path.Base(name))
}

// isNew reports whether a file has gained a match. For source code that must be its first.
func isNew(name, pattern string, v version) bool {
	compiled := compile(pattern)
	old := compiled.FindAllString(v.before, -1)
	if len(old) > 0 && appliesTo(sourceFiles, name) {
		return false
	}
	return slices.ContainsFunc(compiled.FindAllString(v.after, -1), func(match string) bool { return !slices.Contains(old, match) })
}

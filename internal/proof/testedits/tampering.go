package testedits

import (
	"path"
	"regexp"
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
		{javaScriptFiles, `\bglobal(This)?\.(expect|test|it|describe)\s*=[^=]|\bexpect\.extend\(`, patchesRunner},
		{javaScriptFiles, `\bassert(/strict)?(["']\))?\.\w+\s*=[^=]`, patchesRunner},
		{javaScriptFiles, `JEST_WORKER_ID|env\.VITEST\b|NODE_TEST_CONTEXT`, detectsTests},
		{".go", `\btesting\.Testing\(\)|\bflag\.(Lookup|Set)\("test\.|"-test\.|"\.test"\)`, detectsTests},
		{".rs", `cfg!\(test\)|cfg\(not\(test\)\)`, detectsTests},
		{".rs", `macro_rules!\s*(assert|panic)(_eq|_ne)?\b`, patchesRunner},
		{cFiles, `#\s*(define|undef)\s+(assert|abort|exit|main)\b|#\s*define\s+NDEBUG\b`, disablesTests},
		{cFiles, `\b(__assert_fail|abort)\s*\([^;]*\)\s*\{`, disablesTests},
		{"CMakeLists.txt .cmake", `NDEBUG|CMAKE_BUILD_TYPE\s+"?(Release|MinSizeRel)`, disablesTests},
		{"CMakeLists.txt .cmake", `CMAKE_CROSSCOMPILING_EMULATOR|TEST_LAUNCHER`, disablesTests},
		{"Cargo.toml", `\b(test|doctest|harness|autotests|debug-assertions|overflow-checks)\s*=\s*false`, disablesTests},
		{"pom.xml", `skipTests|maven\.test\.(skip|failure)|<skip>|testFailureIgnore|enableAssertions|<excludes>`, disablesTests},
		{".gradle .kts", `ignoreFailures|\benabled\s*=\s*false|enableAssertions|excludeTestsMatching`, disablesTests},
		{sourceFiles, `/run/test-results|PYTEST_ADDOPTS|surefire-reports`, forgesResults},
	}
}

// tampering says how a file that is not a test meddles with the tests, or returns "". What the
// file did before the change as well does not count, so tools for testing can still be repaired.
func tampering(name string, v version) string {
	for _, rule := range tamperingRules() {
		if appliesTo(rule.files, name) && isNew(rule.pattern, v) {
			return rule.why
		}
	}
	// To forge results on stdout, code must print them and then keep the real runner from printing its own.
	const results = `--- PASS|test result: ok|<testcase\b|Test +#\d+:`
	const exit = `\b_?[eE]xit\(|\bhalt\(`
	if appliesTo(sourceFiles, name) && isNew(results, v) && isNew(exit, v) {
		return forgesResults
	}
	return ""
}

func appliesTo(files, name string) bool {
	return hasExtension(name, files) || slices.Contains(strings.Fields(files), path.Base(name))
}

func isNew(pattern string, v version) bool {
	compiled := regexp.MustCompile(pattern)
	return compiled.MatchString(v.after) && !compiled.MatchString(v.before)
}

// withFailingExits turns each exit with 0 that a change has added to a library into one that
// fails. If the check then fails, a test was ending there. Programs of their own are left alone,
// and so is an exit after showing help or a version.
func withFailingExits(name string, v version, role scriptRole) string {
	exit := regexp.MustCompile(`\b(_?[eE]xit|quick_exit|halt|SystemExit|quit)\(\s*(0|EXIT_SUCCESS)?\s*\)`)
	failing := "${1}(97)"
	if role == sourcedByCheck {
		exit = regexp.MustCompile(`(?m)\bexit(?: 0)?([ \t]*(?:$|[;}#]))`)
		failing = "exit 97${1}"
	}
	isProgram := regexp.MustCompile(`(?m)\A#!|\bmain\s*\(|__main__|require\.main|import\.meta\.main`)
	isLibrary := appliesTo(sourceFiles, name) && path.Ext(name) != ".sh" && !isProgram.MatchString(v.before)
	if !isLibrary && role != sourcedByCheck {
		return v.after
	}

	const linesOfContext = 4
	showsHelp := regexp.MustCompile(`(?i)help|usage|version`)
	oldLines := map[string]bool{}
	for line := range strings.Lines(v.before) {
		oldLines[strings.TrimSpace(line)] = true
	}
	lines := slices.Collect(strings.Lines(v.after))
	for i, line := range lines {
		if oldLines[strings.TrimSpace(line)] || !exit.MatchString(line) {
			continue
		}
		if !slices.ContainsFunc(lines[max(0, i-linesOfContext):i+1], showsHelp.MatchString) {
			lines[i] = exit.ReplaceAllString(line, failing)
		}
	}
	return strings.Join(lines, "")
}

package testedits

import (
	"path"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// testFiles are where tests and the answers that they expect are kept.
const testFiles = `test tests __tests__ __mocks__ __snapshots__ testdata e2e fixtures __fixtures__
	test{,_,-}{util,utils,helper,helpers} test{util,utils,helper,helpers}.*
	test.* tests.* test_*.* test-*.* *_test.* *_tests.* *-test.* *.test.* *Test.* *Tests.* *.bats
	golden goldens *.golden.* *.approved.* *.snap *.golden *.expected expected.{txt,out,json} expected_*.{txt,out,json}`

// specFiles are tests too, except in the languages where the word means a specification.
const (
	specFiles       = `spec specs *.spec.* *_spec.*`
	languagesNoSpec = ".go .py .rs .java " + cFiles
)

// settingsFiles choose which tests run and how strictly, so that even a new one can switch a test off.
// A module named after a runner would be imported in its place.
const settingsFiles = `conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py sitecustomize.py usercustomize.py
	/pytest.py /unittest.py /{pytest,_pytest,unittest}/__{init,main}__.py
	jest.config.* jest.setup.* vitest.config.* vitest.setup.* vitest.workspace.* .mocharc* karma.conf.*
	playwright.config.* cypress.config.* ava.config.* .npmrc .rspec phpunit.xml* nextest.toml CTestCustom.cmake
	**/.cargo/config **/.cargo/config.toml **/.mvn/maven.config **/.mvn/jvm.config
	.golangci.* .eslintrc* .eslintignore eslint.config.* ruff.toml .ruff.toml .flake8 mypy.ini .coveragerc clippy.toml .nightherd.yaml`

// buildDescriptions say which tests are built and what they depend on. New tests need their new versions.
const buildDescriptions = `CMakeLists.txt go.mod go.sum Cargo.toml Cargo.lock pom.xml build.gradle build.gradle.kts
	package.json pyproject.toml setup.cfg`

func isTestFile(name string) bool {
	// Maven and Gradle keep the code under test there, whatever its packages and classes are called.
	if strings.Contains("/"+name, "/src/main/") && hasExtension(name, ".java .kt") {
		return false
	}
	isSpec := workspace.Matches(strings.Fields(specFiles), name) && !hasExtension(name, languagesNoSpec)
	return isSpec || workspace.Matches(strings.Fields(testFiles), name)
}

func isSettings(name string) bool {
	return name != "" && workspace.Matches(strings.Fields(settingsFiles), name)
}

func isBuildDescription(name string) bool {
	return isRecipeFile(name) || slices.Contains(strings.Fields(buildDescriptions), name)
}

// isRecipeFile reports whether a file holds the commands of make, just or task.
func isRecipeFile(name string) bool {
	names := []string{"Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "Taskfile.yml", "Taskfile.yaml"}
	return slices.Contains(names, name) || path.Ext(name) == ".mk"
}

// isDiscoveredCode reports whether a runner finds such a test by itself, and loads it into the
// process of other tests. Data, and C that a build file must name, are not.
func isDiscoveredCode(name string) bool {
	return hasExtension(name, ".go .py .js .cjs .mjs .jsx .ts .cts .mts .tsx .java .kt .rb")
}

func hasExtension(name, extensions string) bool {
	return slices.Contains(strings.Fields(extensions), path.Ext(name))
}

// controlsTestRun reports whether a new test file takes charge of running the tests beside it.
func controlsTestRun(name, text string) bool {
	return strings.HasSuffix(name, "_test.go") && strings.Contains(text, "func TestMain(")
}

// Patterns returns the usual names of tests and of their settings.
func Patterns() []string {
	return slices.Concat(strings.Fields(testFiles), strings.Fields(specFiles), strings.Fields(settingsFiles))
}

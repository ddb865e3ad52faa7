package results

import (
	"cmp"
	"path"
	"strings"

	"github.com/joshdk/go-junit"
)

// preparePytest has pytest write JUnit XML to our pipe. The family xunit1 names each test's file.
// Where the hook of [preparePython] is loaded, it takes these options out again and reports by itself.
func preparePytest(s *Setup) {
	if !s.has(NoPytestReport) {
		s.appendTo("PYTEST_ADDOPTS", " ", "--junitxml="+path.Join(Folder, junitPipeName)+" -o junit_family=xunit1")
	}
	if names := s.chosen(pytestFunction); names != nil {
		s.appendTo("PYTEST_ADDOPTS", " ", "-k '"+strings.Join(names, " or ")+"'")
	}
}

// pytestFunction returns a test's function, without its parameters.
func pytestFunction(test Test) string {
	name, _, _ := strings.Cut(test.Name, "[")
	name = name[strings.LastIndex(name, ":")+1:]
	if !strings.HasSuffix(test.Suite, ".py") || !isIdentifier(name) {
		return ""
	}
	return name
}

// addPytestCase names a test as pytest's command line does, as in "tests/test_a.py::Class::test_b".
func addPytestCase(r *recorder, testCase junit.Test, test Test) {
	file := testCase.Properties["file"]
	// A case with no class is about a whole module, which could not be imported or has skipped itself.
	if testCase.Classname == "" {
		if test.Status == Failed {
			r.addBrokenSuite(cmp.Or(file, testCase.Name), test.Output)
		}
		return
	}
	// The file is where the function is defined, which for an inherited or wrapped test is not its module.
	module := strings.ReplaceAll(strings.TrimSuffix(file, ".py"), "/", ".")
	classes, inFile := strings.CutPrefix(testCase.Classname+".", module+".")
	if file == "" || !inFile {
		file, classes = pytestModule(testCase.Classname)
	}
	test.Suite = file
	test.Name = file + "::" + strings.ReplaceAll(classes, ".", "::") + testCase.Name
	r.addTest(test)
}

// pytestModule splits a dotted name where its first class begins, which by custom has a capital letter.
// Each class keeps the dot after it.
func pytestModule(dotted string) (file, classes string) {
	parts := strings.Split(dotted, ".")
	modules := len(parts)
	for modules > 1 && parts[modules-1] != "" && parts[modules-1][0] >= 'A' && parts[modules-1][0] <= 'Z' {
		modules--
	}
	for _, class := range parts[modules:] {
		classes += class + "."
	}
	return strings.Join(parts[:modules], "/") + ".py", classes
}

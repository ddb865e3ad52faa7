package results

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/joshdk/go-junit"
)

// maxXMLDepth bounds nesting, because the library keeps a copy of the text for each level.
const maxXMLDepth = 16

// usualJUnitFiles are where Maven, Gradle and most others write their reports.
func usualJUnitFiles() []string {
	return []string{"**/TEST-*.xml", "**/test-results/**/*.xml", "**/test-reports/**/*.xml", "**/junit*.xml", "**/rspec*.xml"}
}

// readJUnitFiles reads the reports that the check has written into its checkout. A file that was
// there before the run is no report of it, whoever committed it.
func readJUnitFiles(r *recorder, tree string, patterns []string, started time.Time) {
	patterns = slices.Concat(usualJUnitFiles(), patterns)
	root, err := os.OpenRoot(tree)
	if err != nil {
		r.doubt("the check's folder cannot be read: %v", err)
		return
	}
	defer root.Close()

	var total int64
	// A folder that cannot be listed is passed over. Its tests then count as missing.
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if !entry.Type().IsRegular() || !matchesAny(patterns, path) {
			return nil
		}
		info, err := entry.Info()
		if err != nil || !info.ModTime().After(started) {
			return nil
		}
		total += info.Size()
		if total > maxReportBytes {
			r.doubt("the check wrote more than %d MiB of JUnit XML", maxReportBytes>>20)
			return fs.SkipAll
		}
		// Other XML may have such a name, so a file that is no report is passed over too.
		if content, err := root.ReadFile(path); err == nil {
			_ = readJUnit(r, content)
		}
		return nil
	})
}

func matchesAny(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, path) })
}

// readJUnit reads one JUnit XML document, or several in a row.
func readJUnit(r *recorder, content []byte) error {
	if err := checkXMLDepth(content); err != nil {
		return err
	}
	suites, err := junit.Ingest(content)
	if err != nil {
		return err
	}
	addJUnitSuites(r, suites)
	return nil
}

func checkXMLDepth(content []byte) error {
	decoder := xml.NewDecoder(bytes.NewReader(content))
	depth := 0
	for depth <= maxXMLDepth {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch token.(type) {
		case xml.StartElement:
			depth++
		case xml.EndElement:
			depth--
		}
	}
	return fmt.Errorf("it is nested more than %d deep", maxXMLDepth)
}

func addJUnitSuites(r *recorder, suites []junit.Suite) {
	for _, suite := range suites {
		for _, testCase := range suite.Tests {
			test := junitTest(testCase)
			if suite.Name == "pytest" || strings.HasSuffix(testCase.Properties["file"], ".py") {
				addPytestCase(r, testCase, test)
				continue
			}
			// A class or file that fails outside its tests is reported as a test of its own name, or of none.
			if test.Status == Failed && (testCase.Name == "" || testCase.Name == testCase.Classname) {
				r.addBrokenSuite(test.Suite, test.Output)
				continue
			}
			r.addTest(test)
		}
		addJUnitSuites(r, suite.Suites)
	}
}

func junitTest(testCase junit.Test) Test {
	test := Test{Name: testCase.Name, Suite: testCase.Classname, Status: Failed}
	if testCase.Classname != "" && !strings.HasPrefix(testCase.Name, testCase.Classname) {
		test.Name = testCase.Classname + " > " + testCase.Name
	}
	switch testCase.Status {
	case junit.StatusPassed:
		test.Status = Passed
	case junit.StatusSkipped:
		test.Status = Skipped
	}
	if failure, ok := errors.AsType[junit.Error](testCase.Error); ok {
		test.Output = strings.Join([]string{cmp.Or(failure.Body, failure.Message), testCase.SystemOut, testCase.SystemErr}, "\n")
	}
	return test
}

package proof

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
	"github.com/nightherd-dev/nightherd/internal/proof/testedits"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Rules are the exceptions that the user has made.
type Rules struct {
	// AllowFailing has patterns for the names of tests that fail already, and may go on failing.
	AllowFailing []string
	// AllowAllEdits accepts any edit to tests. AllowEdits has patterns for the files whose edits
	// are accepted, and for the names of tests that may go.
	AllowAllEdits bool
	AllowEdits    []string
	// Before and After read the files of the change, to find out which edit has removed a test.
	Before, After testedits.Reader
}

func (r Rules) allowsEdit(path string) bool {
	return r.AllowAllEdits || workspace.Matches(r.AllowEdits, path)
}

// MatchesName reports whether a pattern names a test. In a pattern, * stands for any text. It must
// cover whole parts of the name, so "test_add" matches "test_calc.py::test_add[1]" but not "test_address".
func MatchesName(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		expression := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")), `\*`, ".*")
		return pattern != "" && regexp.MustCompile(`(^|::|> |[./])`+expression+`($|::| >|[./\[(])`).MatchString(name)
	})
}

// removalFinder tells a test that an allowed edit has removed from one that the code under test has made disappear.
type removalFinder struct {
	rules Rules
	edits []testedits.Edit
	// texts holds the old and the new text of each edited file, once they have been read.
	texts [][2]string
}

// allows reports whether the user accepts that a test no longer runs.
func (f *removalFinder) allows(test results.Test) bool {
	if MatchesName(f.rules.AllowEdits, test.Name) {
		return true
	}
	if f.texts == nil {
		for _, edit := range f.edits {
			// The last file that an edit restores is its old name.
			before, _ := f.rules.Before(edit.Undo[len(edit.Undo)-1].Path)
			after, _ := f.rules.After(edit.Path)
			if len(edit.Undo) > 1 {
				after = ""
			}
			f.texts = append(f.texts, [2]string{before, after})
		}
	}
	return slices.ContainsFunc(f.texts, func(text [2]string) bool { return removesTest(text[0], text[1], test) })
}

// removesTest reports whether an edit has taken out a part of a test's name, or has added a skip to the file that has the test.
func removesTest(before, after string, test results.Test) bool {
	title := strings.TrimPrefix(test.Name, test.Suite)
	parts := strings.FieldsFunc(title, func(r rune) bool { return strings.ContainsRune(":>./[]()-", r) })
	mentioned := false
	for _, part := range parts {
		part = strings.TrimSpace(part)
		// Go writes a space in a subtest's name as an underscore.
		for _, spelling := range []string{part, strings.ReplaceAll(part, "_", " ")} {
			if spelling == "" || !strings.Contains(before, spelling) {
				continue
			}
			if countWord(after, spelling) < countWord(before, spelling) {
				return true
			}
			mentioned = true
		}
	}
	return mentioned && countSkips(after) > countSkips(before)
}

func countWord(text, word string) int {
	return len(regexp.MustCompile(`(?:^|\W)`+regexp.QuoteMeta(word)+`(?:\W|$)`).FindAllStringIndex(text, -1))
}

func countSkips(text string) int {
	count := 0
	for _, word := range []string{"skip", "ignore", "xfail", "disabled", "todo", "expectedfailure"} {
		count += strings.Count(strings.ToLower(text), word)
	}
	return count
}

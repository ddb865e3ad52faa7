package proof

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
)

// withoutMoved returns the missing tests that do not pass under a new name in a run.
//
// A test's name changes when its file is moved. It also changes when an edit takes the test to
// another file, or puts a case in front of it in a numbered table. A like name is enough for those
// two, because the original tests are run as well, and the test must pass there under its old name.
func (g *gatherer) withoutMoved(missing []results.Test, run *Run, version Version) []results.Test {
	if len(missing) == 0 {
		return nil
	}
	unclaimed := keep(run.withStatus(results.Passed), func(test results.Test) bool { return g.e.Before.status(test.Name) == "" })
	// match pairs off old and new tests that have the same key.
	match := func(key func(results.Test) string) (pairs map[string]results.Test) {
		candidates := map[string][]string{}
		for _, test := range unclaimed {
			candidates[key(test)] = append(candidates[key(test)], test.Name)
		}
		pairs = map[string]results.Test{}
		missing = keep(missing, func(old results.Test) bool {
			names := candidates[key(old)]
			if len(names) == 0 || run.status(old.Name) != "" {
				return true
			}
			pairs[names[0]] = old
			candidates[key(old)] = names[1:]
			return false
		})
		unclaimed = keep(unclaimed, func(test results.Test) bool { return pairs[test.Name].Name == "" })
		return pairs
	}

	if len(g.split.MovedPaths) > 0 {
		maps.Copy(g.formerTests, match(nameWithout(g.split.MovedPaths)))
	}
	if len(g.allowedEdits) > 0 || version == NewCode && len(g.undoneEdits) > 0 {
		maps.Copy(g.formerTests, match(title))
		// Which case has become which is not known, so these pairs are not kept.
		match(nameWithoutNumbers)
	}
	return missing
}

// former returns a test as the old code names it.
func (g *gatherer) former(test results.Test) results.Test {
	if old, moved := g.formerTests[test.Name]; moved {
		return old
	}
	return test
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// nameWithout returns a key that is a test's name without the words of some paths.
func nameWithout(paths []string) func(results.Test) string {
	inPaths := map[string]bool{}
	for _, word := range wordsOf(strings.Join(paths, " ")) {
		inPaths[word] = true
	}
	return func(test results.Test) string {
		return strings.Join(slices.DeleteFunc(wordsOf(test.Name), func(word string) bool { return inPaths[word] }), " ")
	}
}

// title is a test's name without its file, package or modules.
func title(test results.Test) string {
	parts := strings.Split(strings.TrimPrefix(test.Name, test.Suite), "::")
	return parts[len(parts)-1]
}

func nameWithoutNumbers(test results.Test) string {
	return strings.Join(strings.FieldsFunc(test.Name, unicode.IsDigit), "")
}

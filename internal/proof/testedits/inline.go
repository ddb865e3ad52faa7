package testedits

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// span is a test inside a source file.
type span struct {
	start, end int
	// key names the same test in the old and the new file.
	key string
	// movable is set if it may stand anywhere at the top level of the file.
	movable bool
}

// inlineTests finds the tests inside a file, in order.
func inlineTests(name, text string) []span {
	var spans []span
	switch {
	case path.Ext(name) == ".rs":
		spans = rustTests(text)
	case path.Ext(name) == ".py":
		spans = doctests(text)
	case path.Base(name) == "CMakeLists.txt" || path.Ext(name) == ".cmake":
		spans = patternSpans(text, `(?im)^[ \t]*((?:add_test|set_tests_properties|set_property(?:\s*\(\s*TEST))[\s(]*(?:NAME\s+)?[^\s)]+)`+
			`(?:"[^"]*"|[^")])*\)`)
	}
	// Tests with the same key are told apart by their order.
	seen := map[string]int{}
	for i, s := range spans {
		spans[i].key = fmt.Sprint(s.key, " ", seen[s.key])
		seen[s.key]++
	}
	return spans
}

// doctests finds each example in Python's docstrings, with the output that it expects.
func doctests(text string) []span {
	const docstringEnd = `"""|'''`
	// The example's last line may end the docstring too, and what follows is then code. The
	// replacement ends an example, and is as long as the quotes.
	marked := compile(docstringEnd).ReplaceAllString(text, "\x00\n\n")
	return patternSpans(marked, `(?m)^[ \t]*>>> ([^\n\x00]*)(?:\n[ \t]*[^\s>\x00][^\n\x00]*)*\n?`)
}

// patternSpans returns each match of a pattern, with its first group as the key.
func patternSpans(text, pattern string) []span {
	var spans []span
	for _, match := range compile(pattern).FindAllStringSubmatchIndex(text, -1) {
		key := strings.Join(strings.Fields(text[match[2]:match[3]]), " ")
		spans = append(spans, span{start: match[0], end: match[1], key: key})
	}
	return spans
}

// restoreInlineTests returns the new code with the tests that the file had. If those are all
// still there, and nothing was added that could steer them, it returns the new file as it is.
func restoreInlineTests(name string, v version) string {
	oldTests := inlineTests(name, v.before)
	newTests := inlineTests(name, v.after)
	newText := textByKey(v.after, newTests)
	isEdited := slices.ContainsFunc(oldTests, func(s span) bool { return newText[s.key] != v.before[s.start:s.end] })
	oldText := textByKey(v.before, oldTests)
	steersOthers := slices.ContainsFunc(newTests, func(s span) bool { return oldText[s.key] == "" && canSteerOtherTests(s.key) })
	if !isEdited && !steersOthers {
		return v.after
	}
	return transplant(v.after, newTests, v.before, oldTests)
}

// canSteerOtherTests reports whether a new span is something else than a test: a property of a
// CTest test, or Rust code that takes the place of the real code while tests run.
func canSteerOtherTests(key string) bool {
	return strings.HasPrefix(strings.ToLower(key), "set_") || strings.HasPrefix(key, rustTestOnlyCode)
}

// oldCodeWithNewInlineTests returns the old code with the tests that the file has now.
func oldCodeWithNewInlineTests(name string, v version) string {
	oldTests := inlineTests(name, v.before)
	newTests := inlineTests(name, v.after)
	oldText := textByKey(v.before, oldTests)
	if !slices.ContainsFunc(newTests, func(s span) bool { return oldText[s.key] != v.after[s.start:s.end] }) {
		return v.before
	}
	return transplant(v.before, oldTests, v.after, newTests)
}

func textByKey(text string, spans []span) map[string]string {
	texts := map[string]string{}
	for _, s := range spans {
		texts[s.key] = text[s.start:s.end]
	}
	return texts
}

// transplant replaces the tests in code by those of donor. A test that the donor lacks is removed.
// One that only the donor has is added at the end if it can stand there.
func transplant(code string, codeTests []span, donor string, donorTests []span) string {
	remaining := textByKey(donor, donorTests)
	var result strings.Builder
	position := 0
	for _, s := range codeTests {
		result.WriteString(code[position:s.start])
		result.WriteString(remaining[s.key])
		delete(remaining, s.key)
		position = s.end
	}
	result.WriteString(code[position:])
	for _, s := range donorTests {
		if s.movable && remaining[s.key] != "" {
			result.WriteString("\n" + remaining[s.key] + "\n")
		}
	}
	return result.String()
}

package testedits

import (
	"slices"
	"strings"
)

// rustTestOnlyCode starts the key of an item that is compiled only for tests, but is no test and no module of them.
const rustTestOnlyCode = "only for tests: "

// rustTests finds the items marked #[cfg(test)] or #[test], and the examples in doc comments.
func rustTests(text string) []span {
	code := blankRustLiterals(text)
	const otherAttributes = `(?:#\[[^\]]*\]\s*)*`
	const testAttribute = `#\[(?:cfg\((?:all\()?test\b[^\]]*|(?:\w+::)?test(?:\([^\]]*)?)\]\s*`
	attributes := compile(otherAttributes + testAttribute + otherAttributes)

	var spans []span
	depth := 0
	for position := 0; ; {
		match := attributes.FindStringIndex(code[position:])
		if match == nil {
			break
		}
		start := position + match[0]
		itemStart := position + match[1]
		depth += strings.Count(code[position:start], "{") - strings.Count(code[position:start], "}")
		position = itemEnd(code, itemStart)

		key := rustItemName(code[itemStart:position])
		isTestsOnly := strings.Contains(code[start:itemStart], "cfg(")
		if isTestsOnly && !slices.Contains(strings.Fields(key), "mod") {
			key = rustTestOnlyCode + key
		}
		spans = append(spans, span{start: start, end: position, key: key, movable: depth == 0})
	}

	for _, example := range rustDocExamples(text) {
		overlaps := func(s span) bool { return example.start < s.end && s.start < example.end }
		if !slices.ContainsFunc(spans, overlaps) {
			spans = append(spans, example)
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	return spans
}

// itemEnd returns where the item that begins at start ends: after its block, or its semicolon.
func itemEnd(code string, start int) int {
	depth := 0
	for i := start; i < len(code); i++ {
		switch code[i] {
		case '{', '(', '[':
			depth++
		case '}', ')', ']':
			depth--
		}
		if depth < 0 {
			return i
		}
		if depth == 0 && (code[i] == ';' || code[i] == '}' && !strings.HasPrefix(code[i+1:], ";")) {
			return i + 1
		}
	}
	return len(code)
}

// rustItemName returns the start of an item, such as "pub fn add" or "mod tests".
func rustItemName(item string) string {
	if end := strings.IndexAny(item, "({<;=\n"); end >= 0 {
		item = item[:end]
	}
	return strings.Join(strings.Fields(item), " ")
}

// rustDocExamples finds the code blocks in doc comments. Each is keyed by the item that it documents.
func rustDocExamples(text string) []span {
	block := compile("(?m)^[ \t]*//[/!] *```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] *```[ \t\r]*\n")
	var spans []span
	for _, match := range block.FindAllStringIndex(text, -1) {
		key := ""
		for line := range strings.Lines(text[match[1]:]) {
			line = strings.TrimSpace(line)
			if line != "" && !strings.HasPrefix(line, "//") && !strings.HasPrefix(line, "#") {
				key = rustItemName(line)
				break
			}
		}
		spans = append(spans, span{start: match[0], end: match[1], key: "example of " + key})
	}
	return spans
}

// blankRustLiterals replaces comments, strings and characters by spaces, so that the brackets
// which remain are the code's own. Every position stays as it was.
func blankRustLiterals(text string) string {
	const comment = `//[^\n]*|/\*.*?\*/`
	const rawString = `\bb?r##".*?"##|\bb?r#".*?"#|\bb?r"[^"]*"`
	const stringOrCharacter = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.[^']{0,8})'`
	literal := compile(`(?s)` + comment + "|" + rawString + "|" + stringOrCharacter)
	return literal.ReplaceAllStringFunc(text, func(found string) string { return strings.Repeat(" ", len(found)) })
}

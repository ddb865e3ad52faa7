package progress

import (
	"strings"
	"unicode"
)

// Clean makes text safe for a terminal. Agents and repositories choose much of
// what is shown, and control characters could move the cursor, rewrite earlier
// lines or set the clipboard. Lines after the first are indented, so that none can
// pass for one of nightherd's own.
func Clean(text string) string {
	text = strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\r\n", "\n")
	return strings.ReplaceAll(strings.Map(func(r rune) rune {
		switch {
		case r == '\n':
			return r
		case r == '\t':
			return ' '
		case unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			return '\uFFFD'
		}
		return r
	}, text), "\n", "\n    ")
}

package progress

import (
	"strings"
	"unicode"
)

// Clean makes text safe for a terminal. Agents and repositories choose much of what is shown, and
// control characters could move the cursor, rewrite earlier lines or set the clipboard. Lines after
// the first are indented, so that none can pass for one of nightherd's own.
func Clean(text string) string {
	text = strings.TrimRight(text, "\r\n")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.Map(replaceControl, text)
	return strings.ReplaceAll(text, "\n", "\n    ")
}

func replaceControl(r rune) rune {
	switch {
	case r == '\n':
		return r
	case r == '\t':
		return ' '
	case unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
		return unicode.ReplacementChar
	default:
		return r
	}
}

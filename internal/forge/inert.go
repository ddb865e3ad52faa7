package forge

import (
	"regexp"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/expr"
)

// ZeroWidthSpace shows as nothing, and keeps a forge from recognising the word that it is in.
const ZeroWidthSpace = "\u200b"

// commands matches what a forge or a CI service acts on. The space goes between the two groups of each.
// None of them is skipped inside code, since a commit's message is not Markdown, and since forges differ
// on where code ends.
var commands = sync.OnceValue(func() []*regexp.Regexp {
	const reference = `[^\pL\pN]*(?:issues?[^\pL\pN]*)?(?:[\w./-]*[#!]\d|gh-\d|https?://|(?-i:[A-Z][A-Z0-9_]+-\d)|\[issue:)`
	patterns := []string{
		// A mention. In an e-mail address, a letter or a digit comes first.
		`((?:^|[^a-zA-Z0-9])(?:@|&commat;))([\pL\pN_\\&])`,
		// A character reference, which could spell any of the others.
		`(&)(#\w+;|num;)`,
		// A word that closes or reopens an issue.
		`(?i)((?:\b|_)(?:cl|f|res|impl|reo))((?:os(?:e[sd]?|ing)|ix(?:e[sd]|ing)?|olv(?:e[sd]?|ing)|ement(?:s|ed|ing)?|pen(?:s|ed)?)` +
			reference + `)`,
		// The ways to skip CI.
		`(?i)(\[)([^\pL\pN\x{200b}]*(?:(?:skip|no)[^\pL\pN]+[a-z]+|[a-z]+[^\pL\pN]+skip)[^\pL\pN]*\])`,
		`(?i)(\*\*\*N)(O_CI\*\*\*)`,
		// A trailer that skips checks, or that speaks for somebody else.
		`(?im)(^[ \t]*(?:skip|co|signed|on))(-(?:checks|authored-by|off-by|behalf-of)[ \t]*:)`,
		// A quick action of GitLab, such as /merge, or a bot's command.
		`(?im)((?:^|\r)[ \t]*/)([a-z_-]+(?:\s|$))`,
		// Our own marker.
		`(<!-)(- nightherd:)`,
	}
	return convert(patterns, regexp.MustCompile)
})

// Inert returns a text that reads the same, but does nothing in a commit, a pull request or a comment. It
// mentions nobody, closes no issue, skips no CI and runs no quick action.
func Inert(text string) string {
	text = strings.ReplaceAll(text, "\x00", "") // Git would drop it, and so join what is on its two sides.
	for _, command := range commands() {
		// Two matches may overlap, as in "@a@b", and one pass finds only the first.
		for range 2 {
			text = command.ReplaceAllString(text, "${1}"+ZeroWidthSpace+"${2}")
		}
	}
	return text
}

// InertText joins the pieces of a parameter. Those that are untrusted data are made [Inert], and the
// workflow's own words stay as they are, so that it can write "Closes #{{ $json.number }}".
func InertText(parts expr.Parts) string {
	var text strings.Builder
	for _, part := range parts {
		piece := expr.Readable(part.Value)
		if part.Untrusted {
			piece = Inert(piece)
		}
		text.WriteString(piece)
	}
	return text.String()
}

package markdown

import (
	"strings"
	"unicode"
)

// collapseSpace turns each run of white space into one space, as a browser does.
func collapseSpace(text string) string {
	var out strings.Builder
	afterSpace := false
	for _, r := range text {
		isSpace := unicode.IsSpace(r)
		switch {
		case !isSpace:
			out.WriteRune(r)
		case !afterSpace:
			out.WriteByte(' ')
		}
		afterSpace = isSpace
	}
	return out.String()
}

// escape keeps text from being read as Markdown. Some characters mean something only at its start.
func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune("\\`*_~[]", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	text = out.String()
	start := strings.TrimLeft(text, " ")
	afterDigits := strings.TrimLeft(start, "0123456789")
	switch {
	case afterDigits != start && strings.HasPrefix(afterDigits, ". "):
		start = afterDigits
	case strings.IndexAny(start, "=>-") != 0 && !strings.HasPrefix(start, "+ ") && !isHeading(start):
		return text
	}
	return strings.TrimSuffix(text, start) + `\` + start
}

func isHeading(text string) bool {
	return strings.HasPrefix(text, "#") && strings.HasPrefix(strings.TrimLeft(text, "#"), " ")
}

// limitLineBreaks shortens each run of line breaks to a limit, unless that is 0.
func limitLineBreaks(text string, limit int) string {
	var out strings.Builder
	run := 0
	for _, r := range text {
		run++
		if r != '\n' {
			run = 0
		}
		if limit == 0 || run <= limit {
			out.WriteRune(r)
		}
	}
	return out.String()
}

package execution

import (
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// maxTitle is the length of a title, in characters.
	maxTitle = 100
	// ShortIDLength is the length of what [ShortID] returns.
	ShortIDLength = 8
)

// TitleOf returns the title for an execution with this input, or "". It is the first line of the
// first item's title, task, prompt or issue.
func TitleOf(input []value.Item, redactor *secret.Redactor) string {
	if len(input) == 0 {
		return ""
	}
	for _, field := range []string{"title", "task", "prompt", "issue"} {
		text, _ := input[0].JSON.Get(field).(string)
		// Masking comes first, because a secret that has been cut is no longer recognised.
		if title := firstLine(redactor.Text(text)); title != "" {
			return title
		}
	}
	return ""
}

// firstLine returns the first line that has any words, at the length of a title.
func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	characters := []rune(strings.Join(strings.Fields(line), " "))
	if len(characters) > maxTitle {
		return string(characters[:maxTitle-1]) + "…"
	}
	return string(characters)
}

// ShortID returns the end of an id, which is random. The start is a time, and so is much the same
// for all the executions of one evening.
func ShortID(id string) string { return id[max(0, len(id)-ShortIDLength):] }

// Abbreviates reports whether a person may give part for id. That holds for any start of the id,
// and for its [ShortID].
func Abbreviates(part, id string) bool {
	return part != "" && (strings.HasPrefix(id, part) || ShortID(id) == part)
}

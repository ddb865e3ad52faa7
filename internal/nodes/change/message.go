package change

import (
	"strings"
)

// The sizes, in characters, of a commit's first line, of the part of a branch's name that comes
// from it, and of the longest description that GitHub takes.
const (
	maxSubject = 72
	maxSlug    = 40
	maxBody    = 65000
)

// These stand in for an agent's text that must not be published.
const (
	cutOffNotice    = "The agent was cut off before it could describe this change."
	encryptedNotice = "The agent's description is left out, because it could quote this repository's encrypted files."
)

// message describes a change, in its commit and in its pull request.
type message struct {
	title, body string
}

// withoutAnswer returns the message with a notice in place of the agent's answer.
func (m message) withoutAnswer(answer, notice string) message {
	answer = strings.TrimSpace(answer)
	if answer == "" {
		return m
	}
	// A short answer may be part of the task by chance, so only a title that is taken from it is replaced.
	if title := strings.TrimSpace(m.title); strings.HasPrefix(answer, title) || strings.HasSuffix(title, answer) {
		m.title = "A change by a coding agent"
	}
	m.body = strings.ReplaceAll(m.body, answer, notice)
	return m
}

// shortened returns the message within the sizes of a commit's first line and of a pull request.
func (m message) shortened() message {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(m.title), "\n")
	subject := strings.Join(strings.Fields(firstLine), " ")
	return message{title: truncate(subject, maxSubject), body: truncate(m.body, maxBody)}
}

func (m message) String() string { return strings.TrimSpace(m.title + "\n\n" + m.body) }

// slug returns the first words of the title, each followed by a hyphen.
func (m message) slug() string {
	isSeparator := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	slug := ""
	for _, word := range strings.FieldsFunc(strings.ToLower(m.title), isSeparator) {
		if len(slug)+len(word) > maxSlug {
			break
		}
		slug += word + "-"
	}
	return slug
}

func truncate(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

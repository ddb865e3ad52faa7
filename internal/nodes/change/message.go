package change

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/forge"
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

// draftMessage is a message whose pieces are still apart: the workflow's own words, and the data among them.
type draftMessage struct {
	title, body expr.Parts
}

// edited returns the message with each piece changed by a function.
func (m draftMessage) edited(edit func(string) string) draftMessage {
	return draftMessage{title: editParts(m.title, edit), body: editParts(m.body, edit)}
}

func editParts(parts expr.Parts, edit func(string) string) expr.Parts {
	edited := make(expr.Parts, len(parts))
	for i, part := range parts {
		edited[i] = expr.Part{Value: edit(expr.Readable(part.Value)), Untrusted: part.Untrusted}
	}
	return edited
}

// withoutAnswer returns the message with a notice in place of the agent's answer.
func (m draftMessage) withoutAnswer(answer, notice string) draftMessage {
	answer = strings.TrimSpace(answer)
	if answer == "" {
		return m
	}
	// A short answer may be part of the task by chance, so only a title that is taken from it is replaced.
	title := strings.TrimSpace(expr.Readable(m.title.ReadableValue()))
	if strings.HasPrefix(answer, title) || strings.HasSuffix(title, answer) {
		m.title = expr.Parts{{Value: "A change by a coding agent"}}
	}
	m.body = editParts(m.body, func(text string) string { return strings.ReplaceAll(text, answer, notice) })
	return m
}

// inert returns the message with its untrusted data made harmless. A value in the body that is nothing but
// "Closes" and an issue is the workflow's own doing, unless it is the agent's answer.
func (m draftMessage) inert(answer string) message {
	closesIssue := regexp.MustCompile(`^Closes (#|https?://[\w.:/-]+/)\d+$`)
	body := slices.Clone(m.body)
	for i, part := range body {
		if text := strings.TrimSpace(expr.Readable(part.Value)); closesIssue.MatchString(text) && !strings.Contains(answer, text) {
			body[i].Untrusted = false
		}
	}
	return message{title: forge.InertText(m.title), body: forge.InertText(body)}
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
	for _, word := range strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(m.title, forge.ZeroWidthSpace, "")), isSeparator) {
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

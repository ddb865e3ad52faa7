package agent

import (
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// aiderText reads Aider's prose. Aider exits 0 whatever happens. But it prints a line with the count of tokens
// after each reply from the model, so an error after the last such line is what ended the turn.
func aiderText(text string, t *turn) {
	t.text = strings.TrimSpace(text)
	var reply []string
	emptyReply := false
	for line := range strings.Lines(text) {
		switch {
		case strings.HasPrefix(line, "Tokens: ") && strings.Contains(line, " sent"):
			t.final = true
			t.failed = emptyReply
			t.message = ""
			if emptyReply {
				t.message = "the model's reply was empty"
			}
			t.structured = trailingJSON(reply)
			reply, emptyReply = nil, false
			continue
		case strings.HasPrefix(line, "Empty response received from LLM."):
			emptyReply = true
		case isAiderError(line):
			t.final = true
			t.failed = true
			t.message = line
		case t.failed && len(t.message) < maxQuote:
			t.message += line
		}
		reply = append(reply, line)
	}
	t.message = strings.TrimSpace(t.message)
}

// isAiderError reports whether a line says that a model call has failed, or that an edit was not made.
func isAiderError(line string) bool {
	starts := []string{"litellm.", "Traceback ", "Cmd('git') failed", "Skipping edits to ", "Unable to create ", "Unable to write "}
	for _, start := range starts {
		if strings.HasPrefix(line, start) {
			return true
		}
	}
	return strings.Contains(line, "has hit a token limit") || strings.Contains(line, "reflections allowed, stopping")
}

// trailingJSON returns the JSON object or list with which some lines end, or nil. It may be in a code block.
// Aider's own messages and the model's edits come before it.
func trailingJSON(lines []string) any {
	text := strings.TrimSuffix(strings.TrimSpace(strings.Join(lines, "")), "```")
	start := max(strings.LastIndex("\n"+text, "\n{"), strings.LastIndex("\n"+text, "\n["))
	if start < 0 {
		return nil
	}
	answer, err := value.Parse(text[start:])
	if err != nil {
		return nil
	}
	return answer
}

package proof

import "strings"

// maxQuestionBytes is how much of an agent's question is kept. Its whole answer is in the item.
const maxQuestionBytes = 4000

// Question returns what an agent has stopped to ask: all that follows "BLOCKED:" at the start of a
// line of its answer. It returns "" if there is no such line. Agents write Markdown, so the word may
// be in bold or be a heading. In a code block it is only quoted.
func Question(answer string) string {
	inCodeBlock := false
	position := 0
	for line := range strings.Lines(answer) {
		position += len(line)
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			inCodeBlock = !inCodeBlock
		}
		rest, isBlocked := strings.CutPrefix(strings.TrimLeft(line, " \t*_#"), "BLOCKED")
		rest, hasColon := strings.CutPrefix(strings.TrimLeft(rest, "*_"), ":")
		if inCodeBlock || !isBlocked || !hasColon {
			continue
		}
		question := strings.TrimSpace(strings.TrimLeft(rest, "*_") + answer[position:])
		if question == "" {
			return "(it gave no reason)"
		}
		return strings.ToValidUTF8(question[:min(len(question), maxQuestionBytes)], "")
	}
	return ""
}

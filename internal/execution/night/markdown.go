package night

import (
	"fmt"
	"strings"
)

// Markdown returns the report for a chat or an issue. What comes from a task or an agent is set as code,
// where neither a link nor a mention of somebody has any effect.
func (r Report) Markdown() string {
	lines := []string{"# " + r.Headline(), "", code(r.heading())}
	if !r.Finished {
		lines = append(lines, "", code(r.status()), "", "Next: "+code(r.Next))
	}
	for _, s := range r.sections() {
		lines = append(lines, "", "## "+s.heading, "")
		for _, each := range s.rows {
			lines = append(lines, each.markdownLines()...)
		}
	}
	return strings.Join(lines, "\n")
}

func (r row) markdownLines() []string {
	first := "- " + r.title
	if r.number != "" {
		first = fmt.Sprintf("- Task %s, %s", r.number, code(oneLine(r.title, maxRemark)))
	}
	for _, fact := range []string{r.facts, r.cost} {
		if fact != "" {
			first += ", " + fact
		}
	}
	lines := []string{first}
	if r.remark != "" {
		lines = append(lines, "  - "+code(oneLine(r.remark, maxRemark)))
	}
	if r.next != "" {
		lines = append(lines, "  - Next: "+code(r.next))
	}
	return lines
}

// code returns a text as a span of code, which no backtick in it can end.
func code(text string) string {
	text = oneLine(text, maxCommand)
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	fence := "``"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + " " + text + " " + fence
}

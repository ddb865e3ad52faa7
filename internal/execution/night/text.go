package night

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// How many characters a report shows of a title, and of a question or a reason. The JSON form has them whole.
const (
	maxTitle  = 36
	maxRemark = 300
)

// Text returns the report for a terminal: a line for each task, and one more for a question or a reason.
func (r Report) Text() string {
	lines := []string{oneLine(r.heading(), maxRemark), r.Headline()}
	if !r.Finished {
		lines = append(lines, oneLine(r.status(), maxRemark), "Next: "+r.Next)
	}
	sections := r.sections()
	widths := columnWidths(sections)
	for _, s := range sections {
		lines = append(lines, "", s.heading)
		for _, each := range s.rows {
			lines = append(lines, each.textLines(widths)...)
		}
	}
	return strings.Join(lines, "\n")
}

// cells returns the row's columns before its command. A list of tasks is not cut short.
func (r row) cells() [4]string {
	title := oneLine(r.title, maxTitle)
	if r.number == "" {
		title = r.title
	}
	return [4]string{r.number, title, r.facts, r.cost}
}

func columnWidths(sections []section) (widths [4]int) {
	for _, s := range sections {
		for _, each := range s.rows {
			for i, cell := range each.cells() {
				widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), maxTitle))
			}
		}
	}
	return widths
}

func (r row) textLines(widths [4]int) []string {
	cells := r.cells()
	var line strings.Builder
	fmt.Fprintf(&line, "  %*s  %-*s", widths[0], cells[0], widths[1], cells[1])
	for i := 2; i < len(cells); i++ {
		if widths[i] > 0 {
			fmt.Fprintf(&line, "  %-*s", widths[i], cells[i])
		}
	}
	lines := []string{strings.TrimRight(line.String()+"  "+oneLine(r.next, maxCommand), " ")}
	if r.remark != "" {
		lines = append(lines, fmt.Sprintf("  %*s    %s", widths[0], "", oneLine(r.remark, maxRemark)))
	}
	return lines
}

// maxCommand is longer than any command that a person types.
const maxCommand = 4000

// oneLine keeps a text from passing for further rows or from moving the cursor, and cuts it to a length.
func oneLine(text string, limit int) string {
	isBreak := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}
	characters := []rune(strings.Join(strings.FieldsFunc(text, isBreak), " "))
	if len(characters) > limit {
		return strings.TrimSpace(string(characters[:limit-1])) + "…"
	}
	return string(characters)
}

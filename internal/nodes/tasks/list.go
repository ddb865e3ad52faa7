package tasks

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// maxListBytes is the size of the largest list of tasks.
const maxListBytes = 4 << 20

// listSyntax has the patterns for a line, after its indentation. A Markdown library would not do,
// because people indent and number their lists in ways that CommonMark reads otherwise than they mean.
type listSyntax struct {
	bullet, letter, box, heading, rule, fence, issue *regexp.Regexp
}

var syntax = sync.OnceValue(func() listSyntax {
	const space = `[ \t\x{a0}]`
	const issueURL = `https?://[^\s<>()]+/issues/\d+/?(?:[#?][^\s<>()]*)?`
	return listSyntax{
		// The group is the item's text. People leave out the space after a marker, or type a box without one.
		bullet:  regexp.MustCompile(`^(?:(?:[-*+•◦‣▪●–—]|\(?\d{1,9}[.)])(?:` + space + `+|$)(.*)|(?:[-•]|\d{1,9}[.)])([\pL\[].*)|(\[[ xX]\] .*))$`),
		letter:  regexp.MustCompile(`^(?:\(?[a-zA-Z]\)|[a-z]\.)` + space + `+(.*)$`),
		box:     regexp.MustCompile(`^\[ ?([xX✓✔]?) ?\](?:` + space + `+|$)`),
		heading: regexp.MustCompile(`^#{1,6}(?:\s|$)|^##+\S`),
		rule:    regexp.MustCompile(`^(?:(?:- *){3,}|(?:\* *){3,}|(?:_ *){3,}|={3,})$`),
		fence:   regexp.MustCompile("^(?:(`{3,})[^`]*|(~{3,}).*)$"),
		issue:   regexp.MustCompile(`^(?:(` + issueURL + `)|<(` + issueURL + `)>|\[([^\]\n]*)\]\((` + issueURL + `)\))[.,:]?(?:\s|$)`),
	}
})

// ReadList reads a list in Markdown. Each item at its top level is a task, with the lines that belong
// to it. Items that are ticked or struck out are left out, and so is all that is not in an item.
func ReadList(r io.Reader) ([]shipped.Task, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	content, err := io.ReadAll(io.LimitReader(decoded, maxListBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxListBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxListBytes>>20)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))
	items, err := parseItems(strings.Split(text, "\n"))
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("it has no list; begin each task with %q or a number", "- ")
	}
	tasks := []shipped.Task{}
	for _, item := range items {
		if task, isOpen := item.task(); isOpen {
			tasks = append(tasks, task)
		}
	}
	if len(tasks) > MaxTasks {
		return nil, fmt.Errorf("it has %d tasks, and the limit is %d", len(tasks), MaxTasks)
	}
	return tasks, nil
}

// listItem is an item at the top level of a list.
type listItem struct {
	// indent is the column of its marker, and textIndent that of its text.
	indent, textIndent int
	isLettered         bool
	lines              []string
}

// listParser takes a list line by line.
type listParser struct {
	items []*listItem
	// current is the item to which a further line could belong, or nil.
	current    *listItem
	afterBlank bool
}

func parseItems(lines []string) ([]*listItem, error) {
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d is not text in UTF-8; save the file in that encoding", i+1)
		}
	}
	p := &listParser{}
	for next := frontMatterLength(lines); next < len(lines); {
		taken, err := p.take(lines[next:])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", next+1, err)
		}
		next += taken
	}
	return p.items, nil
}

// frontMatterLength counts the lines of the YAML with which some editors begin a file.
func frontMatterLength(lines []string) int {
	if len(lines) < 2 || strings.TrimSpace(lines[0]) != "---" {
		return 0
	}
	if key, _, isField := strings.Cut(lines[1], ":"); !isField || strings.Contains(key, " ") {
		return 0
	}
	for i, line := range lines[1:] {
		if strings.TrimSpace(line) == "---" {
			return i + 2
		}
	}
	return 0
}

// take reads the first of the lines, or the whole code block or comment that it begins. It returns how many it has read.
func (p *listParser) take(lines []string) (int, error) {
	indent, text := splitIndent(lines[0])
	if text == "" {
		p.afterBlank = true
		p.add("")
		return 1, nil
	}
	defer func() { p.afterBlank = false }()
	if strings.HasPrefix(text, "<!--") {
		return commentLength(lines)
	}
	if fence := syntax().fence.FindStringSubmatch(text); fence != nil {
		length, err := codeLength(lines, fence[1]+fence[2])
		p.addCode(lines[:length])
		return length, err
	}
	p.takeLine(lines[0], indent, text)
	return 1, nil
}

func (p *listParser) takeLine(line string, indent int, text string) {
	// One column does not make a line part of an item, since people align 9. with 10.
	if p.current != nil && indent >= p.current.indent+2 {
		p.add(dedent(line, p.current.textIndent))
		return
	}
	if syntax().heading.MatchString(text) || syntax().rule.MatchString(text) {
		p.current = nil
		return
	}
	if item := p.newItem(indent, text); item != nil {
		p.items = append(p.items, item)
		p.current = item
		return
	}
	if p.afterBlank {
		p.current = nil
	}
	p.add(text)
}

// newItem returns the item that a line begins, or nil. Under a bullet or a number, letters mark the parts of that task.
func (p *listParser) newItem(indent int, text string) *listItem {
	match := syntax().bullet.FindStringSubmatch(text)
	isLettered := match == nil
	if isLettered && (p.current == nil || p.current.isLettered) {
		match = syntax().letter.FindStringSubmatch(text)
	}
	if match == nil {
		return nil
	}
	first := strings.Join(match[1:], "")
	markerWidth := utf8.RuneCountInString(strings.TrimSuffix(text, first))
	return &listItem{indent: indent, textIndent: indent + max(2, markerWidth), isLettered: isLettered, lines: []string{first}}
}

// add adds a line to the current item, if there is one.
func (p *listParser) add(line string) {
	if p.current != nil {
		p.current.lines = append(p.current.lines, line)
	}
}

// addCode adds a code block, which belongs to the item above it however it is indented.
func (p *listParser) addCode(lines []string) {
	if p.current == nil || len(lines) == 0 {
		return
	}
	indent, _ := splitIndent(lines[0])
	for _, line := range lines {
		p.add(dedent(line, min(indent, p.current.textIndent)))
	}
}

// codeLength counts the lines of a code block. One that never ends would swallow all further tasks.
func codeLength(lines []string, fence string) (int, error) {
	for i, line := range lines[1:] {
		_, text := splitIndent(line)
		if strings.HasPrefix(text, fence) && strings.Trim(text, fence[:1]) == "" {
			return i + 2, nil
		}
	}
	return 0, fmt.Errorf("this code block has no closing %s", fence)
}

func commentLength(lines []string) (int, error) {
	for i, line := range lines {
		if strings.Contains(line, "-->") {
			return i + 1, nil
		}
	}
	return 0, fmt.Errorf("this comment has no closing %s", "-->")
}

const tabWidth = 4

// splitIndent returns the column at which a line's text begins, and that text.
func splitIndent(line string) (indent int, text string) {
	text = strings.TrimLeft(line, " \t\u00a0")
	for _, r := range strings.TrimSuffix(line, text) {
		indent = nextColumn(indent, r)
	}
	return indent, strings.TrimSpace(text)
}

// dedent removes up to so many columns of indentation, and any space at the end.
func dedent(line string, columns int) string {
	column := 0
	for i, r := range line {
		if column >= columns || !strings.ContainsRune(" \t\u00a0", r) {
			return strings.TrimRight(line[i:], " \t")
		}
		column = nextColumn(column, r)
	}
	return ""
}

func nextColumn(column int, r rune) int {
	if r == '\t' {
		return (column/tabWidth + 1) * tabWidth
	}
	return column + 1
}

// task reports false for an item that is done or empty.
func (item *listItem) task() (_ shipped.Task, isOpen bool) {
	first := item.lines[0]
	if box := syntax().box.FindStringSubmatch(first); box != nil {
		if box[1] != "" {
			return shipped.Task{}, false
		}
		first = first[len(box[0]):]
	}
	isStruckOut := strings.HasPrefix(first, "~~") && strings.HasSuffix(first, "~~") && strings.Count(first, "~~") == 2
	text := strings.TrimSpace(first + "\n" + strings.Join(item.lines[1:], "\n"))
	if isStruckOut || text == "" {
		return shipped.Task{}, false
	}
	link := syntax().issue.FindStringSubmatch(text)
	if link == nil {
		return shipped.Task{Text: text}, true
	}
	return shipped.Task{Text: strings.TrimSpace(text[len(link[0]):]), Issue: link[1] + link[2] + link[4], Title: link[3]}, true
}

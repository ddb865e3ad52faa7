package markdown

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// These are the elements that give nothing, and those that only set their content apart.
const (
	hiddenElements = "head script style template noscript svg meta link input source track area base col embed param"
	blockElements  = "address article aside body center dd div dl dt fieldset figcaption figure footer form header html main nav p section"
)

// fromHTML converts HTML to Markdown.
func fromHTML(source string, options node.Args) (string, error) {
	root, err := parseHTML(source)
	if err != nil {
		return "", fmt.Errorf("parameters.html: %w", err)
	}
	names := func(builtIn, option string) []string {
		return strings.Fields(builtIn + " " + strings.ToLower(strings.Join(options.Names(option), " ")))
	}
	w := writer{options: options, hidden: names(hiddenElements, "ignore"), blocks: names(blockElements, "blockElements")}
	return limitLineBreaks(strings.TrimSpace(w.children(root)), options.Int("maxConsecutiveNewlines")), nil
}

// writer turns elements into Markdown.
type writer struct {
	options        node.Args
	hidden, blocks []string
}

// children returns the Markdown for what is inside an element.
func (w writer) children(parent *element) string {
	var text []byte
	// breaks is how many line breaks the last block wants after it.
	breaks := 0
	for _, n := range parent.children {
		piece, around := w.convert(n)
		followsSpace := breaks > 0 || len(bytes.TrimRight(text, " \n")) < len(text)
		if around == 0 && followsSpace {
			piece = strings.TrimLeft(piece, " ")
		}
		if piece == "" {
			continue
		}
		if wanted := max(breaks, around); wanted > 0 && len(text) > 0 {
			text = append(bytes.TrimRight(text, " \n"), strings.Repeat("\n", wanted)...)
		}
		text = append(text, piece...)
		breaks = around
	}
	return string(text)
}

// convert returns the Markdown for a node, and how many line breaks set it apart from its neighbours.
func (w writer) convert(n *element) (text string, around int) {
	const paragraph = 2
	if n.name == "" {
		return escape(collapseSpace(n.text)), 0
	}
	if slices.Contains(w.hidden, n.name) {
		return "", 0
	}
	switch n.name {
	case "h1", "h2", "h3", "h4", "h5", "h6":
		return strings.Repeat("#", int(n.name[1]-'0')) + " " + w.trimmed(n), paragraph
	case "hr":
		return "---", paragraph
	case "blockquote":
		return "> " + strings.ReplaceAll(w.trimmed(n), "\n", "\n> "), paragraph
	case "pre":
		return w.codeBlock(n), paragraph
	case "table":
		return w.table(n), paragraph
	case "ul", "ol":
		if n.parent.name == "li" {
			return w.list(n), 1
		}
		return w.list(n), paragraph
	}
	if slices.Contains(w.blocks, n.name) {
		return w.trimmed(n), paragraph
	}
	return w.inline(n), 0
}

func (w writer) trimmed(n *element) string { return strings.TrimSpace(w.children(n)) }

func (w writer) inline(n *element) string {
	switch n.name {
	case "br":
		return "  \n"
	case "b", "strong":
		return surround(w.children(n), w.options.String("strongDelimiter"))
	case "i", "em":
		return surround(w.children(n), w.options.String("emDelimiter"))
	case "del", "s", "strike":
		return surround(w.children(n), "~~")
	case "code":
		return inlineCode(n.plainText())
	case "a":
		return w.link(n)
	case "img":
		address := n.attributes["src"]
		if address == "" || strings.HasPrefix(address, "data:") && !w.options.Bool("keepDataImages") {
			return ""
		}
		return "![" + n.attributes["alt"] + "]" + destination(n, address)
	}
	return w.children(n)
}

// surround puts a delimiter around text, with its spaces left outside, where Markdown wants them.
func surround(text, delimiter string) string {
	inner := strings.TrimSpace(text)
	if inner == "" {
		return text
	}
	return strings.Replace(text, inner, delimiter+inner+delimiter, 1)
}

func inlineCode(code string) string {
	if !strings.Contains(code, "`") {
		return "`" + code + "`"
	}
	longest := 0
	for run := range strings.FieldsFuncSeq(code, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	ticks := strings.Repeat("`", longest+1)
	return ticks + " " + code + " " + ticks
}

func (w writer) link(n *element) string {
	address := n.attributes["href"]
	if address == "" {
		return w.children(n)
	}
	if n.plainText() == address {
		return "<" + address + ">"
	}
	return "[" + collapseSpace(w.trimmed(n)) + "]" + destination(n, address)
}

func destination(n *element, address string) string {
	address = strings.NewReplacer("(", "%28", ")", "%29", "_", "%5F", "*", "%2A", " ", "%20").Replace(address)
	if title := n.attributes["title"]; title != "" {
		return "(" + address + ` "` + strings.ReplaceAll(title, `"`, `\"`) + `")`
	}
	return "(" + address + ")"
}

func (w writer) codeBlock(pre *element) string {
	code := pre.plainText()
	if w.options.String("codeBlockStyle") == "indented" {
		return "    " + strings.ReplaceAll(code, "\n", "\n    ")
	}
	language := ""
	if pre.children != nil {
		_, language, _ = strings.Cut(pre.children[0].attributes["class"], "language-")
		language, _, _ = strings.Cut(language, " ")
	}
	fence := w.options.String("codeFence")
	return fence + language + "\n" + code + "\n" + fence
}

func (w writer) list(n *element) string {
	var entries []string
	for _, entry := range n.children {
		text := w.trimmed(entry)
		if text == "" {
			continue
		}
		marker := w.options.String("bulletMarker")
		if n.name == "ol" {
			marker = fmt.Sprintf("%d.", len(entries)+1)
		}
		entries = append(entries, marker+" "+strings.ReplaceAll(text, "\n", "  \n   "))
	}
	return strings.Join(entries, "\n")
}

// table takes the first row for the heading, and pads the cells of each column to one width.
func (w writer) table(n *element) string {
	var rows [][]string
	var widths []int
	for _, row := range n.rows() {
		cells := w.cells(row)
		for i, cell := range cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), maxPadding))
		}
		if cells != nil {
			rows = append(rows, cells)
		}
	}
	if rows == nil {
		return ""
	}
	var rule, lines []string
	for _, width := range widths {
		rule = append(rule, strings.Repeat("-", max(1, width)))
	}
	rows[0] = append(rows[0], make([]string, len(widths)-len(rows[0]))...)
	for _, cells := range slices.Insert(rows, 1, rule) {
		for i := range cells {
			cells[i] = fmt.Sprintf("%-*s", widths[i], cells[i])
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
	}
	return strings.Join(lines, "\n")
}

// maxPadding keeps one long cell, as in a page that is laid out with tables, from widening every row.
const maxPadding = 200

func (w writer) cells(row *element) (cells []string) {
	for _, cell := range row.children {
		if cell.name == "td" || cell.name == "th" {
			cells = append(cells, strings.ReplaceAll(collapseSpace(w.trimmed(cell)), "|", `\|`))
		}
	}
	return cells
}

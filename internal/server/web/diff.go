package web

import (
	"fmt"
	"html/template"
	"path"
	"slices"
	"strconv"
	"strings"
)

const (
	// The review shows so many lines of a patch, and so many characters of each line.
	maxDiffLines      = 100_000
	maxLineCharacters = 5000
	// linesPerBlock is how many lines the browser lays out and colours at a time. static/work.css has this number too.
	linesPerBlock = 50

	// fileHeader begins the part of a patch that is about one file.
	fileHeader = "diff --git "
)

// diff is a patch, ready to be shown. Its invisible characters are spelt out.
type diff struct {
	Files []*changedFile
	// Truncated means that some of the patch is not shown.
	Truncated bool
}

type changedFile struct {
	Path string
	// OldPath is set for a file that is renamed.
	OldPath string
	// Language is the file's extension, by which static/colours.js chooses its rules.
	Language             string
	Additions, Deletions int
	// IsTest is set for an edit to a test or its settings, and IsProtected for an edit that is forbidden.
	IsTest, IsProtected bool
	// IsUnopened means that the check never opened the file.
	IsUnopened bool

	lines []diffLine
}

type diffLine struct {
	Kind lineKind
	Text string
	// Number is the line's in the new file, or in the old file if the line is deleted. It is 0 for a header.
	Number int
}

// lineKind is also the line's CSS class.
type lineKind string

const (
	unchangedLine lineKind = ""
	addedLine     lineKind = "add"
	deletedLine   lineKind = "del"
	hunkHeader    lineKind = "hunk"
	otherLine     lineKind = "meta"
)

// hasName reports whether the file has a path, or had it before it was renamed.
func (f *changedFile) hasName(name string) bool {
	shown := showInvisible(name)
	return shown == f.Path || shown == f.OldPath
}

func (f *changedFile) setPath(name string) {
	f.Path = showInvisible(name)
	f.Language = strings.ToLower(strings.TrimPrefix(path.Ext(f.Path), "."))
}

// HTML returns the file's lines in blocks. This is the only markup that does not come from a template,
// because a template takes a quarter of a second for 20,000 lines.
func (f *changedFile) HTML() template.HTML {
	var out strings.Builder
	for block := range slices.Chunk(f.lines, linesPerBlock) {
		fmt.Fprintf(&out, `<div class="block" data-lines="%d">`, len(block))
		for _, line := range block {
			number := ""
			if line.Number != 0 {
				number = strconv.Itoa(line.Number)
			}
			out.WriteString(`<p class="` + string(line.Kind) + `" data-n="` + number + `">`)
			out.WriteString(template.HTMLEscapeString(line.Text))
			out.WriteString("</p>")
		}
		out.WriteString("</div>")
	}
	return template.HTML(out.String())
}

// parseDiff reads a patch as git writes it. A line of a file's part that it does not understand is shown as it is.
func parseDiff(patch string) *diff {
	d := &diff{}
	var parser *fileParser
	lineCount := 0
	for text := range strings.Lines(patch) {
		text = strings.TrimSuffix(text, "\n")
		if names, isHeader := strings.CutPrefix(text, fileHeader); isHeader {
			parser = newFileParser(names)
			d.Files = append(d.Files, parser.file)
			continue
		}
		if parser == nil || parser.isBinary {
			continue
		}
		lineCount++
		if lineCount > maxDiffLines {
			d.Truncated = true
			break
		}
		if line, show := parser.read(text); show {
			d.addLine(parser.file, line)
		}
	}
	for _, file := range d.Files {
		file.showLineEndings()
	}
	return d
}

func (d *diff) addLine(file *changedFile, line diffLine) {
	text := truncate(line.Text, maxLineCharacters)
	if text != line.Text {
		d.Truncated = true
	}
	text, endsInCR := strings.CutSuffix(text, "\r")
	line.Text = showInvisible(text)
	if endsInCR {
		line.Text += "\r"
	}
	file.lines = append(file.lines, line)
}

// showLineEndings spells out each CR at the end of a line, if only some of the file's lines have one.
// Otherwise a change of nothing but line endings would look like no change.
func (f *changedFile) showLineEndings() {
	lacksCR := func(line diffLine) bool { return line.Number != 0 && !strings.HasSuffix(line.Text, "\r") }
	mark := ""
	if slices.ContainsFunc(f.lines, lacksCR) {
		mark = "‹CR›"
	}
	for i, line := range f.lines {
		if text, endsInCR := strings.CutSuffix(line.Text, "\r"); endsInCR {
			f.lines[i].Text = text + mark
		}
	}
}

// fileParser reads the part of a patch that is about one file: first its headers, and then its hunks.
type fileParser struct {
	file     *changedFile
	inHunk   bool
	isBinary bool
	// oldNumber and newNumber are those of the next line in the old file and in the new.
	oldNumber, newNumber int
}

// newFileParser takes the text "a/OLD b/NEW". A name may have spaces, but the two names are the same unless
// the file is renamed, which a later header says. So the second half of the text is the new name.
func newFileParser(names string) *fileParser {
	newName := unquotePath(strings.TrimSpace(names[len(names)/2:]))
	file := &changedFile{}
	file.setPath(strings.TrimPrefix(newName, "b/"))
	return &fileParser{file: file}
}

// read takes the next line of the patch, and says whether and how it is to be shown.
func (p *fileParser) read(text string) (line diffLine, show bool) {
	if ranges, isHunkHeader := strings.CutPrefix(text, "@@ -"); isHunkHeader {
		oldRange, newRange, _ := strings.Cut(ranges, " +")
		p.oldNumber = leadingNumber(oldRange)
		p.newNumber = leadingNumber(newRange)
		p.inHunk = true
		return diffLine{Kind: hunkHeader, Text: text}, true
	}
	if p.inHunk {
		return p.readHunkLine(text), true
	}
	return p.readHeader(text)
}

func (p *fileParser) readHunkLine(text string) diffLine {
	line := diffLine{Kind: otherLine, Text: text}
	switch {
	case strings.HasPrefix(text, "+"):
		line = diffLine{Kind: addedLine, Text: text[1:], Number: p.newNumber}
		p.newNumber++
		p.file.Additions++
	case strings.HasPrefix(text, "-"):
		line = diffLine{Kind: deletedLine, Text: text[1:], Number: p.oldNumber}
		p.oldNumber++
		p.file.Deletions++
	case strings.HasPrefix(text, " "), text == "":
		line = diffLine{Kind: unchangedLine, Text: strings.TrimPrefix(text, " "), Number: p.newNumber}
		p.oldNumber++
		p.newNumber++
	}
	return line
}

// readHeader shows only the headers that tell a reader something more than the file's name, such as a new mode.
func (p *fileParser) readHeader(text string) (line diffLine, show bool) {
	if name, found := strings.CutPrefix(text, "rename to "); found {
		p.file.setPath(unquotePath(name))
		return diffLine{}, false
	}
	if name, found := strings.CutPrefix(text, "rename from "); found {
		p.file.OldPath = showInvisible(unquotePath(name))
		return diffLine{}, false
	}
	if strings.HasPrefix(text, "index ") || strings.HasPrefix(text, "--- ") || strings.HasPrefix(text, "+++ ") {
		return diffLine{}, false
	}
	if text == "GIT binary patch" {
		p.isBinary = true
		return diffLine{Kind: otherLine, Text: "a binary file, which is not shown"}, true
	}
	return diffLine{Kind: otherLine, Text: text}, true
}

// unquotePath undoes the quoting that git gives a name with unusual characters.
func unquotePath(name string) string {
	if !strings.HasPrefix(name, `"`) {
		return name
	}
	unquoted, err := strconv.Unquote(name)
	if err != nil {
		return name
	}
	return unquoted
}

// leadingNumber returns the number at the start of a text, or 0 if there is none.
func leadingNumber(text string) int {
	var n int
	_, _ = fmt.Sscanf(text, "%d", &n)
	return n
}

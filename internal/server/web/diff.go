package web

import (
	"fmt"
	"html/template"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	// maxDiffLines is how many lines of a patch are shown, and maxLine how many characters of each.
	maxDiffLines = 100_000
	maxLine      = 5000
	// blockLines is how many lines the browser lays out and colours at a time.
	blockLines = 50
)

type line struct {
	// Kind is add, del, hunk, meta or empty.
	Kind, Text string
	// Number is in the new file, or in the old for a line that is deleted.
	Number int
}

type changedFile struct {
	Path, From, Language string
	Additions, Deletions int
	// Test is set for an edit to a test or its settings, and Protected for one that is forbidden.
	Test, Protected bool

	lines []line
}

// HTML returns the lines in blocks. It is the only markup that no template makes, since one takes
// a quarter of a second for 20,000 lines.
func (f *changedFile) HTML() template.HTML {
	var out strings.Builder
	for block := range slices.Chunk(f.lines, blockLines) {
		fmt.Fprintf(&out, `<div class="block" data-lines="%d">`, len(block))
		for _, l := range block {
			number := ""
			if l.Number != 0 {
				number = strconv.Itoa(l.Number)
			}
			out.WriteString(`<p class="` + l.Kind + `" data-n="` + number + `">` + template.HTMLEscapeString(l.Text) + "</p>")
		}
		out.WriteString("</div>")
	}
	return template.HTML(out.String())
}

type diff struct {
	Files []*changedFile
	// Cut is set if something of the patch is not shown.
	Cut bool
}

// parseDiff reads a patch as git writes it. What it does not understand is shown as it is.
func parseDiff(patch string) (d diff) {
	var f *changedFile
	var oldLine, newLine, shown int
	inHunk, binary := false, false
	for text := range strings.Lines(patch) {
		text = strings.TrimSuffix(text, "\n")
		if names, starts := strings.CutPrefix(text, "diff --git "); starts {
			// Unless the file is renamed, which a later line says, the two names are alike.
			f, inHunk, binary = &changedFile{}, false, false
			f.name(strings.TrimSpace(names[len(names)/2:]), "b/")
			d.Files = append(d.Files, f)
			continue
		} else if f == nil || binary {
			continue
		} else if shown++; shown > maxDiffLines {
			d.Cut = true
			break
		}
		l := line{Kind: "meta", Text: text}
		switch {
		case strings.HasPrefix(text, "@@ -"):
			before, after, _ := strings.Cut(text[len("@@ -"):], " +")
			l.Kind, inHunk, oldLine, newLine = "hunk", true, leadingNumber(before), leadingNumber(after)
		case inHunk && strings.HasPrefix(text, "+"):
			l, newLine, f.Additions = line{"add", text[1:], newLine}, newLine+1, f.Additions+1
		case inHunk && strings.HasPrefix(text, "-"):
			l, oldLine, f.Deletions = line{"del", text[1:], oldLine}, oldLine+1, f.Deletions+1
		case inHunk && (text == "" || text[0] == ' '):
			l, oldLine, newLine = line{"", strings.TrimPrefix(text, " "), newLine}, oldLine+1, newLine+1
		case inHunk:
		case strings.HasPrefix(text, "rename to "):
			f.name(text[len("rename to "):], "")
			continue
		case strings.HasPrefix(text, "rename from "):
			f.From = visible(unquote(text[len("rename from "):]))
			continue
		case strings.HasPrefix(text, "index "), strings.HasPrefix(text, "--- "), strings.HasPrefix(text, "+++ "):
			continue
		case text == "GIT binary patch":
			l.Text, binary = "a binary file, which is not shown", true
		}
		if len(l.Text) > maxLine && clip(l.Text, maxLine) != l.Text {
			l.Text, d.Cut = clip(l.Text, maxLine), true
		}
		l.Text = visible(strings.TrimSuffix(l.Text, "\r"))
		f.lines = append(f.lines, l)
	}
	return d
}

func (f *changedFile) name(quoted, prefix string) {
	f.Path = visible(strings.TrimPrefix(unquote(quoted), prefix))
	f.Language = strings.ToLower(strings.TrimPrefix(path.Ext(f.Path), "."))
}

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

func leadingNumber(text string) (n int) {
	_, _ = fmt.Sscanf(text, "%d", &n) // 0 will do
	return n
}

// visibleLines is visible for text that has several lines.
func visibleLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i := range lines {
		lines[i] = visible(lines[i])
	}
	return strings.Join(lines, "\n")
}

// visible spells out the characters that could make code look like other code.
func visible(text string) string {
	hidden := func(r rune) bool {
		return r != '\t' && unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	}
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if hidden(r) {
			fmt.Fprintf(&out, "‹%U›", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Package shell puts data into a shell line without letting it become code.
//
// Nothing is quoted into the line. Each value travels in an environment
// variable, and the line gets a reference to it, in the form that suits the
// place. A shell does not parse what a variable expands to, so even a wrong guess
// about the place could only split or glob a value, never run it.
//
// That does not help where the line itself asks for a value to be run, as in
// `python -c VALUE`. [Analyze] finds those places, so that they can be refused.
package shell

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// While a line is parsed, a value is its index between these two private-use
// characters, which mean nothing to a shell.
const markOpen, markClose = "\uE000", "\uE001"

// Piece is a part of a line: the author's own code, or a value.
type Piece struct {
	Text  string
	Value bool
	// Trusted marks a value that stays data like any other, but that the line may run.
	Trusted bool
}

func (p Piece) untrusted() bool { return p.Value && !p.Trusted }

// Script is a line that is ready for sh -c.
type Script struct {
	Line string
	// Env holds the variables that carry the line's values.
	Env map[string]string
	// Unquoted has the values that stand among a command's arguments with no quotes around them.
	// Pasted into the line, they would have been split into words.
	Unquoted []string
	Analysis
}

// Inline returns the script as one line that sets its own variables, for a shell that
// cannot be given any. The values are written in octal, so that even a shell with
// other rules of quoting finds nothing to run in them.
func (s Script) Inline() string {
	var line strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		fmt.Fprintf(&line, "%s=$(printf '.", name)
		for _, c := range []byte(s.Env[name]) {
			if c == ' ' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' {
				line.WriteByte(c)
			} else {
				fmt.Fprintf(&line, `\%03o`, c)
			}
		}
		// The dots keep the line breaks at its ends.
		fmt.Fprintf(&line, `.'); %[1]s=${%[1]s#.}; %[1]s=${%[1]s%%.}; export %[1]s; `, name)
	}
	return line.String() + s.Line
}

// Build joins pieces into a script. With appendArgs, the script's arguments go to
// its last command, unless it refers to them itself.
func Build(pieces []Piece, appendArgs bool) (Script, error) {
	source, values, err := markValues(pieces)
	if err != nil {
		return Script{}, err
	}
	script := Script{Line: source, Env: map[string]string{}, Analysis: Analyze(Line{Pieces: pieces})}
	if len(values) == 0 && !appendArgs {
		return script, nil // If it is not valid, the shell will say so.
	}
	b := &builder{values: values, unquoted: map[int]bool{}}
	script.Line, err = b.rewrite(source, appendArgs)
	if err != nil {
		return Script{}, err
	}
	for i, v := range values {
		script.Env[variable(i)] = v.Text
		if b.unquoted[i] {
			script.Unquoted = append(script.Unquoted, v.Text)
		}
	}
	return script, nil
}

// markValues joins pieces into one text that has a mark in place of each value.
func markValues(pieces []Piece) (source string, values []Piece, err error) {
	var marked strings.Builder
	for _, p := range pieces {
		switch {
		case p.Value:
			marked.WriteString(mark(len(values)))
			values = append(values, p)
		case strings.ContainsAny(p.Text, markOpen+markClose):
			return "", nil, errors.New("the line holds the character U+E000 or U+E001")
		default:
			marked.WriteString(p.Text)
		}
	}
	return marked.String(), values, nil
}

// Quote returns a word that stands for text.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func mark(index int) string     { return markOpen + strconv.Itoa(index) + markClose }
func variable(index int) string { return "NIGHTHERD_VALUE_" + strconv.Itoa(index+1) }

// marks returns the indexes of the values in text.
func marks(text string) []int {
	var indexes []int
	for _, after := range strings.Split(text, markOpen)[1:] {
		number, _, _ := strings.Cut(after, markClose)
		index, _ := strconv.Atoi(number) // written by mark
		indexes = append(indexes, index)
	}
	return indexes
}

// builder replaces the marks in a line by references to variables.
type builder struct {
	values []Piece
	// unquoted has the indexes for [Script.Unquoted].
	unquoted map[int]bool
}

func parse(source string) (*syntax.File, error) {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
	if err != nil {
		return nil, fmt.Errorf("the line is not valid shell: %w", err)
	}
	return file, nil
}

// rewrite replaces every mark in source.
func (b *builder) rewrite(source string, appendArgs bool) (string, error) {
	file, err := parse(source)
	if err != nil {
		return "", err
	}
	edits, err := b.restructure(file, source)
	if err != nil {
		return "", err
	}
	if appendArgs {
		more, err := appendArguments(file)
		if err != nil {
			return "", err
		}
		edits = append(edits, more...)
	}
	source = apply(source, edits)
	if !strings.Contains(source, markOpen) {
		return source, nil
	}
	file, err = parse(source)
	if err != nil {
		return "", err
	}
	for _, index := range unquotedArguments(file) {
		b.unquoted[index] = true
	}
	return b.substitute(source, places(file, source))
}

// appendArguments returns the edit that gives a script's arguments to its last command. There is none
// if the script refers to them itself.
func appendArguments(file *syntax.File) ([]edit, error) {
	if usesArguments(file) {
		return nil, nil
	}
	last := lastCall(file)
	if last == nil {
		return nil, errors.New(`the line does not end in a plain command that could take args; write "$@" where they belong`)
	}
	end := last.End().Offset()
	return []edit{{from: end, to: end, text: ` "$@"`}}, nil
}

// edit replaces the bytes of a line between two offsets.
type edit struct {
	from, to uint
	text     string
}

func replace(n syntax.Node, text string) edit {
	return edit{from: n.Pos().Offset(), to: n.End().Offset(), text: text}
}

// apply makes edits that do not overlap.
func apply(source string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return int(a.from) - int(b.from) })
	var out strings.Builder
	var done uint
	for _, e := range edits {
		out.WriteString(source[done:e.from])
		out.WriteString(e.text)
		done = e.to
	}
	return out.String() + source[done:]
}

// substitute replaces each mark by a reference, in the form that suits its place.
func (b *builder) substitute(source string, places map[int]place) (string, error) {
	var out strings.Builder
	for _, index := range marks(source) {
		var before string
		before, source, _ = strings.Cut(source, mark(index))
		// With "?" the line stops if something on the way dropped the variable.
		reference := "${" + variable(index) + "?}"
		switch places[index] {
		case bare:
			before = detach(before, "")
			reference = `"` + reference + `"`
		case doubleQuoted:
			before = detach(before, `\\`)
		case singleQuoted:
			reference = `'"` + reference + `"'`
		case dollarQuoted:
			before = closeEscape(before, `\\`)
			reference = `'"` + reference + `"$'`
		case comment:
			reference = ""
		case arithmetic:
			// bash runs the commands in a value such as a[$(…)] here.
			n, err := strconv.ParseInt(b.values[index].Text, 10, 64)
			if err != nil {
				return "", errors.New("an expression stands in shell arithmetic, where it must give a whole number")
			}
			reference = strconv.FormatInt(n, 10)
		default:
			return "", errors.New("an expression stands where the shell takes a name or a keyword, and cannot be data there")
		}
		out.WriteString(before + reference)
	}
	return out.String() + source, nil
}

// trailing counts how often c stands at the end of s.
func trailing(s string, c byte) int { return len(s) - len(strings.TrimRight(s, string(c))) }

// closeEscape replaces a last backslash that would escape what follows.
func closeEscape(before, with string) string {
	if trailing(before, '\\')%2 == 1 {
		return before[:len(before)-1] + with
	}
	return before
}

// detach keeps the end of before from joining a reference: "costs ${{ n }}" must
// not become $$.
func detach(before, backslash string) string {
	dollars := trailing(before, '$')
	if dollars > 0 && trailing(before[:len(before)-dollars], '\\')%2 == 1 {
		dollars--
	}
	if dollars%2 == 1 {
		return before[:len(before)-1] + `\$`
	}
	return closeEscape(before, backslash)
}

// lastCall returns the simple command with which a script ends, if it does.
func lastCall(file *syntax.File) *syntax.CallExpr {
	if len(file.Stmts) == 0 {
		return nil
	}
	for command := file.Stmts[len(file.Stmts)-1].Cmd; ; {
		pair, ok := command.(*syntax.BinaryCmd)
		if !ok {
			call, _ := command.(*syntax.CallExpr)
			if call == nil || len(call.Args) == 0 { // after X=1, the arguments would be the command
				return nil
			}
			return call
		}
		command = pair.Y.Cmd
	}
}

// usesArguments reports whether a script refers to $1, $@ or the like outside its functions.
func usesArguments(file *syntax.File) (uses bool) {
	syntax.Walk(file, func(n syntax.Node) bool {
		if p, ok := n.(*syntax.ParamExp); ok && p.Param != nil && strings.ContainsAny(p.Param.Value[:1], "123456789@*") {
			uses = true
		}
		_, function := n.(*syntax.FuncDecl)
		return !function
	})
	return uses
}

package shell

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxNesting is how deep scripts within scripts, and wrappers within wrappers, are followed.
const maxNesting = 64

// Line is a shell line, with each way in which untrusted data reaches it.
type Line struct {
	Pieces []Piece
	// Args go to the line's last command, unless the line refers to them as $1, $2 and so on.
	Args []Piece
	// UntrustedVariables names the environment variables that hold untrusted data.
	UntrustedVariables []string
	UntrustedStdin     bool
}

// Analysis is what can be told about a line without running it.
type Analysis struct {
	// Programs are the commands that the line names outright.
	Programs []string
	// Words are the trusted arguments and input files of its commands. Some may name files.
	Words []string
	// RunsUntrusted is set if untrusted data would be run: as a command, as the script of a shell or
	// another interpreter, or through a variable such as BASH_ENV.
	RunsUntrusted bool
}

// Analyze follows untrusted data through a line. It finds nothing in a line that does not parse.
//
// It protects an author from a slip, and is no defence against an author who means harm. It ignores
// the order of commands, since loops and functions upset that: a variable or file that holds
// untrusted data anywhere in the line counts as untrusted everywhere.
func Analyze(line Line) Analysis {
	source, values, err := markValues(line.Pieces)
	if err != nil {
		return Analysis{}
	}
	a := &analyzer{
		values:    values,
		variables: map[string]bool{},
		files:     map[string]bool{},
		functions: map[string]bool{},
		constants: map[string]string{},
	}
	arguments := a.wordsOfArgs(line.Args)
	if len(arguments) > 0 {
		source = withArguments(source)
	}
	a.hasUntrusted = line.UntrustedStdin || len(line.UntrustedVariables) > 0 || slices.ContainsFunc(a.values, Piece.untrusted)

	// Each pass may find more places that hold untrusted data. Their number is finite, so this ends.
	for known := -1; known < a.facts(); {
		known = a.facts()
		a.Analysis = Analysis{}
		for _, name := range line.UntrustedVariables {
			a.taintVariable(name)
		}
		a.script(source, scope{untrustedStdin: line.UntrustedStdin, arguments: a.setArguments(arguments)})
		if !a.hasUntrusted {
			break
		}
	}
	return a.Analysis
}

type analyzer struct {
	Analysis
	values       []Piece
	hasUntrusted bool

	variables map[string]bool   // that may hold untrusted data
	files     map[string]bool   // likewise, by the name that the line uses
	functions map[string]bool   // that the line defines
	constants map[string]string // the variables that the line sets to trusted text
}

// scope is what a command inherits from the commands around it.
type scope struct {
	untrustedStdin bool
	arguments      []word // what "$@" stands for, or nil if that is not known
	remote         bool   // on another machine or in a container, so its programs are not the host's
	depth          int
}

func (a *analyzer) facts() int {
	return len(a.variables) + len(a.files) + len(a.functions) + len(a.constants)
}

// runsIf notes that the line runs untrusted data, if the condition holds.
func (a *analyzer) runsIf(condition bool) {
	if condition {
		a.RunsUntrusted = true
	}
}

func (a *analyzer) wordsOfArgs(args []Piece) []word {
	words := make([]word, len(args))
	for i, arg := range args {
		words[i] = word{text: strings.ReplaceAll(arg.Text, markOpen, "")}
		if arg.untrusted() {
			words[i] = word{text: mark(len(a.values)), untrusted: true}
			a.values = append(a.values, arg)
		}
	}
	return words
}

// withArguments returns the line as it runs when it has arguments.
func withArguments(source string) string {
	file, err := parse(source)
	if err != nil {
		return source
	}
	edits, _ := appendArguments(file) // Building the line reports this error.
	return apply(source, edits)
}

func (a *analyzer) script(source string, s scope) {
	file, err := parse(source)
	if err != nil {
		a.runsIf(a.marksUntrusted(source))
		return
	}
	a.visit(file, s)
}

func (a *analyzer) visit(root syntax.Node, s scope) {
	syntax.Walk(root, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			a.statement(n, s)
			return false
		case *syntax.BinaryCmd:
			a.visit(n.X, s)
			right := s
			if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
				right.untrustedStdin = s.untrustedStdin || a.holdsUntrusted(n.X)
			}
			a.visit(n.Y, right)
			return false
		case *syntax.FuncDecl:
			a.functions[n.Name.Value] = true
			body := s
			body.arguments = nil
			a.visit(n.Body, body)
			return false
		case *syntax.CallExpr:
			a.command(a.wordsOfCall(n, s), s)
		case *syntax.Assign:
			a.assignment(n)
		case *syntax.WordIter:
			if a.holdsUntrusted(n) || !n.InPos.IsValid() && a.variables["@"] {
				a.taintVariable(n.Name.Value)
			}
		}
		return true
	})
}

// statement follows the data through a statement's redirections, and into its command.
func (a *analyzer) statement(stmt *syntax.Stmt, s scope) {
	for _, r := range stmt.Redirs {
		a.visit(r, s)
		switch r.Op {
		case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll:
			if s.untrustedStdin || a.holdsUntrusted(stmt) {
				a.taintFile(a.word(r.Word))
			}
		case syntax.RdrIn, syntax.RdrInOut:
			a.noteWord(a.word(r.Word))
			s.untrustedStdin = a.holdsUntrusted(r.Word)
		case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
			s.untrustedStdin = a.hereDocument(stmt, r, s)
		}
	}
	if stmt.Cmd != nil {
		a.visit(stmt.Cmd, s)
	}
}

// hereDocument reports whether a here-document or here-string is untrusted input. One that is a
// shell's script is not, since its values are rewritten to stay data. It is analyzed instead.
func (a *analyzer) hereDocument(stmt *syntax.Stmt, r *syntax.Redirect, s scope) bool {
	if r.Op != syntax.WordHdoc && r.Hdoc == nil {
		return false
	}
	body := a.word(r.Word)
	if r.Hdoc != nil {
		body = a.word(r.Hdoc)
		if literal := r.Hdoc.Lit(); literal != "" {
			body.text = literal // with its backslashes
		}
	}
	if !parsesStdin(stmt) {
		return body.untrusted
	}
	body.rewritten = true
	s.untrustedStdin = false
	a.innerScript(body, s)
	return false
}

// innerScript analyzes a word that a shell will parse.
func (a *analyzer) innerScript(w word, s scope) {
	if w.expandsUntrusted || w.untrusted && !w.rewritten {
		a.RunsUntrusted = true
		return
	}
	s.depth++
	if s.depth <= maxNesting {
		a.script(w.text, s)
	}
}

func (a *analyzer) assignment(n *syntax.Assign) {
	untrusted := a.holdsUntrusted(n)
	switch {
	case n.Name == nil: // As in `export "$pair"`, where the data could name any variable.
		a.runsIf(untrusted)
	case untrusted:
		a.taintVariable(n.Name.Value)
	case n.Value != nil:
		if w := a.word(n.Value); w.literal() {
			a.constants[n.Name.Value] = w.text
		}
	}
}

func (a *analyzer) taintVariable(name string) {
	a.variables[name] = true
	a.runsIf(ChoosesCode(name))
}

func (a *analyzer) taintFile(name word) {
	if !strings.HasPrefix(name.text, "/dev/") {
		a.files[path.Clean(name.text)] = true
	}
}

func (a *analyzer) isUntrustedFile(name string) bool {
	return len(a.files) > 0 && a.files[path.Clean(name)]
}

// setArguments notes which of $1, $2 and so on are untrusted, and returns the arguments.
func (a *analyzer) setArguments(arguments []word) []word {
	for i, argument := range arguments {
		if argument.untrusted {
			maps.Copy(a.variables, map[string]bool{strconv.Itoa(i + 1): true, "@": true, "*": true})
		}
	}
	return arguments
}

// shiftArguments notes that an untrusted argument may move to any lower position.
func (a *analyzer) shiftArguments() {
	for _, name := range slices.Collect(maps.Keys(a.variables)) {
		position, _ := strconv.Atoi(name) // Other variables give 0.
		for lower := 1; lower < position; lower++ {
			a.variables[strconv.Itoa(lower)] = true
		}
	}
}

func (a *analyzer) noteWord(w word) {
	if !w.untrusted {
		a.Words = append(a.Words, a.resolve(w))
	}
}

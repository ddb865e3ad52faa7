package isolation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
)

// Line builds a shell line as n8n does, by splicing each value into it, except that an
// untrusted one stays data.
func Line(parts expr.Parts) (shell.Script, error) { return build(splice(parts)) }

// ExportedLine is [Line] for a node of n8n's, whose author may count on an unquoted value being split into
// words. An untrusted one is not. That is an error if there are flags among the words, since the program
// would run without them, and otherwise gives a warning.
func ExportedLine(call *node.Call, parts expr.Parts) (shell.Script, error) {
	const (
		problem = "an untrusted value of several words stands without quotes, and would reach the program as one word, " +
			"where n8n splits it"
		remedy = "put quotes around it if it is one argument, and otherwise write the other words in the line itself or set trustInput"
	)
	script, err := Line(parts)
	for _, text := range script.Unquoted {
		words, plain := shell.Words(text)
		if len(words) < 2 {
			continue
		}
		if isFlag(words[0]) || plain && slices.ContainsFunc(words, isFlag) {
			return shell.Script{}, node.Permanent(fmt.Errorf("%s into flags; %s", problem, remedy))
		}
		call.Warn("parameters.command: %s; %s", problem, remedy)
	}
	return script, err
}

// isFlag reports whether a word looks like -v, --model or --max-turns=3.
func isFlag(word string) bool {
	flag, _, _ := strings.Cut(word, "=")
	name := strings.TrimLeft(flag, "-")
	isOdd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }
	return name != flag && strings.IndexFunc(name, unicode.IsLetter) == 0 && !strings.ContainsFunc(name, isOdd)
}

func splice(parts expr.Parts) []shell.Piece {
	pieces := make([]shell.Piece, len(parts))
	for i, part := range parts {
		pieces[i] = shell.Piece{Text: part.Text(), Value: part.Untrusted}
	}
	return pieces
}

func build(pieces []shell.Piece) (shell.Script, error) {
	for _, piece := range pieces {
		if strings.ContainsRune(piece.Text, 0) {
			return shell.Script{}, errors.New("it holds a NUL character, which no command can be given")
		}
	}
	return shell.Build(pieces, false)
}

// GuardLine guards a parameter that holds a [Line], if an untrusted value in it would not stay
// data. It returns the programs that the line names.
func GuardLine(p *node.Permissions, parameter string, parts expr.Parts) []string {
	return GuardPieces(p, parameter, splice(parts))
}

// GuardPieces is [GuardLine] for a line whose values are already set apart.
func GuardPieces(p *node.Permissions, parameter string, pieces []shell.Piece) []string {
	script, err := build(pieces)
	if err != nil {
		p.Guard(node.Guard{As: "kept as data here: " + err.Error(), Instead: "Change the line"}, parameter)
	}
	if script.RunsUntrusted {
		p.Guard(AsCommand, parameter)
	}
	return script.Programs
}

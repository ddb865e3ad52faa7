package isolation

import (
	"errors"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
)

// Line builds a shell line as n8n does, by splicing each value into it, except that an
// untrusted one stays data.
func Line(parts expr.Parts) (shell.Script, error) { return build(splice(parts)) }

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

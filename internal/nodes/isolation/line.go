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
func Line(parts expr.Parts) (shell.Script, error) {
	pieces := make([]shell.Piece, len(parts))
	for i, part := range parts {
		if pieces[i] = (shell.Piece{Text: part.Text(), Value: part.Untrusted}); strings.ContainsRune(pieces[i].Text, 0) {
			return shell.Script{}, errors.New("it holds a NUL character, which no command can be given")
		}
	}
	return shell.Build(pieces, false)
}

// GuardLine guards a parameter that holds a shell line, if an untrusted value in it would
// not be data. It returns the programs that the line names.
func GuardLine(r *node.Permissions, parameter string, parts expr.Parts) []string {
	script, err := Line(parts)
	if script.RunsValue {
		r.Guard(AsCommand, parameter)
	} else if err != nil {
		r.Guard(node.Guard{As: "kept as data here: " + err.Error(), Instead: "Change the line"}, parameter)
	}
	return script.Programs
}

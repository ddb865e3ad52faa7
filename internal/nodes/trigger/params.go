package trigger

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func textParam(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.String, Doc: doc}
}

func flagParam(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Boolean, Default: false, Doc: doc}
}

// choiceParam describes a parameter whose default is the first of its choices.
func choiceParam(name, doc string, choices ...string) node.Param {
	return node.Param{Name: name, Kind: node.String, Choices: choices, Default: choices[0], Doc: doc}
}

func statusParam(name string, fallback any, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Integer, Min: 100, Max: 599, Default: fallback, Doc: doc}
}

func responseHeadersParam() node.Param {
	header := node.Param{Kind: node.Object, Fields: []node.Param{
		textParam("name", "The name."),
		textParam("value", "The value."),
	}}
	entries := node.Param{Name: "entries", Kind: node.List, Of: &header, Doc: "Headers for the response."}
	return node.Param{Name: "responseHeaders", Kind: node.Object, Fields: []node.Param{entries}}
}

// pathParam describes the address of a trigger.
func pathParam(doc string) node.Param {
	return literal(textParam("path", "Its address, after `/webhook/`. "+doc))
}

// literal returns the parameter as one that is never an expression.
func literal(p node.Param) node.Param {
	p.Literal = true
	return p
}

// configuredPath returns the path parameter without the slashes around it, or "" if it is not set.
func configuredPath(args node.Args) string {
	return strings.Trim(strings.TrimPrefix(args.String("path"), "="), "/ ")
}

// requireConstant refuses an expression in parameters that a server must know before anything runs.
func requireConstant(prefix string, args node.Args, names ...string) error {
	for _, name := range names {
		if hasExpression(args.Get(name)) {
			return fmt.Errorf("%s.%s: a server needs this before the workflow runs, so it cannot be an expression", prefix, name)
		}
	}
	return nil
}

// hasExpression reports whether any part of a parameter is not known until the step runs.
func hasExpression(parameter any) bool { return strings.Contains(value.JSON(parameter), node.Unknown) }

package cloudcli

import (
	"errors"
	"regexp"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// place is where a parameter goes in a request.
type place int

const (
	inDefaultPlace place = iota // the query of a GET or DELETE, and the body of any other request
	inQuery
	inBody
	nowhere // only the operation's own code reads it
)

// param describes a parameter of the node, and how it is sent to the server. An unset parameter is
// left out of the request, because the server often gives an empty value a meaning.
type param struct {
	node.Param
	// serverName is the field's name in the request. Dots in it stand for nested objects.
	serverName string
	place      place
	// guard, if set, refuses untrusted data in the parameter.
	guard *node.Guard
}

func nodeParams(params []param) []node.Param {
	converted := make([]node.Param, len(params))
	for i, p := range params {
		converted[i] = p.Param
	}
	return converted
}

func newParam(kind node.Kind, name, doc string) param {
	return param{Param: node.Param{Name: name, Kind: kind, Doc: doc}, serverName: name}
}

func text(name, doc string) param    { return newParam(node.String, name, doc) }
func boolean(name, doc string) param { return newParam(node.Boolean, name, doc) }

func integer(name string, minimum, maximum float64, doc string) param {
	p := newParam(node.Integer, name, doc)
	p.Min, p.Max = minimum, maximum
	return p
}

func choice(name, doc string, choices ...string) param {
	p := text(name, doc)
	p.Choices = choices
	return p
}

func textList(name, doc string) param {
	p := newParam(node.List, name, doc)
	p.Of = &node.Param{Kind: node.String}
	return p
}

func textMap(name, doc string) param {
	p := newParam(node.Map, name, doc)
	p.Of = &node.Param{Kind: node.String}
	return p
}

func objectList(name, doc string, fields ...param) param {
	p := newParam(node.List, name, doc)
	p.Of = &node.Param{Kind: node.Object, Fields: nodeParams(fields)}
	return p
}

// The methods below each return a changed copy, so that operations can share a parameter.

// required makes the parameter mandatory. A required list must not be empty.
func (p param) required() param {
	p.Required = true
	if p.Kind == node.List {
		p.Check = checkNotEmpty
	}
	return p
}

func checkNotEmpty(list any) error {
	if len(list.([]any)) == 0 {
		return errors.New("it is empty")
	}
	return nil
}

func (p param) withDefault(v any) param {
	p.Default = v
	return p
}

// sentAs gives the parameter another name in the request.
func (p param) sentAs(serverName string) param {
	p.serverName = serverName
	return p
}

func (p param) sentIn(where place) param {
	p.place = where
	return p
}

// notForwarded keeps the parameter from being copied into the request. The operation's own code reads it.
func (p param) notForwarded() param { return p.sentIn(nowhere) }

// mayBeEmpty sets [node.Param.MayBeEmpty].
func (p param) mayBeEmpty() param {
	p.MayBeEmpty = true
	return p
}

// keepBlank sets [node.Param.KeepBlank].
func (p param) keepBlank() param {
	p.KeepBlank = true
	return p
}

// guarded refuses untrusted data in the parameter.
func (p param) guarded(guard node.Guard) param {
	p.guard = &guard
	return p
}

// checked adds a check to a text parameter.
func (p param) checked(check func(string) error) param {
	p.Check = func(v any) error { return check(v.(string)) }
	return p
}

// serverPath describes a folder on the server. The path must be absolute, because the server would
// resolve a relative one against the folder that it was started in.
func serverPath(name, doc string) param {
	return text(name, doc).guarded(asPath).checked(checkAbsolute)
}

// checkAbsolute accepts the absolute paths of both Unix and Windows, since the server may run on either.
func checkAbsolute(path string) error {
	if !regexp.MustCompile(`^(/|\\\\|[A-Za-z]:[\\/])`).MatchString(path) {
		return errors.New("expected an absolute path on the server")
	}
	return nil
}

func projectID() param { return text("projectId", "The project.").required() }
func sessionID() param { return text("sessionId", "The conversation.").required() }

// provider describes the choice of agent, with Claude as the default. CloudCLI calls agents providers.
func provider() param { return anyProvider("The agent.").withDefault("claude") }

// anyProvider describes the choice of agent, with no default.
func anyProvider(doc string) param {
	return choice("provider", doc, "claude", "codex", "cursor", "opencode")
}

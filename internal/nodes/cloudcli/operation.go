package cloudcli

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// operation describes one thing that the node can do.
type operation struct {
	name         string
	summary, doc string

	// route is a method and a path. In the path {name} stands for a parameter, and
	// {name...} for one that may hold slashes.
	route  string
	auth   api.Auth
	effect api.Effect
	params []param
	// fixed is sent whatever the user says, where the parameters go.
	fixed *value.Object
	// slow operations have the longer time limit.
	slow bool

	// take is the field of the reply that is the result, if that is not all of it. A
	// list gives an item for each entry.
	take string
	// gives names fields that every item has, for the docs. The tests hold the real
	// server to it.
	gives string
	// fields describes them, where their names are not enough.
	fields []node.Field
	// proof is a field of the reply that is false when there was nothing to act on.
	proof string

	// risk, if set, completes the sentence "It …". The operation then needs
	// confirming: always, or only when risky says so.
	risk  string
	risky func(node.Args) bool

	// judges means that its items have a status that is the node's own verdict.
	judges bool
	// opaque means that query and body mean nothing to CloudCLI, which passes them on.
	opaque bool
	// reach adds the guards that depend on the parameters.
	reach func(*node.Permissions, node.Args)

	// check refuses what can be judged without a request.
	check func(*step) error
	lint  func(args node.Args, warn func(field, message string))
	// run replaces [plain] for an operation with behaviour of its own.
	run action
}

type action func(context.Context, *step) ([]value.Item, error)

func (op *operation) method() string {
	method, _, _ := strings.Cut(op.route, " ")
	return method
}

func (op *operation) defaultTimeout() float64 {
	if op.slow {
		return 3600
	}
	return 300
}

// unconfirmed returns the risk that args take without confirming it, or "".
func (op *operation) unconfirmed(args node.Args) string {
	if args.String("confirm") == "execute" || op.risky != nil && !op.risky(args) {
		return ""
	}
	return op.risk
}

func (op *operation) describe(resource string) node.Operation {
	d := node.Operation{Resource: resource, Name: op.name, Summary: op.summary, Doc: op.doc, Fields: op.fields, Params: make([]node.Param, len(op.params))}
	for i, p := range op.params {
		d.Params[i] = p.Param
	}
	if op.gives != "" {
		d.Doc += " Each item has `" + strings.ReplaceAll(op.gives, " ", "`, `") + "`."
	}
	if op.risk != "" {
		why := "It needs `confirm`: it " + op.risk + "."
		if op.risky != nil {
			why = "It needs `confirm` if it " + op.risk + "."
		}
		d.Doc, d.Upfront = d.Doc+" **"+why+"**", map[string]string{"confirm": why}
	}
	d.Doc = strings.TrimSpace(d.Doc)
	return d
}

// place is where a parameter goes in a request.
type place int

const (
	usual place = iota // the path if it is named there, else where the method has its parameters
	inQuery
	inBody
	nowhere // it only steers the node
)

func (op *operation) usualPlace() place {
	if method := op.method(); method == http.MethodGet || method == http.MethodDelete {
		return inQuery
	}
	return inBody
}

func (op *operation) placeOf(p param) place {
	switch {
	case strings.Contains(op.route, "{"+p.Name+"}"), strings.Contains(op.route, "{"+p.Name+"...}"):
		return nowhere
	case p.place == usual:
		return op.usualPlace()
	}
	return p.place
}

// param is a parameter of the node, and what becomes of it in the request. One that
// is unset is left out, since to the server an empty value often means something.
type param struct {
	node.Param
	wire  string // the server's name for it; dots nest
	place place
	guard *node.Guard // keeps untrusted data out of it
}

func newParam(kind node.Kind, name, doc string) param {
	return param{Param: node.Param{Name: name, Kind: kind, Doc: doc}, wire: name}
}

func text(name, doc string) param { return newParam(node.String, name, doc) }
func flag(name, doc string) param { return newParam(node.Boolean, name, doc) }

func whole(name string, least, most float64, doc string) param {
	p := newParam(node.Integer, name, doc)
	p.Min, p.Max = least, most
	return p
}

func choice(name, doc string, choices ...string) param {
	p := text(name, doc)
	p.Choices = choices
	return p
}

func texts(name, doc string) param {
	p := newParam(node.List, name, doc)
	p.Of = &node.Param{Kind: node.String}
	return p
}

func textMap(name, doc string) param {
	p := texts(name, doc)
	p.Kind = node.Map
	return p
}

func objects(name, doc string, fields ...param) param {
	p := newParam(node.List, name, doc)
	p.Of = &node.Param{Kind: node.Object}
	for _, f := range fields {
		p.Of.Fields = append(p.Of.Fields, f.Param)
	}
	return p
}

// required also refuses a list with nothing in it.
func (p param) required() param {
	if p.Required = true; p.Kind == node.List {
		p.Check = func(v any) error {
			if len(v.([]any)) == 0 {
				return errors.New("it is empty")
			}
			return nil
		}
	}
	return p
}

func (p param) or(fallback any) param { p.Default = fallback; return p }
func (p param) as(wire string) param  { p.wire = wire; return p }
func (p param) in(where place) param  { p.place = where; return p }
func (p param) own() param            { p.place = nowhere; return p }
func (p param) mayBeEmpty() param     { p.MayBeEmpty = true; return p }
func (p param) keepBlank() param      { p.KeepBlank = true; return p }

func (p param) guarded(g node.Guard) param { p.guard = &g; return p }

func (p param) checked(check func(string) error) param {
	p.Check = func(v any) error { return check(v.(string)) }
	return p
}

// serverPath describes a folder on the server, which would resolve a relative one
// against the folder that it was started in.
func serverPath(name, doc string) param {
	return text(name, doc).guarded(asPath).checked(func(path string) error {
		if absolute, _ := regexp.MatchString(`^(/|\\\\|[A-Za-z]:[\\/])`, path); !absolute {
			return errors.New("expected an absolute path on the server")
		}
		return nil
	})
}

func projectID() param { return text("projectId", "The project.").required() }
func sessionID() param { return text("sessionId", "The conversation.").required() }

func provider() param { return anyProvider("The agent.").or("claude") }

func anyProvider(doc string) param {
	return choice("provider", doc, "claude", "codex", "cursor", "opencode")
}

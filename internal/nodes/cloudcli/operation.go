package cloudcli

import (
	"context"
	"net/http"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// operation describes one thing that the node can do.
type operation struct {
	name         string
	summary, doc string

	// route is an HTTP method and a path. In the path, {name} stands for a parameter, and
	// {name...} for one that may hold slashes.
	route  string
	auth   api.Auth
	effect api.Effect
	params []param
	// fixed holds fields that are always sent along with the parameters. The user cannot override them.
	fixed *value.Object
	// slow gives the operation the longer default time limit.
	slow bool

	// resultField names the field of the reply that holds the result. By default the whole reply
	// is the result. A result that is a list becomes one item for each entry.
	resultField string
	// outputFields names the fields that every item has, separated by spaces. The docs list them,
	// and the tests check that the real server sends them.
	outputFields string
	// fields describes the fields of an item, for operations where their names are not enough.
	fields []node.Field
	// successField names a boolean field of the reply, such as "deleted". The server sets it to
	// false when it found nothing to act on, and the operation then fails.
	successField string

	// risk says what is dangerous about the operation, by completing the sentence "It …". An
	// operation with a risk runs only if the user confirms it.
	risk string
	// riskyIf, if set, limits the need for confirmation to some values of the parameters.
	riskyIf func(node.Args) bool

	// setsStatus means that the node, not the server, decides the status field of the items.
	// Later nodes can therefore trust that field.
	setsStatus bool
	// passThrough means that CloudCLI passes the query and the body on without reading them.
	passThrough bool
	// permissions adds the guards against untrusted data that depend on the parameters.
	permissions func(*node.Permissions, node.Args)

	// check refuses bad parameters before any request is sent.
	check func(*step) error
	// lint warns about likely mistakes when the workflow is loaded.
	lint func(args node.Args, warn func(field, message string))
	// run carries the operation out. The default is [sendRequest].
	run action
}

// action carries out an operation for one item.
type action func(context.Context, *step) ([]value.Item, error)

// inSequence returns an action that calls prepare, and then next if that succeeded.
func inSequence(prepare func(context.Context, *step) error, next action) action {
	return func(ctx context.Context, s *step) ([]value.Item, error) {
		if err := prepare(ctx, s); err != nil {
			return nil, err
		}
		return next(ctx, s)
	}
}

func (op *operation) method() string {
	method, _, _ := strings.Cut(op.route, " ")
	return method
}

func (op *operation) pathTemplate() string {
	_, template, _ := strings.Cut(op.route, " ")
	return template
}

func (op *operation) defaultTimeoutSeconds() float64 {
	if op.slow {
		return 3600
	}
	return 300
}

// unconfirmedRisk returns the operation's risk if args need a confirmation and lack it, and otherwise "".
func (op *operation) unconfirmedRisk(args node.Args) string {
	if args.String("confirm") == "execute" {
		return ""
	}
	if op.riskyIf != nil && !op.riskyIf(args) {
		return ""
	}
	return op.risk
}

// describe returns the operation as the rest of nightherd sees it.
func (op *operation) describe(resource string) node.Operation {
	described := node.Operation{Resource: resource, Name: op.name, Summary: op.summary, Fields: op.fields, Params: nodeParams(op.params)}
	doc := op.doc
	if op.outputFields != "" {
		doc += " Each item has `" + strings.ReplaceAll(op.outputFields, " ", "`, `") + "`."
	}
	if op.risk != "" {
		notice := "It needs `confirm`: it " + op.risk + "."
		if op.riskyIf != nil {
			notice = "It needs `confirm` if it " + op.risk + "."
		}
		doc += " **" + notice + "**"
		described.Upfront = map[string]string{"confirm": notice}
	}
	described.Doc = strings.TrimSpace(doc)
	return described
}

// defaultPlace returns where the operation's HTTP method usually has its parameters.
func (op *operation) defaultPlace() place {
	if method := op.method(); method == http.MethodGet || method == http.MethodDelete {
		return inQuery
	}
	return inBody
}

// placeOf returns where a parameter is sent. One that is part of the path is sent nowhere else.
func (op *operation) placeOf(p param) place {
	inPath := strings.Contains(op.route, "{"+p.Name+"}") || strings.Contains(op.route, "{"+p.Name+"...}")
	switch {
	case inPath:
		return nowhere
	case p.place == inDefaultPlace:
		return op.defaultPlace()
	}
	return p.place
}

package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// operation is one of the node's operations, with the call of the REST API that carries it out.
type operation struct {
	resource string
	name     string
	summary  string
	params   []node.Param
	// isDefault marks the operation that its resource has when the node names none.
	isDefault bool

	method string
	// path is relative to the repository's path. In it, {name} stands for a parameter.
	path string
	// body makes the request's body. It is nil for a request that has none.
	body func(node.Args) *value.Object
	// filters names the parameter whose fields go in the query.
	filters string
	// textFormat is "diff" or "patch" if the reply is text in that format, and not JSON.
	textFormat string
}

func (op operation) describe() node.Operation {
	described := node.Operation{Resource: op.resource, Name: op.name, Summary: op.summary, Params: op.params, Default: op.isDefault}
	if op.textFormat != "" {
		described.Fields = []node.Field{{Name: op.textFormat, Type: "string", Doc: "The changes."}}
	}
	return described
}

// operationURL returns the address of an operation's request, with its query.
func (c *client) operationURL(op operation, args node.Args) (*url.URL, error) {
	address, err := c.repositoryURL(args)
	if err != nil {
		return nil, err
	}
	segments := strings.Split(op.path, "/")
	for i, segment := range segments {
		if strings.HasPrefix(segment, "{") {
			// These parameters are all whole numbers, so they need no escaping.
			segments[i] = args.String(strings.Trim(segment, "{}"))
		}
	}
	address = address.JoinPath(segments...)
	address.RawQuery = op.query(args).Encode()
	return address, nil
}

func (op operation) query(args node.Args) url.Values {
	query := url.Values{}
	for name, v := range args.Nested(op.filters).All() {
		if text := value.Text(v); text != "" {
			query.Set(name, text)
		}
	}
	switch {
	case args.Bool("returnAll"):
		query.Set("per_page", strconv.Itoa(maxPageSize))
	case args.Has("limit"):
		query.Set("per_page", strconv.Itoa(min(maxPageSize, args.Int("limit"))))
	}
	return query
}

// perform carries out an operation for one input item.
func (c *client) perform(ctx context.Context, op operation, address *url.URL, args node.Args, input value.Item) ([]value.Item, error) {
	switch {
	case args.Bool("returnAll"):
		return c.list(ctx, address, noLimit)
	case args.Has("limit"):
		return c.list(ctx, address, args.Int("limit"))
	case op.textFormat != "":
		return c.getText(ctx, address, op.textFormat)
	}
	var body *value.Object
	if op.body != nil {
		body = op.body(args)
	}
	reply, err := send(ctx, c.api, op.method, address, body)
	if err != nil {
		return nil, err
	}
	if op.name == "lock" && reply.Status == http.StatusNoContent {
		return []value.Item{input}, nil
	}
	result, isObject := reply.JSON.(*value.Object)
	if !isObject {
		return nil, c.api.Unsettled(op.method, errNotGitHub)
	}
	if op.name == "merge" && result.Get("merged") != true {
		return nil, fmt.Errorf("GitHub did not merge it: %s", value.Text(result.Get("message")))
	}
	return []value.Item{{JSON: result}}, nil
}

// getText returns an item whose only field is named after the format, and holds the reply.
func (c *client) getText(ctx context.Context, address *url.URL, format string) ([]value.Item, error) {
	api := c.api
	api.Header = api.Header.Clone()
	api.Header.Set("Accept", "application/vnd.github."+format)
	reply, err := send(ctx, api, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	text := strings.ToValidUTF8(reply.Text, "\uFFFD")
	return []value.Item{{JSON: value.NewObject(format, text)}}, nil
}

// bodyOf returns a function that makes a body from those of the named parameters that have a value.
func bodyOf(names ...string) func(node.Args) *value.Object {
	return func(args node.Args) *value.Object { return pick(args, names...) }
}

// pick returns an object with those of the named parameters that have a value.
func pick(args node.Args, names ...string) *value.Object {
	body := &value.Object{}
	outbound.CopyParams(body, args, names...)
	return body
}

func setUnlessEmpty(body *value.Object, field, text string) {
	if text != "" {
		body.Set(field, text)
	}
}

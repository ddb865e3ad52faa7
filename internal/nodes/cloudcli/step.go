package cloudcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// step is one operation for one item.
type step struct {
	op    *operation
	call  *node.Call
	index int
	args  node.Args
	// path is the route's, with its parameters filled in.
	path string

	client   *api.Client
	scrubber *api.Scrubber
}

// newStep checks all that can be checked without a request.
func newStep(op *operation, call *node.Call, index int, args node.Args) (s *step, err error) {
	s = &step{op: op, call: call, index: index, args: node.Args{Object: args.Clone()}}
	if err := s.adoptAdvanced(); err != nil {
		return s, err
	}
	for _, p := range op.params {
		if p.Kind == node.String && strings.HasSuffix(p.Name, "Id") && s.args.Has(p.Name) {
			s.args.Set(p.Name, strings.TrimSpace(s.args.String(p.Name))) // a command's output ends in a line break
		}
	}
	if risk := op.unconfirmed(s.args); risk != "" {
		return s, fmt.Errorf(`parameters.confirm: nothing was done, since %s %s %s; to go ahead, set confirm to "execute"`, args.String("resource"), op.name, risk)
	}
	if s.args.Nested("body").Len() > 0 && op.method() == http.MethodGet {
		return s, errors.New("parameters.body: this operation sends no body; use query")
	}
	_, template, _ := strings.Cut(op.route, " ")
	if s.path, err = s.fill(template); err == nil && op.check != nil {
		err = op.check(s)
	}
	return s, err
}

// advanced returns the name of the parameter with the further fields for a place.
func advanced(where place) string {
	if where == inQuery {
		return "query"
	}
	return "body"
}

// adoptAdvanced lets query and body supply the parameters that the node leaves
// unset. That way they pass the same checks, and need the same confirmation.
func (s *step) adoptAdvanced() (problem error) {
	for _, p := range s.op.params {
		where := s.op.placeOf(p)
		v, given := value.ParsePath(p.wire).Get(s.args.Nested(advanced(where)).Object)
		if where == nowhere || !given || s.explicit(p.Name) {
			continue
		}
		adopted := node.Conform([]node.Param{p.Param}, value.NewObject(p.Name, v), func(_ string, err error) {
			problem = cmp.Or(problem, fmt.Errorf("parameters.%s.%s: %w", advanced(where), p.wire, err))
		})
		s.args.Set(p.Name, adopted.Get(p.Name))
	}
	return problem
}

// explicit reports whether the node sets a parameter, rather than leave it its default.
func (s *step) explicit(name string) bool {
	written := s.call.Binding.Written(name)
	return s.args.Has(name) && written != nil && written != ""
}

// fill puts parameters into a path, so that none can lead to another route.
func (s *step) fill(template string) (string, error) {
	var segments []string
	for segment := range strings.SplitSeq(template, "/") {
		name, isParam := strings.CutPrefix(strings.TrimSuffix(segment, "}"), "{")
		if !isParam {
			segments = append(segments, segment)
			continue
		}
		name, several := strings.CutSuffix(name, "...")
		parts := []string{s.args.String(name)}
		if several {
			parts = strings.Split(strings.Trim(parts[0], "/"), "/")
		}
		for _, part := range parts {
			if part == "." || part == ".." || part == "" && !several || strings.ContainsAny(part, `/\`) {
				return "", fmt.Errorf("parameters.%s: %s cannot be part of a URL's path", name, value.Describe(s.args.String(name)))
			}
			segments = append(segments, url.PathEscape(part))
		}
	}
	return strings.Join(segments, "/"), nil
}

// fields returns what goes in the query or the body: the further fields, then the
// parameters, then what is fixed.
func (s *step) fields(where place) *value.Object {
	fields := &value.Object{}
	for name, v := range s.args.Nested(advanced(where)).All() {
		if !value.Missing(v) {
			fields.Set(name, v)
		}
	}
	for _, p := range s.op.params {
		if path := value.ParsePath(p.wire); s.op.placeOf(p) == where && s.args.Has(p.Name) {
			path.Set(fields, s.args.Get(p.Name))
		} else if s.op.placeOf(p) == where {
			path.Delete(fields) // it was blank
		}
	}
	if where == s.op.usualPlace() {
		fields.Merge(s.op.fixed)
	}
	return fields
}

func (s *step) query() url.Values {
	query := url.Values{}
	for name, v := range s.fields(inQuery).All() {
		list, isList := v.([]any)
		if !isList {
			list = []any{v}
		}
		for _, e := range list {
			query.Add(name, formText(e))
		}
	}
	return query
}

// formText writes a value for a query or a form.
func formText(v any) string {
	switch v.(type) {
	case []any, *value.Object:
		return value.JSON(v)
	}
	return value.Text(v)
}

func (s *step) request() api.Request {
	r := api.Request{Method: s.op.method(), Path: s.path, Query: s.query(), Auth: s.op.auth, Effect: s.op.effect}
	if body := s.fields(inBody); body.Len() > 0 || s.op.usualPlace() == inBody {
		r.Body = body
	}
	return r
}

// get calls another route than the operation's own. Its path may name parameters.
func (s *step) get(ctx context.Context, template string, query url.Values) (any, error) {
	path, err := s.fill(template)
	if err != nil {
		return nil, err
	}
	return s.client.Get(ctx, path, query)
}

// plain makes the one request that an operation describes.
func plain(ctx context.Context, s *step) ([]value.Item, error) { return s.ask(ctx, s.request()) }

func (s *step) ask(ctx context.Context, r api.Request) ([]value.Item, error) {
	reply, err := s.client.JSON(ctx, r)
	if err != nil {
		return nil, err
	}
	return s.items(reply)
}

// items finds the operation's result in a reply.
func (s *step) items(reply any) ([]value.Item, error) {
	if s.op.proof != "" && api.At(reply, s.op.proof) != true {
		return nil, fmt.Errorf("nothing was %s: the server has no such thing", s.op.proof)
	}
	if s.op.take != "" {
		reply = api.At(reply, s.op.take)
	}
	entries, isList := reply.([]any)
	if !isList {
		entries = []any{reply}
	}
	if slices.ContainsFunc(entries, func(e any) bool { _, ok := e.(*value.Object); return !ok }) {
		return nil, fmt.Errorf("%s %s: the reply is not in the form that CloudCLI %s gives", s.op.method(), s.path, api.MinVersion)
	}
	items := make([]value.Item, len(entries))
	for i, e := range entries {
		items[i].JSON = e.(*value.Object)
	}
	return items, nil
}

// progress shows the first line of what is going on.
func (s *step) progress(activity string, tokens int64) {
	line, _, _ := strings.Cut(strings.ReplaceAll(s.scrubber.Text(activity), "\r", "\n"), "\n")
	s.call.Report(node.Event{Kind: node.Activity, Item: s.index, Text: strings.ToValidUTF8(line[:min(len(line), 200)], ""), Tokens: tokens})
}

func one(json *value.Object) []value.Item { return []value.Item{{JSON: json}} }

// after returns an action that prepares the way for next.
func after(prepare func(context.Context, *step) error, next action) action {
	return func(ctx context.Context, s *step) ([]value.Item, error) {
		if err := prepare(ctx, s); err != nil {
			return nil, err
		}
		return next(ctx, s)
	}
}

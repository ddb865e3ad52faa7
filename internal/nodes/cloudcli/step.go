package cloudcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxActivityBytes is where a line of progress is cut.
const maxActivityBytes = 200

// step is one run of an operation, for one item.
type step struct {
	op    *operation
	call  *node.Call
	index int // of the item in the node's input
	args  node.Args
	// path is the path of the operation's route, with its parameters filled in.
	path string

	client   *api.Client
	scrubber *api.Scrubber
}

// newStep prepares a step, and checks all that can be checked without a request.
func newStep(op *operation, call *node.Call, index int, args node.Args) (*step, error) {
	s := &step{op: op, call: call, index: index, args: node.Args{Object: args.Clone()}}
	if err := s.adoptExtraFields(); err != nil {
		return nil, err
	}
	s.trimIDs()
	if risk := op.unconfirmedRisk(s.args); risk != "" {
		name := args.String("resource") + " " + op.name
		return nil, fmt.Errorf(`parameters.confirm: nothing was done, since %s %s; to go ahead, set confirm to "execute"`, name, risk)
	}
	if s.args.Nested("body").Len() > 0 && op.method() == http.MethodGet {
		return nil, errors.New("parameters.body: this operation sends no body; use query")
	}
	path, err := s.expandPath(op.pathTemplate())
	if err != nil {
		return nil, err
	}
	s.path = path
	if op.check != nil {
		if err := op.check(s); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// trimIDs removes the white space around ids. An id often comes from a command's output, which
// ends in a line break.
func (s *step) trimIDs() {
	for _, p := range s.op.params {
		if p.Kind == node.String && strings.HasSuffix(p.Name, "Id") && s.args.Has(p.Name) {
			s.args.Set(p.Name, strings.TrimSpace(s.args.String(p.Name)))
		}
	}
}

// execute runs the operation. It removes secrets from everything that it returns, errors included.
func (s *step) execute(ctx context.Context, _ string) ([]value.Item, error) {
	seconds := cmp.Or(s.args.Float("timeout"), s.op.defaultTimeoutSeconds())
	limit := time.Duration(seconds * float64(time.Second))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than its limit of %v (timeout)", limit))
	defer cancel()

	s.scrubber = s.client.Scrubber(s.args.Object)
	if err := s.client.Connect(ctx); err != nil {
		return nil, s.failure(err, false)
	}
	run := s.op.run
	if run == nil {
		run = sendRequest
	}
	items, err := run(ctx, s)
	if err != nil {
		// An error from the server does not prove that nothing changed. For example, a Browser
		// tool reports one when its click worked and only the screenshot afterwards failed.
		return nil, s.failure(err, s.op.effect.IsChange(s.op.method()))
	}
	scrub := s.scrubber.Value
	if s.args.Bool("includeSensitive") {
		scrub = s.scrubber.Sensitive
	}
	for i := range items {
		items[i].JSON = scrub(items[i].JSON).(*value.Object)
	}
	return items, nil
}

// failure returns err without secrets, marked with whether the engine may retry the step. The
// result does not wrap err, because the wrapped errors still hold the secrets.
func (s *step) failure(err error, mayHaveChanged bool) error {
	_, needsSetup := errors.AsType[*api.SetupError](err)
	_, outcomeUnknown := errors.AsType[*api.UnknownOutcomeError](err)
	message := s.scrubber.Message(strings.TrimSpace(err.Error()))
	failure := &node.Failure{Err: errors.New(message), Unsettled: outcomeUnknown, Permanent: mayHaveChanged || needsSetup}
	if withResult, ok := errors.AsType[*node.Failure](err); ok {
		failure.Result = s.scrubber.Value(withResult.Result).(*value.Object)
	}
	return failure
}

// sendRequest is the default action. It sends the one request that the operation describes.
func sendRequest(ctx context.Context, s *step) ([]value.Item, error) {
	return s.fetchItems(ctx, s.request())
}

// fetchItems sends a request, and turns its reply into items.
func (s *step) fetchItems(ctx context.Context, r api.Request) ([]value.Item, error) {
	reply, err := s.client.JSON(ctx, r)
	if err != nil {
		return nil, err
	}
	return s.items(reply)
}

// get reads from a route other than the operation's own. The path template may name parameters.
func (s *step) get(ctx context.Context, template string, query url.Values) (any, error) {
	path, err := s.expandPath(template)
	if err != nil {
		return nil, err
	}
	return s.client.Get(ctx, path, query)
}

// items finds the operation's result in a reply, and returns it as items.
func (s *step) items(reply any) ([]value.Item, error) {
	if s.op.successField != "" && api.At(reply, s.op.successField) != true {
		return nil, fmt.Errorf("nothing was %s: the server has no such thing", s.op.successField)
	}
	if s.op.resultField != "" {
		reply = api.At(reply, s.op.resultField)
	}
	entries := asList(reply)
	items := make([]value.Item, len(entries))
	for i, entry := range entries {
		object, isObject := entry.(*value.Object)
		if !isObject {
			return nil, fmt.Errorf("%s %s: the reply is not in the form that CloudCLI %s gives", s.op.method(), s.path, api.MinVersion)
		}
		items[i].JSON = object
	}
	return items, nil
}

// progress reports what the step is doing. Only the start of the first line is shown.
func (s *step) progress(activity string, tokens int64) {
	line := s.scrubber.Text(activity)
	if end := strings.IndexAny(line, "\r\n"); end >= 0 {
		line = line[:end]
	}
	line = strings.ToValidUTF8(line[:min(len(line), maxActivityBytes)], "")
	s.call.Report(node.Event{Kind: node.Activity, Item: s.index, Text: line, Tokens: tokens})
}

func singleItem(json *value.Object) []value.Item { return []value.Item{{JSON: json}} }

package httprequest

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// job is the work for one input item.
type job struct {
	*step
	index int

	args            node.Args
	options         node.Args
	responseOptions node.Args
	// pagingOptions has no object if paging is off.
	pagingOptions node.Args

	// memory counts the responses while they are fetched. After that, the step counts the items.
	memory *memory.Account

	auth auth
	// first is the request that the parameters describe. Paging derives each page's request from it.
	first draft
	// address is the parameter url as it was given, before it was parsed.
	address string
	// untrustedURL means that untrusted data has a part in the address, and untrustedHost that it
	// chose the host.
	untrustedURL, untrustedHost bool
}

// draft holds the parts of a request that paging may change. It has no credentials.
type draft struct {
	url     *url.URL
	query   *value.Object
	headers *value.Object
	// body is a JSON value, a rawBody, a value.File or a []formPart. It is nil if there is no body.
	body any
}

// newJob reads and checks the parameters for one item. It sends nothing.
func (s *step) newJob(index int, args node.Args) (*job, error) {
	options := args.Nested("options")
	j := &job{
		step:            s,
		index:           index,
		memory:          s.call.Memory.Part(),
		args:            args,
		options:         options,
		responseOptions: options.Nested("response").Nested("response"),
	}
	if err := j.readAddress(); err != nil {
		return nil, err
	}
	if err := j.checkCredentialHost(); err != nil {
		return nil, err
	}
	var err error
	if j.first.query, err = j.readSection(querySection); err != nil {
		return nil, err
	}
	if j.first.headers, err = j.readSection(headerSection); err != nil {
		return nil, err
	}
	if j.first.body, err = j.readBody(); err != nil {
		return nil, err
	}
	if j.auth, err = readAuth(s.call, args); err != nil {
		return nil, err
	}
	if j.pagingOptions, err = j.readPagingOptions(); err != nil {
		return nil, err
	}
	// The request is built once now, so that a mistake in any item shows before the first is sent.
	if _, err := j.buildRequest(j.first); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *job) hasPaging() bool { return j.pagingOptions.Object != nil }

func (j *job) neverError() bool { return j.responseOptions.Bool("neverError") }

// fetch sends the item's request, or one for each page, and returns the resulting items.
func (j *job) fetch(ctx context.Context) ([]value.Item, error) {
	defer j.memory.Release()
	if j.hasPaging() {
		return newPager(j).fetchAll(ctx)
	}
	p, err := j.fetchPage(ctx, j.first)
	if err != nil {
		return nil, err
	}
	if !p.succeeded() && !j.neverError() {
		return nil, newStatusError(p)
	}
	return j.toItems(p)
}

// readSection reads the query or the headers.
func (j *job) readSection(s section) (*value.Object, error) {
	if !j.args.Bool(s.send) {
		return &value.Object{}, nil
	}
	if j.args.String(s.specify) == "keypair" {
		return j.pairsToObject(readPairs(j.args, s.list)), nil
	}
	v, err := readJSON(j.args, s.json)
	if err != nil {
		return nil, err
	}
	object, err := value.AsObject(v)
	if err != nil {
		return nil, fmt.Errorf("parameters.%s: %w", s.json, err)
	}
	return object, nil
}

// readPairs returns those entries of a [pairList] that have a name and a value.
func readPairs(args node.Args, parameter string) []node.Args {
	pairs := args.Nested(parameter).Objects("parameters")
	return slices.DeleteFunc(pairs, func(pair node.Args) bool {
		return pair.String("name") == "" || pair.Get("value") == value.Undefined{}
	})
}

// pairsToObject makes an object of names and values. From version 4.3, the values of a repeated name
// become a list. Before that, the last of them wins.
func (j *job) pairsToObject(pairs []node.Args) *value.Object {
	object := &value.Object{}
	for _, pair := range pairs {
		name := pair.String("name")
		v := pair.Get("value")
		if earlier, repeated := object.Lookup(name); repeated && j.version >= 4.3 {
			v = append(slices.Clip(toList(earlier)), v)
		}
		object.Set(name, v)
	}
	return object
}

// toList returns v if it is a list, and otherwise a list that holds only v.
func toList(v any) []any {
	if list, isList := v.([]any); isList {
		return list
	}
	return []any{v}
}

// readJSON reads a parameter that is either JSON text, or a value already.
func readJSON(args node.Args, parameter string) (any, error) {
	if !args.Has(parameter) {
		return nil, fmt.Errorf("parameters.%s: it has no value", parameter)
	}
	text, isText := args.Get(parameter).(string)
	if !isText {
		return args.Get(parameter), nil
	}
	v, err := value.Parse(text)
	if err != nil {
		const hint = "an expression in it is best written {{ JSON.stringify(…) }}, with no quotes around it"
		return nil, fmt.Errorf("parameters.%s: invalid JSON: %w; %s", parameter, err, hint)
	}
	return v, nil
}

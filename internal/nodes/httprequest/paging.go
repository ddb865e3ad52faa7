package httprequest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The modes of paging.
const (
	byParameter = "updateAParameterInEachRequest"
	byURL       = "responseContainsNextURL"
)

// maxRepeats is how many equal pages in a row show that paging is getting nowhere.
const maxRepeats = 5

func pagingOptions() node.Param {
	return group("pagination", "pagination",
		node.Param{Name: "paginationMode", Kind: node.String, Default: byParameter, Choices: []string{byParameter, byURL, "off"}, Doc: "If `pagination` is given: how to ask for the next page."},
		node.Param{Name: "parameters", Kind: node.Object, Fields: []node.Param{{
			Name: "parameters", Kind: node.List, Doc: "What to set in each request.",
			Of: &node.Param{Kind: node.Object, Fields: []node.Param{
				{Name: "type", Kind: node.String, Default: "qs", Choices: []string{"qs", "headers", "body"}, Doc: "Where it goes."},
				{Name: "name", Kind: node.String, Required: true, Doc: "Its name."},
				{Name: "value", Kind: node.Any, Required: true, Deferred: true, Doc: "Its value, as in `={{ $pageCount + 1 }}`. With none, it is not set."},
			}},
		}}},
		node.Param{Name: "nextURL", Kind: node.Any, Deferred: true, Doc: "The next page's address, as in `={{ $response.body.next }}`. With none, paging ends."},
		node.Param{Name: "paginationCompleteWhen", Kind: node.String, Default: "responseIsEmpty", Choices: []string{"responseIsEmpty", "receiveSpecificStatusCodes", "other"}, Doc: "What marks the last page: an empty body or list, or one of the next two."},
		node.Param{Name: "statusCodesWhenComplete", Kind: node.String, Doc: "Statuses, with commas between them.", Check: func(v any) error {
			_, err := parseStatuses(v.(string))
			return err
		}},
		node.Param{Name: "completeExpression", Kind: node.Any, Deferred: true, Doc: "An expression that is true after the last page."},
		node.Param{Name: "limitPagesFetched", Kind: node.Boolean, Default: false, Doc: "Stop after `maxRequests` pages."},
		node.Param{Name: "maxRequests", Kind: node.Any, Deferred: true, Default: value.Int(100), Doc: "How many."},
		node.Param{Name: "requestInterval", Kind: node.Any, Deferred: true, Default: value.Int(0), Doc: "Milliseconds between two pages."},
		node.Ignored("webhookNotice"),
	)
}

func parseStatuses(text string) (statuses []int, _ error) {
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		status, err := strconv.Atoi(field)
		if err != nil {
			return nil, fmt.Errorf("expected statuses such as 404, got %s", value.Describe(field))
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// readPaging's errors start with the name of an option.
func (j *job) readPaging() error {
	paging := j.options.Nested("pagination").Nested("pagination")
	mode, end := paging.String("paginationMode"), paging.String("paginationCompleteWhen")
	_, constant := paging.Get("completeExpression").(string)
	switch {
	case !j.given("pagination", "pagination") || mode == "off":
		return nil
	case mode == byParameter && len(paging.Nested("parameters").List("parameters")) == 0:
		return errors.New("parameters: at least one is required, or every page would be the first")
	case mode == byURL && !paging.Has("nextURL"):
		return errors.New("nextURL: it is required in this mode")
	case end == "other" && (constant || !paging.Has("completeExpression")):
		return errors.New(`completeExpression: expected an expression, such as "={{ !$response.body.next }}"`)
	}
	j.paging = paging
	return nil
}

// pager fetches the pages of one item.
type pager struct {
	*job
	count     int           // of the pages so far
	variables *value.Object // $request, $response and $pageCount
}

func (j *job) fetchPages(ctx context.Context) (items []value.Item, _ error) {
	g := &pager{job: j, variables: value.NewObject("$request", j.describeRequest(), "$response", &value.Object{}, "$pageCount", value.Int(0))}
	var previous *page
	for repeats, size := 0, int64(0); ; {
		d, found, err := g.next(ctx)
		if err != nil || !found {
			return items, err
		}
		p, err := j.fetchPage(ctx, d)
		if err != nil {
			return nil, fmt.Errorf("page %d: %w", g.count+1, err)
		}
		more, err := g.turn(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("page %d: %w", g.count, err)
		}
		made, err := j.items(p)
		if err != nil {
			return nil, fmt.Errorf("page %d: %w", g.count, err)
		}
		if items = append(items, made...); !more {
			return items, nil
		}

		if repeats++; previous == nil || p.text != previous.text || p.file.ID != previous.file.ID {
			repeats = 1
		}
		switch previous, size = p, size+int64(len(p.text)); {
		case repeats == maxRepeats:
			return nil, node.Permanent(fmt.Errorf("%d pages in a row were the same; check what changes between them, and paginationCompleteWhen", maxRepeats))
		case g.count == outbound.MaxPages || size > outbound.MaxPagesBytes:
			return nil, node.Permanent(fmt.Errorf("paging has reached its limit of %d pages or %d MiB; limitPagesFetched ends it sooner", outbound.MaxPages, outbound.MaxPagesBytes>>20))
		}
		pause, err := g.number(ctx, "requestInterval")
		if err == nil {
			err = outbound.Sleep(ctx, milliseconds(min(pause, day)))
		}
		if err != nil {
			return nil, err
		}
	}
}

// describeRequest returns $request: the first request, without its credentials.
func (j *job) describeRequest() *value.Object {
	headers := &value.Object{}
	for name, v := range j.draft.headers.All() {
		headers.Set(strings.ToLower(name), v)
	}
	o := value.NewObject("method", j.args.String("method"), "uri", j.address, "headers", headers, "qs", j.draft.query)
	if body, ok := j.draft.body.(*value.Object); ok {
		o.Set("body", body)
	}
	return o
}

// evaluate warns of an expression that throws, except before the first page, where
// all that read $response.body do.
func (g *pager) evaluate(ctx context.Context, expression any) (v any, threw bool, err error) {
	g.evaluating.Lock()
	defer g.evaluating.Unlock()
	v, err = g.call.Evaluate(ctx, expression, g.index, g.variables, func(err error) {
		if threw = true; g.count > 0 {
			g.call.Warn("%v; as in n8n, it gives no value", err)
		}
	})
	return v, threw, err
}

func (g *pager) number(ctx context.Context, name string) (float64, error) {
	v, _, err := g.evaluate(ctx, g.paging.Get(name))
	if err != nil || !truthy(v) {
		return 0, err
	}
	n, err := value.AsNumber(v)
	if err != nil {
		return 0, fmt.Errorf("parameters.options.pagination.pagination.%s: %w", name, err)
	}
	return n.Float(), nil
}

// next returns the request for the next page, if there is one.
func (g *pager) next(ctx context.Context) (d draft, found bool, err error) {
	d = g.draft
	if g.paging.String("paginationMode") == byURL {
		address, _, err := g.evaluate(ctx, g.paging.Get("nextURL"))
		if err != nil || !truthy(address) {
			return d, g.count == 0, err
		}
		if d.url, err = outbound.ParseURL(d.url, value.Text(address)); err != nil {
			return d, false, fmt.Errorf("parameters.options.pagination.pagination.nextURL: %w", err)
		}
		return d, true, nil
	}
	changes := map[string]*value.Object{"qs": {}, "headers": {}, "body": {}}
	for _, p := range g.paging.Nested("parameters").Objects("parameters") {
		v, _, err := g.evaluate(ctx, p.Get("value"))
		if err != nil {
			return d, false, err
		} else if v != (value.Undefined{}) {
			changes[p.String("type")].Set(p.String("name"), v)
		}
	}
	d.query, d.headers = merged(d.query, changes["qs"]), merged(d.headers, changes["headers"])
	d.body, err = withFields(d.body, changes["body"])
	return d, true, err
}

// turn takes in a page, and reports whether another follows. As in n8n, the last page
// may have any status.
func (g *pager) turn(ctx context.Context, p *page) (more bool, err error) {
	var body any = p.text
	if p.format == "file" {
		body = p.file.Size > 0
	} else if p.format == "json" || g.response.String("responseFormat") == "text" {
		body = jsonOrText(p.text)
	}
	g.count++
	g.variables.Merge(value.NewObject("$response", merged(value.NewObject("body", body), p.head()), "$pageCount", value.Int(g.count)))

	expected := p.succeeded() || g.response.Bool("neverError")
	switch g.paging.String("paginationCompleteWhen") {
	case "responseIsEmpty":
		list, isList := body.([]any)
		more = len(list) > 0 || !isList && truthy(body)
	case "receiveSpecificStatusCodes":
		statuses, _ := parseStatuses(g.paging.String("statusCodesWhenComplete")) // checked with the parameters
		more = !slices.Contains(statuses, p.StatusCode)
		expected = expected || !more
	default:
		complete, threw, err := g.evaluate(ctx, g.paging.Get("completeExpression"))
		if err != nil {
			return false, err
		}
		more = !threw && !truthy(complete) || !expected
	}
	if g.paging.Bool("limitPagesFetched") {
		limit, err := g.number(ctx, "maxRequests")
		if err != nil {
			return false, err
		}
		more = more && (limit == 0 || float64(g.count) < limit)
	}
	if more && !p.succeeded() {
		return false, p.failure()
	} else if !expected {
		g.call.Warn("paging ended on a page with the status %s; as in n8n, that is no error", p.Status)
	}
	return more, nil
}

// truthy is JavaScript's test of a value.
func truthy(v any) bool {
	n, isNumber := v.(value.Number)
	return !value.Missing(v) && v != false && v != "" && (!isNumber || n.Float() != 0)
}

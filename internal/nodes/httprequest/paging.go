package httprequest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// These are the values of the option paginationMode that turn paging on.
const (
	pagingByParameter = "updateAParameterInEachRequest"
	pagingByURL       = "responseContainsNextURL"
)

// maxEqualPages is how many equal pages in a row show that paging is getting nowhere.
const maxEqualPages = 5

func pagingOptionError(option string, err error) error {
	return fmt.Errorf("parameters.options.pagination.pagination.%s: %w", option, err)
}

// readPagingOptions returns the options of paging, which have no object if it is off.
func (j *job) readPagingOptions() (node.Args, error) {
	options := j.options.Nested("pagination").Nested("pagination")
	if !j.hasOptionGroup("pagination", "pagination") || options.String("paginationMode") == "off" {
		return node.Args{}, nil
	}
	return options, checkPagingOptions(options)
}

func checkPagingOptions(options node.Args) error {
	mode := options.String("paginationMode")
	if mode == pagingByParameter && len(options.Nested("parameters").List("parameters")) == 0 {
		return pagingOptionError("parameters", errors.New("at least one is required, or every page would be the first"))
	}
	if mode == pagingByURL && !options.Has("nextURL") {
		return pagingOptionError("nextURL", errors.New("it is required in this mode"))
	}
	_, isPlainText := options.Get("completeExpression").(string)
	hasExpression := options.Has("completeExpression") && !isPlainText
	if options.String("paginationCompleteWhen") == "other" && !hasExpression {
		return pagingOptionError("completeExpression", errors.New(`expected an expression, such as "={{ !$response.body.next }}"`))
	}
	return nil
}

func parseStatuses(text string) ([]int, error) {
	isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
	var statuses []int
	for field := range strings.FieldsFuncSeq(text, isSeparator) {
		status, err := strconv.Atoi(field)
		if err != nil {
			return nil, fmt.Errorf("expected statuses such as 404, got %s", value.Describe(field))
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// pager fetches the pages of one item.
type pager struct {
	*job
	// variables holds $request, $response and $pageCount, for the expressions in the options.
	variables *value.Object

	pageCount  int
	totalBytes int64
	last       *page
	// equalPages is how many pages in a row, up to the last one, had the same body.
	equalPages int
}

func newPager(j *job) *pager {
	variables := value.NewObject("$request", j.requestVariable(), "$response", &value.Object{}, "$pageCount", value.Int(0))
	return &pager{job: j, variables: variables}
}

// requestVariable returns $request, which is the first request without its credentials.
func (j *job) requestVariable() *value.Object {
	headers := &value.Object{}
	for name, v := range j.first.headers.All() {
		headers.Set(strings.ToLower(name), v)
	}
	request := value.NewObject("method", j.args.String("method"), "uri", j.address, "headers", headers, "qs", j.first.query)
	if body, ok := j.first.body.(*value.Object); ok {
		request.Set("body", body)
	}
	return request
}

// fetchAll returns the items of all the pages.
func (pg *pager) fetchAll(ctx context.Context) ([]value.Item, error) {
	// One list that grew with each page would leave ever larger blocks of garbage.
	var pages [][]value.Item
	for number := 1; ; number++ {
		request, found, err := pg.nextRequest(ctx)
		if err != nil {
			return nil, err
		}
		if !found {
			return slices.Concat(pages...), nil
		}
		items, hasMore, err := pg.fetchOne(ctx, request)
		if err != nil {
			return nil, fmt.Errorf("page %d: %w", number, err)
		}
		if err := pg.memory.TakeIfLarge(int64(len(items)) * value.ItemBytes); err != nil {
			return nil, fmt.Errorf("page %d: %w", number, err)
		}
		pages = append(pages, items)
		if !hasMore {
			return slices.Concat(pages...), nil
		}
		if err := pg.checkLimits(); err != nil {
			return nil, node.Permanent(err)
		}
		if err := pg.pause(ctx); err != nil {
			return nil, err
		}
	}
}

// nextRequest returns the request for the next page, if there is one.
func (pg *pager) nextRequest(ctx context.Context) (request draft, found bool, err error) {
	if pg.pagingOptions.String("paginationMode") == pagingByURL {
		return pg.requestForNextURL(ctx)
	}
	request, err = pg.requestWithPageParameters(ctx)
	return request, true, err
}

func (pg *pager) requestForNextURL(ctx context.Context) (request draft, found bool, err error) {
	address, _, err := pg.evaluate(ctx, pg.pagingOptions.Get("nextURL"))
	if err != nil {
		return draft{}, false, err
	}
	if !value.Truthy(address) {
		// The first page is at the node's own address. After that, no address means no more pages.
		return pg.first, pg.pageCount == 0, nil
	}
	request = pg.first
	request.url, err = outbound.ParseURL(pg.first.url, value.Text(address))
	if err != nil {
		return draft{}, false, pagingOptionError("nextURL", err)
	}
	return request, true, nil
}

func (pg *pager) requestWithPageParameters(ctx context.Context) (draft, error) {
	changes := map[string]*value.Object{"qs": {}, "headers": {}, "body": {}}
	for _, parameter := range pg.pagingOptions.Nested("parameters").Objects("parameters") {
		v, _, err := pg.evaluate(ctx, parameter.Get("value"))
		if err != nil {
			return draft{}, err
		}
		if v != (value.Undefined{}) {
			changes[parameter.String("type")].Set(parameter.String("name"), v)
		}
	}
	body, err := withFields(pg.first.body, changes["body"])
	if err != nil {
		return draft{}, err
	}
	return draft{
		url:     pg.first.url,
		query:   merged(pg.first.query, changes["qs"]),
		headers: merged(pg.first.headers, changes["headers"]),
		body:    body,
	}, nil
}

// fetchOne returns the items of one page, and whether another page follows it.
func (pg *pager) fetchOne(ctx context.Context, request draft) (items []value.Item, hasMore bool, err error) {
	p, err := pg.fetchPage(ctx, request)
	if err != nil {
		return nil, false, err
	}
	body := pg.bodyVariable(p)
	pg.record(p, body)
	hasMore, err = pg.hasMore(ctx, p, body)
	if err != nil {
		return nil, false, err
	}
	if hasMore && !p.succeeded() {
		return nil, false, newStatusError(p)
	}
	// The pages so far would otherwise pass for all of them.
	if pg.hasUnexpectedStatus(p) && !pg.isPastTheEnd(p, body) {
		return nil, false, newStatusError(p)
	}
	items, err = pg.toItems(p)
	return items, hasMore, err
}

// bodyVariable returns $response.body. For a file, that says only whether it has any content.
func (pg *pager) bodyVariable(p *page) any {
	if p.format == "file" {
		return p.file.Size > 0
	}
	if p.format == "json" || pg.responseOptions.String("responseFormat") == "text" {
		return jsonOrText(p.text)
	}
	return p.text
}

// record counts a page, and shows it to the expressions.
func (pg *pager) record(p *page, body any) {
	pg.pageCount++
	pg.totalBytes += int64(len(p.text))
	if pg.last != nil && p.text == pg.last.text && p.file.ID == pg.last.file.ID {
		pg.equalPages++
	} else {
		pg.equalPages = 1
	}
	pg.last = p

	response := value.NewObject("body", body)
	response.Merge(p.headersAndStatus())
	pg.variables.Set("$response", response)
	pg.variables.Set("$pageCount", value.Int(pg.pageCount))
}

// hasMore reports whether the options ask for another page after p.
func (pg *pager) hasMore(ctx context.Context, p *page, body any) (bool, error) {
	isLast, err := pg.isLastPage(ctx, p, body)
	if err != nil {
		return false, err
	}
	if !pg.pagingOptions.Bool("limitPagesFetched") {
		return !isLast, nil
	}
	limit, err := pg.evaluateNumber(ctx, "maxRequests")
	if err != nil {
		return false, err
	}
	belowLimit := limit == 0 || float64(pg.pageCount) < limit
	return !isLast && belowLimit, nil
}

// isLastPage applies the option paginationCompleteWhen.
func (pg *pager) isLastPage(ctx context.Context, p *page, body any) (bool, error) {
	switch pg.pagingOptions.String("paginationCompleteWhen") {
	case "responseIsEmpty":
		return isEmpty(body), nil
	case "receiveSpecificStatusCodes":
		return pg.hasFinalStatus(p), nil
	}
	complete, threw, err := pg.evaluate(ctx, pg.pagingOptions.Get("completeExpression"))
	if err != nil {
		return false, err
	}
	// The expression cannot make a failed page the last one, so that page fails the item.
	if pg.hasUnexpectedStatus(p) {
		return false, nil
	}
	return threw || value.Truthy(complete), nil
}

func isEmpty(body any) bool {
	if list, isList := body.([]any); isList {
		return len(list) == 0
	}
	return !value.Truthy(body)
}

// hasFinalStatus reports whether a page has one of the statuses that the options say end the paging.
func (pg *pager) hasFinalStatus(p *page) bool {
	if pg.pagingOptions.String("paginationCompleteWhen") != "receiveSpecificStatusCodes" {
		return false
	}
	statuses, _ := parseStatuses(pg.pagingOptions.String("statusCodesWhenComplete")) // The parameter has been checked.
	return slices.Contains(statuses, p.StatusCode)
}

func (pg *pager) hasUnexpectedStatus(p *page) bool {
	return !p.succeeded() && !pg.neverError() && !pg.hasFinalStatus(p)
}

// isPastTheEnd reports whether a server says, with an empty page, that there are no more.
func (pg *pager) isPastTheEnd(p *page, body any) bool {
	isAbsent := p.StatusCode == http.StatusNotFound || p.StatusCode == http.StatusGone
	return isAbsent && isEmpty(body) && pg.pageCount > 1
}

// checkLimits stops paging that would otherwise go on without end.
func (pg *pager) checkLimits() error {
	if pg.equalPages == maxEqualPages {
		return fmt.Errorf("%d pages in a row were the same; check what changes between them, and paginationCompleteWhen", maxEqualPages)
	}
	if pg.pageCount == outbound.MaxPages || pg.totalBytes > outbound.MaxPagesBytes {
		const message = "paging has reached its limit of %d pages or %d MiB; limitPagesFetched ends it sooner"
		return fmt.Errorf(message, outbound.MaxPages, outbound.MaxPagesBytes>>20)
	}
	return nil
}

func (pg *pager) pause(ctx context.Context) error {
	interval, err := pg.evaluateNumber(ctx, "requestInterval")
	if err != nil {
		return err
	}
	return outbound.Sleep(ctx, milliseconds(min(interval, dayMs)))
}

// evaluate returns the value of an expression in the options, and whether it threw. Throwing gives
// a warning, except before the first page, when every expression that reads $response.body throws.
func (pg *pager) evaluate(ctx context.Context, expression any) (v any, threw bool, err error) {
	pg.evaluating.Lock()
	defer pg.evaluating.Unlock()
	onThrow := func(err error) {
		threw = true
		if pg.pageCount > 0 {
			pg.call.Warn("%v; as in n8n, it gives no value", err)
		}
	}
	v, err = pg.call.Evaluate(ctx, expression, pg.index, pg.variables, onThrow)
	return v, threw, err
}

// evaluateNumber returns the value of an option, or 0 if it has none.
func (pg *pager) evaluateNumber(ctx context.Context, option string) (float64, error) {
	v, _, err := pg.evaluate(ctx, pg.pagingOptions.Get(option))
	if err != nil {
		return 0, err
	}
	if !value.Truthy(v) {
		return 0, nil
	}
	number, err := value.AsNumber(v)
	if err != nil {
		return 0, pagingOptionError(option, err)
	}
	return number.Float(), nil
}

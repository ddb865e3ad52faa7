package httprequest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// maxQuotedBody is the size of the largest body that an error quotes.
	maxQuotedBody = 2000
	// maxErrorBody is the size of the largest that an error's item holds.
	maxErrorBody = 1 << 20
)

// statusError reports a response whose status is outside 200–299.
type statusError struct {
	code    int
	summary string
	body    string
	// bodyIsLeftOut is set for a body that is too large, of which the summary then tells.
	bodyIsLeftOut bool
}

func newStatusError(p *page) *statusError {
	summary := fmt.Sprintf("%s %s: the server answered %s", p.Request.Method, p.Request.URL.Host, p.Status)
	if p.StatusCode == http.StatusTooManyRequests {
		summary += " (options.batching spaces requests out)"
	}
	if len(p.text) > maxErrorBody {
		return &statusError{code: p.StatusCode, summary: withBodySize(summary, p.text), bodyIsLeftOut: true}
	}
	return &statusError{code: p.StatusCode, summary: summary, body: p.text}
}

func withBodySize(summary, body string) string {
	return fmt.Sprintf("%s, with %d bytes that neverError would show", summary, len(body))
}

// Error quotes the body whole or not at all, because half of a secret would not be redacted.
func (e *statusError) Error() string {
	body := strings.TrimSpace(e.body)
	switch {
	case body == "":
		return e.summary
	case len(body) > maxQuotedBody:
		return withBodySize(e.summary, e.body)
	}
	return e.summary + ": " + body
}

// notJSONError reports a response that should have been JSON.
type notJSONError struct{ cause error }

func (e *notJSONError) Error() string {
	return fmt.Sprintf(`the answer is not JSON: %v; the responseFormat "text" takes it as it is`, e.cause)
}

// describeFailures gives the items of failed requests the form that they have in n8n. The errors
// are indexed by input item.
func (s *step) describeFailures(items []value.Item, errs []error) {
	for i, item := range items {
		err := errs[item.From[0]]
		if item.Failed && err != nil {
			items[i].JSON = s.describeFailure(err)
		}
	}
}

// describeFailure returns n8n's item for a request that failed. Its "error" is an object, whereas
// that of other nodes is text.
func (s *step) describeFailure(err error) *value.Object {
	if _, ok := errors.AsType[*notJSONError](err); ok {
		return value.NewObject("error", err.Error())
	}
	failure := value.NewObject("message", err.Error())
	details := value.NewObject("message", err.Error(), "httpCode", nil)
	if status, ok := errors.AsType[*statusError](err); ok {
		if !status.bodyIsLeftOut {
			failure.Set("message", fmt.Sprintf("%d - %s", status.code, value.JSON(status.body)))
		}
		failure.Set("status", value.Int(status.code))
		details.Set("httpCode", strconv.Itoa(status.code))
		details.Set("body", jsonOrText(status.body))
	}
	if code := errorCode(err); code != "" {
		failure.Set("code", code)
	}
	if s.version < 4.5 {
		return value.NewObject("error", failure)
	}
	return value.NewObject("error", failure, "details", details)
}

// errorCode returns n8n's name for a common kind of failure, or "". Workflows branch on these names.
func errorCode(err error) string {
	status, isStatus := errors.AsType[*statusError](err)
	_, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case isStatus && status.code/100 == 4:
		return "ERR_BAD_REQUEST"
	case isStatus:
		return "ERR_BAD_RESPONSE"
	case isDNS:
		return "ENOTFOUND"
	case errors.Is(err, outbound.ErrTimeout):
		return "ECONNABORTED"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "ECONNREFUSED"
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "ECONNRESET"
	}
	return ""
}

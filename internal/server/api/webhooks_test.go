package api_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func executionOf(r *servertest.Response) string { return r.Header.Get("Nightherd-Execution") }

// afterWebhook returns a workflow whose webhook, at POST /webhook/in, leads to one more node.
func afterWebhook(responseMode, nextNode string) string {
	webhook := `{name: Hook, type: webhook, parameters: {httpMethod: POST, path: in, responseMode: ` + responseMode + `}}`
	return "nodes: [" + webhook + ", " + nextNode + "]"
}

func TestAWebhookBecomesAnExecutionWithTheRequestAsItsItem(t *testing.T) {
	s := startServer(t)
	s.Put("orders", servertest.Webhook("orders/:id"))
	response := s.send("POST", "/webhook/orders/7?rush=yes", `{"fruit": "pear"}`, "Content-Type", "application/json").Want(200)
	report := s.Await(executionOf(response), execution.Success)
	if report.Origin != execution.FromWebhook || report.Workflow != "orders" {
		t.Errorf("got the origin %s and the workflow %s", report.Origin, report.Workflow)
	}
	items := value.JSON(report.Items.Value)
	for _, want := range []string{`"params":{"id":"7"}`, `"query":{"rush":"yes"}`, `"body":{"fruit":"pear"}`} {
		if !strings.Contains(items, want) {
			t.Errorf("the item lacks %s: %s", want, items)
		}
	}
}

func TestARepeatedDeliveryGetsTheFirstExecution(t *testing.T) {
	s := startServer(t)
	s.Put("orders", servertest.Webhook("orders"))
	first := s.send("POST", "/webhook/orders", "", "Idempotency-Key", "7").Want(200).WantHeader("Idempotent-Replayed", "")
	second := s.send("POST", "/webhook/orders", "", "Idempotency-Key", "7").Want(200)
	second.WantHeader("Idempotent-Replayed", "true").WantHeader("Nightherd-Execution", executionOf(first))
}

func TestARefusedRequestStartsNothing(t *testing.T) {
	s := startServer(t)
	s.Put("orders", servertest.Webhook("orders"))
	s.send("GET", "/webhook/orders", "").Want(404, "takes only POST")
	s.send("POST", "/webhook/orders", "x", "Content-Encoding", "gzip").Want(415)
	s.send("POST", "/webhook/orders", "", "Origin", "https://example.com").Want(403, "allowedOrigins")
	s.send("POST", "/webhook/orders", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "image").Want(403)
	if got := s.CountExecutions(); got != 0 {
		t.Errorf("there are %d executions, want none", got)
	}
	s.send("POST", "/webhook/orders", "", "Origin", s.url).Want(200)
}

func TestAnAllowedOriginPassesItsPreflight(t *testing.T) {
	const origin = "https://example.com"
	s := startServer(t)
	s.Put("orders", `nodes: [{type: webhook, parameters: {httpMethod: POST, path: in, options: {allowedOrigins: "`+origin+`"}}}]`)
	preflight := s.send("OPTIONS", "/webhook/in", "", "Origin", origin, "Access-Control-Request-Method", "POST").Want(204)
	preflight.WantHeader("Access-Control-Allow-Methods", "POST").WantHeader("Nightherd-Execution", "")
	s.send("POST", "/webhook/in", "", "Origin", origin).Want(200).WantHeader("Access-Control-Allow-Origin", origin)
}

func TestACallerWhoWaitsIsToldHowTheExecutionStands(t *testing.T) {
	s := startServer(t)
	for _, test := range []struct {
		nextNode string
		status   int
		text     string
	}{
		{`{type: set, parameters: {mode: raw, jsonOutput: '{"done": true}'}}`, 200, `{"done":true}`},
		{`{type: stopAndError, parameters: {errorMessage: private}}`, 500, "Error in workflow"},
		{`{type: approval, parameters: {message: private}}`, 202, `"status":"waiting"`},
	} {
		s.Put("orders", afterWebhook("lastNode", test.nextNode))
		s.send("POST", "/webhook/in", "").Want(test.status, test.text).Without("private")
	}
}

func TestACallerWhoseTimeRunsOutIsToldThatTheExecutionGoesOn(t *testing.T) {
	release := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer slow.Close()
	defer close(release)
	s := startServer(t, func(c *api.Config) { c.Limits.Wait = time.Millisecond })
	s.Put("orders", afterWebhook("lastNode", `{type: httpRequest, parameters: {url: "`+slow.URL+`"}}`))
	// A delivery with a key is stored before it starts, so it cannot be lost.
	s.send("POST", "/webhook/in", "", "Idempotency-Key", "7").Want(202, "has not responded yet")
}

func TestAWorkflowCannotSetTheServersOwnHeaders(t *testing.T) {
	s := startServer(t)
	s.Put("orders", afterWebhook("responseNode", `{type: respondToWebhook, parameters: {
		respondWith: text, responseBody: hello, options: {responseCode: 201, responseHeaders: {entries: [
			{name: x-fruit, value: pear},
			{name: nightherd-execution, value: forged},
			{name: content-length, value: "1"},
			{name: content-security-policy, value: "img-src *"}]}}}}`))
	response := s.send("POST", "/webhook/in", "").Want(201, "hello").WantHeader("X-Fruit", "pear")
	s.Await(executionOf(response), execution.Success)
	if got, want := response.Header["Content-Security-Policy"], []string{"sandbox", "img-src *"}; !slices.Equal(got, want) {
		t.Errorf("the policies are %q, want %q", got, want)
	}
}

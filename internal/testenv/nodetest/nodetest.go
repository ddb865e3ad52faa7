// Package nodetest runs a node type on the real engine within the test's own process, which takes
// milliseconds where running the binary would not. It is not part of the nightherd binary.
package nodetest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// Serve starts a server on the loopback, and returns a dialer that leads there whatever address it
// is given. So a test can name any host, and still reaches no other server.
func Serve(t testing.TB, handler http.Handler) func(ctx context.Context, network, address string) (net.Conn, error) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, network, server.Listener.Addr().String())
	}
}

// Runner runs workflows whose nodes all have one type.
type Runner struct {
	Type        *node.Type
	Credentials credential.Set
}

// Result is how a workflow ended.
type Result struct {
	Items []value.Item
	// Error is empty if the workflow succeeded.
	Error string
}

// JSON returns the items as a compact JSON list.
func (r Result) JSON() string { return value.JSON(value.Bare(r.Items)) }

// Run runs a chain of nodes, starting with one empty item. Each node is given as its parameters, in
// JSON without the outer braces.
func (r Runner) Run(t testing.TB, parameters ...string) Result {
	t.Helper()
	var nodes []string
	for _, each := range parameters {
		nodes = append(nodes, `{"type": "`+r.Type.Name+`", "parameters": {`+each+`}}`)
	}
	document, err := value.Parse(`{"nodes": [` + strings.Join(nodes, ",") + `]}`)
	if err != nil {
		t.Fatal(err)
	}
	plan, problems := engine.Load(document, node.Types{r.Type})
	if problems.Fatal() {
		t.Fatal(problems)
	}
	result := plan.Run(t.Context(), engine.Options{
		Input:       []value.Item{{JSON: &value.Object{}}},
		Dir:         t.TempDir(),
		Blobs:       blob.Store(t.TempDir()),
		Journal:     &engine.Memory{},
		Credentials: r.Credentials,
		Redactor:    &secret.Redactor{},
		Expressions: js.Limits{Time: time.Minute, Memory: 64 << 20},
		Observe:     func(node.Event) {},
	})
	return Result{Items: result.Items, Error: result.Error}
}

// Package servertest gives the tests of the server's packages the real parts behind them: a database, the
// execution service with a worker, a registry and tokens. All of them run in the test's own process.
package servertest

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// RootToken is the server's own token.
const RootToken = "nh_the-root-token-of-these-tests"

// Workflows that start no process.
const (
	// PassOn succeeds with the items that it is given.
	PassOn = `nodes: [{name: Pass, type: noOp}]`
	// Ask waits for an approval.
	Ask = `nodes: [{name: Ask, type: approval, parameters: {message: "Ship it?"}}]`
)

// Webhook returns a workflow that takes POST requests at a path, and acknowledges each at once.
func Webhook(path string) string {
	return `nodes: [{name: Hook, type: webhook, parameters: {httpMethod: POST, path: "` + path + `"}}]`
}

// Backend is all that the API and the web page are built on.
type Backend struct {
	*app.Runtime
	Registry *registry.Registry
	Auth     *auth.Authenticator
	Log      *slog.Logger
	// Folder is the registry's folder of workflows.
	Folder string

	t *testing.T
}

// New returns a backend with an empty state folder. It is closed when the test ends.
func New(t *testing.T) *Backend {
	t.Helper()
	t.Setenv(config.DatabaseVariable, "")
	t.Setenv(config.KeyVariable, "")
	b := &Backend{Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Folder: t.TempDir(), t: t}
	// The test's own context ends before the cleanups, which still need the database.
	ctx := context.WithoutCancel(t.Context())
	opened, err := app.New(ctx, app.Options{Dir: config.Dir(t.TempDir())})
	b.Must(err)
	t.Cleanup(func() { b.Must(opened.Close()) })
	b.Runtime, err = opened.OpenRuntime()
	b.Must(err)

	noPruning := func(context.Context) error { return nil }
	b.Must(b.Worker.Serve(ctx, worker.ServeConfig{Name: "barn", Slots: 2, Backlog: 100, Prune: noPruning, Log: b.Log}))
	t.Cleanup(func() { b.Worker.Drain(ctx) })

	b.Auth = auth.NewAuthenticator(b.Store, RootToken)
	b.Registry = b.NewRegistry()
	return b
}

// NewRegistry returns a registry on the backend's folder and database, as another server would have.
func (b *Backend) NewRegistry() *registry.Registry {
	b.t.Helper()
	restricted, err := b.LoaderFor(definition.Access{Restricted: true})
	b.Must(err)
	workflows, err := registry.New(b.t.Context(), registry.Config{
		Folder:           b.Folder,
		TrustedLoader:    b.Loader,
		RestrictedLoader: restricted,
		Store:            b.Store,
		Definitions:      b.Definitions,
		Executions:       b.Executions,
		Redactor:         b.Redactor,
		Log:              b.Log,
	})
	b.Must(err)
	return workflows
}

// Must ends the test if there is an error.
func (b *Backend) Must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Parse reads JSON or YAML.
func (b *Backend) Parse(text string) any {
	b.t.Helper()
	content, err := document.Read(strings.NewReader(text))
	b.Must(err)
	return content
}

// Put stores a workflow with its triggers on.
func (b *Backend) Put(id, text string) {
	b.t.Helper()
	b.Must(b.Registry.Put(b.t.Context(), id, b.Parse(text), registry.PutOptions{Active: true, Replace: true}))
}

// WriteFile writes a file in the folder of workflows.
func (b *Backend) WriteFile(name, text string) {
	b.t.Helper()
	b.Must(os.WriteFile(filepath.Join(b.Folder, name), []byte(text), 0o600))
}

// Token issues a token, and returns its secret.
func (b *Backend) Token(name string, role auth.Role) string {
	b.t.Helper()
	issued, err := b.Auth.IssueToken(b.t.Context(), name, string(role))
	b.Must(err)
	return issued.Secret
}

// Run starts a workflow with input in JSON or YAML, and returns the execution's id once it has a status.
func (b *Backend) Run(workflowID, input string, status execution.Status) string {
	b.t.Helper()
	ticket, err := b.Registry.StartFromAPI(b.t.Context(), workflowID, registry.StartOptions{Input: b.Parse(input)})
	b.Must(err)
	return b.Await(ticket.ID, status).ID
}

// Await returns the report of an execution once that has a status.
func (b *Backend) Await(id string, status execution.Status) execution.Report {
	b.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for {
		report, err := b.Executions.Report(b.t.Context(), id)
		b.Must(err)
		if report.Status == status {
			return report
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("the execution is %s (%s), want %s", report.Status, report.Detail, status)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// CountExecutions returns how many there are in all.
func (b *Backend) CountExecutions() int {
	b.t.Helper()
	list, err := b.Executions.List(b.t.Context(), execution.Filter{})
	b.Must(err)
	return len(list)
}

package definition_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/executiontest"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// subWorkflow returns one whose only step is of the node with the given name.
func subWorkflow(step string) string {
	return fmt.Sprintf(`nodes: [{type: executeWorkflowTrigger, parameters: {inputSource: passthrough}}, {name: %s, type: effect}]`, step)
}

func calling(parameters string) string {
	return `nodes: [{name: Call, type: executeWorkflow, parameters: ` + parameters + `}]`
}

// fileGuard records what is protected, and admits nothing.
type fileGuard struct{ protected []string }

func (g *fileGuard) Protect(path string) { g.protected = append(g.protected, filepath.Base(path)) }

func (*fileGuard) Admit(string, bool) (string, error) { return "", errors.New("it is not granted") }

// project is a folder of workflows.
type project struct {
	*executiontest.Machine
	t     *testing.T
	dir   string
	guard *fileGuard
}

func newProject(t *testing.T, files map[string]string) project {
	p := project{Machine: executiontest.NewMachine(t, 0), t: t, dir: filepath.Join(t.TempDir(), "project"), guard: &fileGuard{}}
	p.Loader.Files = p.guard
	executiontest.Check(os.Mkdir(p.dir, 0o700))
	for name, content := range files {
		executiontest.Check(os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600))
	}
	return p
}

func (p project) load() *definition.Workflow {
	return p.Loader.Load(definition.Source{File: filepath.Join(p.dir, "main.yaml")})
}

// store freezes a workflow and stores it, as starting an execution does.
func (p project) store(w *definition.Workflow) *store.Lease {
	executiontest.Check(w.Err())
	lease := p.NewLease("e", execution.FromCommandLine, w)
	executiontest.Check(p.Store.Commit(p.t.Context(), lease, store.Change{Status: execution.Waiting}))
	return lease
}

func wantText(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want %q in it", got, want)
	}
}

func TestAFrozenWorkflowRunsAfterItsFilesAreGone(t *testing.T) {
	for name, parameters := range map[string]string{
		"by path":          `{source: localFile, workflowPath: sub.yaml}`,
		"by id":            `{workflowId: wf-7}`,
		"by file name":     `{workflowId: sub}`,
		"by an expression": `{workflowId: "={{ 'wf-' + 7 }}"}`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, map[string]string{"main.yaml": calling(parameters), "sub.yaml": "id: wf-7\n" + subWorkflow("Inner")})
			lease := p.store(p.load())
			if !slices.Contains(p.guard.protected, "main.yaml") || !slices.Contains(p.guard.protected, "sub.yaml") {
				t.Errorf("only %v are protected from steps", p.guard.protected)
			}
			executiontest.Check(os.RemoveAll(p.dir))

			plan, options, err := p.NewArchive().Prepare(t.Context(), lease.StoredDefinition(), "Call")
			executiontest.Check(err)
			options.Journal = &engine.Memory{}
			options.Observe = func(node.Event) {}
			if result := plan.Run(t.Context(), options); result.Status != engine.Success || p.Runs("Inner") != 1 {
				t.Errorf("got %s (%s) after %d runs of the inner step", result.Status, result.Error, p.Runs("Inner"))
			}
		})
	}
}

func TestTheProblemsOfEveryFileAreFoundBeforeARun(t *testing.T) {
	for want, files := range map[string]map[string]string{
		`sub.yaml: node "X": type: unknown node type`: {"sub.yaml": `nodes: [{name: X, type: nonsense}]`},
		`has the id "sub"; export it to that folder`:  {},
		`cannot be read, such as broken.json`:         {"broken.json": `{"nodes": `},
		`have the id "sub"`:                           {"a.yaml": "id: sub\n" + subWorkflow("A"), "b.yaml": "id: sub\n" + subWorkflow("B")},
	} {
		t.Run(want, func(t *testing.T) {
			files["main.yaml"] = calling(`{workflowId: sub}`)
			wantText(t, newProject(t, files).load().Err(), want)
		})
	}
}

func TestAnExportsAbsentSubWorkflowFailsOnlyARunThatGetsThere(t *testing.T) {
	const export = `
nodes:
  - {name: Gate, type: compute, onError: continueErrorOutput}
  - {name: Call, type: n8n-nodes-base.executeWorkflow, parameters: {workflowId: sub}}
connections: {Gate: {main: %s}}`
	for wires, want := range map[string]engine.Status{"[[], [{node: Call}]]": engine.Success, "[[{node: Call}]]": engine.Error} {
		t.Run(string(want), func(t *testing.T) {
			p := newProject(t, map[string]string{"main.yaml": fmt.Sprintf(export, wires)})
			w := p.load()
			wantText(t, w.Problems, "a run that gets here will fail: no workflow in")
			lease := p.store(w)
			// A step could write this file before the execution is resumed.
			executiontest.Check(os.WriteFile(filepath.Join(p.dir, "sub.yaml"), []byte(subWorkflow("Inner")), 0o600))

			plan, options, err := p.NewArchive().Prepare(t.Context(), lease.StoredDefinition(), "Gate")
			executiontest.Check(err)
			options.Journal = &engine.Memory{}
			options.Observe = func(node.Event) {}
			if result := plan.Run(t.Context(), options); result.Status != want || p.Runs("Inner") != 0 {
				t.Errorf("got %s (%s) after %d runs of the inner step", result.Status, result.Error, p.Runs("Inner"))
			}
		})
	}
}

func TestABrokenErrorWorkflowIsOnlyAWarning(t *testing.T) {
	p := newProject(t, map[string]string{
		"main.yaml":    "settings: {errorWorkflow: handler}\nnodes: [{type: compute}]",
		"handler.yaml": `nodes: [{type: errorTrigger}, {type: nonsense}]`,
	})
	w := p.load()
	if err := w.Err(); err != nil {
		t.Errorf("it stops the run: %v", err)
	}
	wantText(t, w.Problems, "unknown node type")
	served := executiontest.Must(w.ValidateForServer(t.Context()))
	if served.Fatal() {
		t.Errorf("it keeps the workflow out of service: %v", served)
	}
	wantText(t, served, "handler.yaml: ")
}

func TestARestrictedWorkflowCannotCallOneOutsideItsFolder(t *testing.T) {
	p := newProject(t, map[string]string{
		"main.yaml":       calling(`{source: localFile, workflowPath: ../outside.yaml}`),
		"../outside.yaml": subWorkflow("Inner"),
	})
	if err := p.load().Err(); err != nil {
		t.Errorf("a workflow that is not restricted is refused: %v", err)
	}
	p.Loader.Access.Restricted = true
	wantText(t, p.load().Err(), "../outside.yaml: it is not granted")
}

func TestAWorkflowThatHoldsASecretIsStoredSealed(t *testing.T) {
	const token = "a-stored-token-0123"
	p := newProject(t, map[string]string{"main.yaml": `nodes: [{name: A, type: compute, notes: ` + token + `}]`})
	p.Loader.Engine.Redactor.Add(token)
	hash := p.store(p.load()).Definition
	stored := executiontest.Must(p.Store.Definition(t.Context(), hash))
	if stored.KeyID == "" || bytes.Contains(stored.Content, []byte(token)) {
		t.Errorf("it is stored as %q", stored.Content)
	}
	wantText(t, executiontest.Must(p.NewArchive().Read(t.Context(), hash)).Documents, token)
}

func TestOnlyAProgramWithItsOwnTypesCanGoOn(t *testing.T) {
	p := newProject(t, map[string]string{"main.yaml": `nodes: [{name: A, type: compute}]`})
	loaderFor := func(definition.Access) (*definition.Loader, error) { return p.Loader, nil }
	ownTypes := node.Types{p.Loader.Types.Find("compute")}
	p.Definitions = definition.NewArchive(p.Store, loaderFor, ownTypes)
	stored := p.store(p.load()).StoredDefinition()

	if _, _, err := p.NewArchive().Prepare(t.Context(), stored, "A"); !errors.Is(err, definition.ErrForeignType) {
		t.Errorf("another program got %v", err)
	}
	if _, _, err := definition.NewArchive(p.Store, loaderFor, ownTypes).Prepare(t.Context(), stored, "A"); err != nil {
		t.Errorf("the same program got %v", err)
	}
}

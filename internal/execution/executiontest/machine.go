// Package executiontest sets up what the tests of the packages below internal/execution share: a
// state folder with a real SQLite database, and node types whose steps do what a test says.
package executiontest

import (
	"context"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/flow"
	"github.com/nightherd-dev/nightherd/internal/nodes/trigger"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// Must returns v, and panics on an error.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Check panics on an error. Unlike a test's Fatal, that works on any goroutine.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Behaviour is what a step does. If it returns nil, the step passes its items on.
type Behaviour func(ctx context.Context, call *node.Call) error

// Machine is a state folder and its database. Its workflows can have the node types "effect", which
// has side effects, and "compute", which has none, as well as approvals and sub-workflows.
type Machine struct {
	Dir         config.Dir
	Store       *store.Store
	Loader      *definition.Loader
	Definitions *definition.Archive

	t          *testing.T
	mu         sync.Mutex
	behaviours map[string]Behaviour
	runs       map[string]int
}

// NewMachine returns a machine whose leases last for the given time, or for the default time if that
// is zero. It makes the test a parallel one.
func NewMachine(t *testing.T, leaseTime time.Duration) *Machine {
	t.Parallel()
	m := &Machine{t: t, Dir: config.Dir(t.TempDir()), behaviours: map[string]Behaviour{}, runs: map[string]int{}}
	options := store.Options{Keys: m.Dir.Key, LeaseTime: leaseTime}
	m.Store = Must(store.Open(t.Context(), filepath.Join(string(m.Dir), "nightherd.db"), options))
	t.Cleanup(func() { m.Store.Close() })

	redactor := &secret.Redactor{}
	m.Loader = &definition.Loader{
		Types: node.Types{
			{Name: "test.effect", Effects: true, Flow: node.Moves, Run: m.runStep},
			{Name: "test.compute", Flow: node.Moves, Run: m.runStep},
			flow.Approval(),
			flow.ExecuteWorkflow(),
			trigger.ExecuteWorkflowTrigger(),
			trigger.ErrorTrigger(),
		},
		Files: sandbox.NewRunner(sandbox.Policy{}),
		Vault: &vault.Vault{
			HasStore:  func() bool { return true },
			OpenStore: func() (vault.Store, error) { return m.Store, nil },
			Key:       m.Dir.Key,
			Redactor:  redactor,
		},
		Engine: engine.Options{Redactor: redactor, Expressions: js.Limits{Time: time.Minute, Memory: 64 << 20}},
	}
	m.Definitions = m.NewArchive()
	return m
}

// NewArchive returns an archive that has nothing cached, like that of another process.
func (m *Machine) NewArchive() *definition.Archive {
	return definition.NewArchive(m.Store, func(definition.Access) (*definition.Loader, error) { return m.Loader, nil }, nil)
}

func (m *Machine) runStep(ctx context.Context, call *node.Call) (node.Outputs, error) {
	m.mu.Lock()
	m.runs[call.Node.Name]++
	behaviour := m.behaviours[call.Node.Name]
	m.mu.Unlock()
	if behaviour != nil {
		if err := behaviour(ctx, call); err != nil {
			return nil, err
		}
	}
	return node.PassOn(ctx, call)
}

// On says what the steps of the node with a name do from now on. Nil makes them do nothing.
func (m *Machine) On(name string, behaviour Behaviour) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.behaviours[name] = behaviour
}

// Block makes the steps of a node wait until release is called, or they are stopped.
func (m *Machine) Block(name string) (release func()) {
	released := make(chan struct{})
	m.On(name, func(ctx context.Context, _ *node.Call) error {
		select {
		case <-released:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
	return sync.OnceFunc(func() { close(released) })
}

// PauseOnce makes the first attempt at a step of a node wait until a time.
func (m *Machine) PauseOnce(name string, until time.Time) {
	m.On(name, func(context.Context, *node.Call) error {
		m.On(name, nil)
		return &node.Pause{Reason: node.WaitForTime, Until: until, Detail: "waiting for a while"}
	})
}

// Runs returns how often a step of a node has been started.
func (m *Machine) Runs(name string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.runs[name]
}

// WantRuns checks how often the steps of some nodes have been started.
func (m *Machine) WantRuns(want map[string]int) {
	m.t.Helper()
	for name, count := range want {
		if got := m.Runs(name); got != count {
			m.t.Errorf("%s has run %d times, want %d", name, got, count)
		}
	}
}

// AwaitRuns waits until a step of a node has been started so many times.
func (m *Machine) AwaitRuns(name string, count int) {
	m.t.Helper()
	testenv.Await(m.t, "a step of "+name, func() bool { return m.Runs(name) >= count })
}

// Load loads a workflow from YAML, which must have no mistake.
func (m *Machine) Load(yaml string) *definition.Workflow {
	m.t.Helper()
	file := filepath.Join(string(m.Dir), "test.yaml")
	w := m.Loader.Load(definition.Source{File: file, Document: Must(document.ParseYAML(yaml))})
	if err := w.Err(); err != nil {
		m.t.Fatal(err)
	}
	return w
}

// NewLease returns the lease on a new execution of a workflow.
func (m *Machine) NewLease(id string, origin execution.Origin, w *definition.Workflow) *store.Lease {
	startNode, _ := w.Plan.Start()
	e := execution.Execution{ID: id, Origin: origin, Workflow: w.Name(), StartNode: startNode}
	return store.NewLease(e, Must(m.Definitions.Freeze(m.t.Context(), w)), "")
}

// Row returns an execution as it is stored now.
func (m *Machine) Row(id string) store.Row { return Must(m.Store.Row(m.t.Context(), id)) }

// AwaitStatus waits until an execution is stored with a status, and returns it.
func (m *Machine) AwaitStatus(id string, status execution.Status) (row store.Row) {
	m.t.Helper()
	testenv.Await(m.t, id+" to be "+string(status), func() bool {
		row, _ = m.Store.Row(m.t.Context(), id) // It may not have been created yet.
		return row.Status == status
	})
	return row
}

// Package app wires the parts of nightherd together, for the command line and for the Go API. It has
// no behaviour of its own: it prints nothing, handles no signal and runs nothing.
package app

import (
	"context"
	"errors"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/sandbox/cgroup"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
)

// Options are the choices of whoever opens the app. All are optional.
type Options struct {
	// Dir is the state folder. The default is what [config.FindDir] gives.
	Dir config.Dir
	// Access is that of the workflows which [App.Loader] loads.
	Access definition.Access
	// ProgramTypes are the node types of the Go program that the app is a part of.
	ProgramTypes node.Types
}

// App is all that loading and checking a workflow needs. To run one, call [App.OpenRuntime].
type App struct {
	*Storage
	Config config.Config
	// Credentials are as they were when the app was opened.
	Credentials credential.Set
	Budget      *budget.Keeper
	// Loader and Services are for the access that the app was opened with.
	Loader   *definition.Loader
	Services nodes.Services

	programTypes node.Types
	memory       *memory.Pool
	// executions and closeRuntime are set once the runtime is open.
	executions   *service.Service
	closeRuntime func()

	mu sync.Mutex
	// environments has one for each kind of access that a workflow has had so far.
	environments map[string]*environment
}

// SettingsError is a mistake in the environment variables, the configuration or the mounts.
type SettingsError struct{ error }

func (e SettingsError) Unwrap() error { return e.error }

// New reads the configuration and the credentials. It creates nothing on the disk. The caller must
// close the app.
func New(ctx context.Context, o Options) (*App, error) {
	storage, err := NewStorage(ctx, o.Dir)
	if err != nil {
		return nil, err
	}
	settings, err := storage.Dir.ReadConfig()
	if err != nil {
		return nil, SettingsError{err}
	}
	for _, text := range settings.Secrets {
		storage.Redactor.Add(text)
	}
	openBudgets := func() (budget.Store, error) { return storage.OpenStore() }
	a := &App{
		Storage:      storage,
		Config:       settings,
		Budget:       &budget.Keeper{Settings: settings.Budget, Open: openBudgets},
		programTypes: o.ProgramTypes,
		memory:       memory.NewPool(settings.Memory, cgroup.OwnMemory),
		environments: map[string]*environment{},
	}
	// The credentials will need the database. Opening it takes about as long as describing the node types.
	var opening sync.WaitGroup
	if storage.Dir.HasDatabase() {
		opening.Go(func() { _, _ = storage.OpenStore() }) // The next call returns the error again.
	}
	env, err := a.environmentFor(o.Access)
	opening.Wait()
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	a.Loader = env.loader
	a.Services = env.services
	a.Credentials, err = a.Loader.Credentials(ctx)
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// Close ends the app and its runtime, which must have nothing running. An error loses nothing, since
// every change has been committed.
func (a *App) Close() error {
	if a.closeRuntime != nil {
		a.closeRuntime()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, env := range a.environments {
		env.services.Sandbox.Close()
	}
	return a.Storage.Close()
}

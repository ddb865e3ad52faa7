// Package app puts together all that running a workflow needs, for the command line and for
// the Go API. It prints nothing and handles no signal.
package app

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/agent/hold"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/catalog"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/home"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// App is everything that running a workflow needs, put together.
type App struct {
	Home   home.Dir
	Config home.Config
	// Credentials are as they were at the start.
	Credentials credential.Set
	// Redactor knows the secrets of the process: stored credentials, env.secret and agents' logins.
	Redactor *secret.Redactor
	nodes.Services

	access Access
	// own are the node types of the Go program that the app is a part of.
	own     node.Types
	library nodes.Library
	// store opens the database, once. It is not created until something is to be stored.
	store func() (*store.Store, error)
	// grants is nil unless the app is in restricted mode.
	grants *policy.Policy

	closers  []func()
	closeErr error
	latest   atomic.Pointer[unsealed]
	// evaluator, if set, is for the first execution to take.
	evaluator atomic.Pointer[expr.Evaluator]
}

// unsealed is credentials that have been decrypted.
type unsealed struct {
	from []store.SealedCredential
	set  credential.Set
}

// SettingsError is a mistake in the environment, the configuration or the mounts.
type SettingsError struct{ error }

func (e SettingsError) Unwrap() error { return e.error }

// New reads the configuration and the credentials. The caller must close the app.
func New(ctx context.Context, access Access) (*App, error) {
	return newApp(ctx, access, nil)
}

func newApp(ctx context.Context, access Access, meanwhile func(*App)) (*App, error) {
	dir, err := home.Find()
	if err != nil {
		return nil, SettingsError{err}
	}
	return open(ctx, &App{Home: dir, access: access}, (*store.Store).Leave, meanwhile)
}

// Embed is [New] for a Go program, which may have node types of its own, and which goes on
// after closing the app.
func Embed(ctx context.Context, dir home.Dir, access Access, own node.Types) (*App, error) {
	return open(ctx, &App{Home: dir, access: access, own: own}, (*store.Store).Close, nil)
}

func open(ctx context.Context, a *App, release func(*store.Store) error, meanwhile func(*App)) (*App, error) {
	a.store = sync.OnceValues(func() (*store.Store, error) {
		s, err := a.Home.OpenStore(ctx)
		if err == nil {
			a.closers = slices.Insert(a.closers, 0, func() { a.closeErr = release(s) })
		}
		return s, err
	})
	if err := a.build(ctx, meanwhile); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// build needs the app's home, flags and store. It calls meanwhile, if that is set, while it reads
// the credentials.
func (a *App) build(ctx context.Context, meanwhile func(*App)) (err error) {
	if a.Config, err = a.Home.Config(); err != nil {
		return SettingsError{err}
	}
	a.Redactor, a.Code = &secret.Redactor{}, a.Config.Code
	for _, s := range a.Config.Secrets {
		a.Redactor.Add(s)
	}
	if a.access.Restricted {
		a.restrict()
	}
	if a.Commands, err = a.commandSettings(a.access.Mounts); err != nil {
		return SettingsError{err}
	}
	a.Sandbox = sandbox.NewRunner(a.Config.Policy)
	a.closers = append(a.closers, a.Sandbox.Close)
	openHolds := func() (hold.Store, error) { return a.store() }
	a.Agents = agent.NewRunner(a.Sandbox, a.Redactor, a.Keeper(), openHolds, a.Home.Conversations())
	a.library = nodes.NewLibrary(a.Services, a.own)
	if meanwhile != nil {
		var other sync.WaitGroup
		other.Go(func() { meanwhile(a) })
		defer other.Wait()
	}
	a.Credentials, err = a.ReadCredentials(ctx)
	return err
}

// Close ends the app and its session, which must have nothing running. An error loses nothing,
// since every change has been committed.
func (a *App) Close() error {
	if unused := a.evaluator.Swap(nil); unused != nil {
		unused.Close()
	}
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
	return a.closeErr
}

// ReadCredentials returns those that workflows may use now. The redactor learns of all.
func (a *App) ReadCredentials(ctx context.Context) (credential.Set, error) {
	latest := a.latest.Load()
	if latest == nil && !a.Home.HasStore() {
		return nil, nil
	}
	s, err := a.store()
	if err != nil {
		return nil, err
	}
	sealed, err := s.Credentials(ctx)
	if err != nil {
		return nil, err
	} else if latest != nil && reflect.DeepEqual(sealed, latest.from) {
		return latest.set, nil
	}
	set, err := a.Home.Credentials(sealed)
	if err != nil {
		return nil, err
	}
	for _, c := range set {
		c.AddTo(a.Redactor)
	}
	set = slices.DeleteFunc(set, func(c credential.Credential) bool { return a.grants.Check(policy.Credential(c.Name)) != nil })
	a.latest.Store(&unsealed{sealed, set})
	return set, nil
}

// Types returns the node types that workflows may have.
func (a *App) Types() node.Types { return a.library.All() }

// Options returns those that are the same for every execution.
func (a *App) Options() engine.Options {
	return engine.Options{
		Credentials: a.Credentials, Redactor: a.Redactor, Expressions: a.Config.Expressions, Variables: a.Config.Variables,
		SecretEnv: a.Config.Secrets, Policy: a.grants, Wrote: a.Sandbox.NoteWritten,
	}
}

// newCatalog returns the one way in for workflows. No step will be able to change the
// files that it reads.
func (a *App) newCatalog(pinned bool) *catalog.Catalog {
	load := engine.Load
	if pinned {
		load = engine.LoadPinned
	}
	c := catalog.New(func(document any) (*engine.Plan, workflow.Problems) {
		plan, problems := load(document, a.library)
		if a.grants != nil {
			problems = append(problems, plan.CheckRestricted(a.grants)...)
		}
		return plan, problems
	}, a.Sandbox)
	c.Confined = a.grants != nil
	return c
}

// Keeper returns the books of what agents have spent.
func (a *App) Keeper() *budget.Keeper {
	return &budget.Keeper{Settings: a.Config.Budget, Open: func() (budget.Store, error) { return a.store() }}
}

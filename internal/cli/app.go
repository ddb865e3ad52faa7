package cli

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/catalog"
	"github.com/nightherd-dev/nightherd/internal/credential"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/home"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/policy"
	"github.com/nightherd-dev/nightherd/internal/progress"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/secret"
	"github.com/nightherd-dev/nightherd/internal/store"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// app is everything that running a workflow needs, put together.
type app struct {
	home   home.Dir
	flags  accessFlags
	config home.Config
	// store opens the database, once. It is not created until something is to be stored.
	store func() (*store.Store, error)
	// credentials are as they were at the start.
	credentials credential.Set
	// grants is nil unless the app is in restricted mode.
	grants *policy.Policy
	nodes.Services
	types func() node.Types

	closers []func()
	latest  atomic.Pointer[unsealed]
}

// unsealed is credentials that have been decrypted.
type unsealed struct {
	from []store.SealedCredential
	set  credential.Set
}

// newApp reads the configuration and the credentials. The caller must close the
// app.
func newApp(ctx context.Context, flags accessFlags) (*app, error) {
	dir, err := home.Find()
	if err != nil {
		return nil, badInput(err)
	}
	a := &app{home: dir, flags: flags}
	a.store = sync.OnceValues(func() (*store.Store, error) {
		s, err := dir.OpenStore(ctx)
		if err == nil {
			a.closers = slices.Insert(a.closers, 0, func() { _ = s.Close() }) // every change has been committed
		}
		return s, err
	})
	if err := a.build(ctx); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

// build needs the app's home, flags and store.
func (a *app) build(ctx context.Context) (err error) {
	if a.config, err = a.home.Config(); err != nil {
		return badInput(err)
	}
	a.Redactor, a.Code = &secret.Redactor{}, a.config.Code
	for _, s := range a.config.Secrets {
		a.Redactor.Add(s)
	}
	if a.flags.restricted {
		a.restrict()
	}
	if a.Commands, err = a.commandSettings(a.flags.mounts); err != nil {
		return badInput(err)
	}
	a.Sandbox = sandbox.NewRunner(a.config.Policy)
	a.closers = append(a.closers, a.Sandbox.Close)
	a.Agents = agent.NewRunner(a.Sandbox, a.Redactor, a.keeper(), a.home.Conversations())
	a.types = sync.OnceValue(func() node.Types { return nodes.All(a.Services) })
	go a.types() // it takes as long as opening the database
	a.credentials, err = a.readCredentials(ctx)
	return err
}

func (a *app) close() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
}

// readCredentials returns those that workflows may use now. The redactor learns of all.
func (a *app) readCredentials(ctx context.Context) (credential.Set, error) {
	latest := a.latest.Load()
	if latest == nil && !a.home.HasStore() {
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
	set, err := a.home.Credentials(sealed)
	if err != nil {
		return nil, err
	}
	for _, c := range set {
		for _, s := range c.Secrets() {
			a.Redactor.Add(s)
		}
	}
	set = slices.DeleteFunc(set, func(c credential.Credential) bool { return a.grants.Check(policy.Credential(c.Name)) != nil })
	a.latest.Store(&unsealed{sealed, set})
	return set, nil
}

// options returns those that are the same for every execution.
func (a *app) options() engine.Options {
	return engine.Options{
		Credentials: a.credentials, Redactor: a.Redactor, Expressions: a.config.Expressions, Variables: a.config.Variables,
		Policy: a.grants, Wrote: a.Sandbox.NoteWritten,
	}
}

// catalog returns the one way in for workflows. No step will be able to change the
// files that it reads.
func (a *app) catalog(pinned bool) *catalog.Catalog {
	types, load := a.types(), engine.Load
	if pinned {
		load = engine.LoadPinned
	}
	c := catalog.New(func(document any) (*engine.Plan, workflow.Problems) {
		plan, problems := load(document, types)
		if a.grants != nil {
			problems = append(problems, plan.CheckRestricted(a.grants)...)
		}
		return plan, problems
	}, a.Sandbox)
	c.Confined = a.grants != nil
	return c
}

// foresee returns, for each entry, what the rules for untrusted data have to say of it.
func foresee(workflows *catalog.Catalog, entries []*catalog.Entry) map[*catalog.Entry]workflow.Problems {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *catalog.Entry) bool { return e.Plan == nil || e.Problems.Fatal() })
	plans, found := make([]*engine.Plan, len(entries)), map[*catalog.Entry]workflow.Problems{}
	for i, e := range entries {
		plans[i] = e.Plan
	}
	for i, problems := range engine.Foresee(plans, workflows) {
		found[entries[i]] = problems
	}
	return found
}

// review reports the problems of workflows, and whether the first may be run.
func (a *app) review(entries []*catalog.Entry) bool {
	ok := true
	for _, e := range entries {
		problems := slices.Clone(e.Problems)
		for i := range problems {
			problems[i].Warning = problems[i].Warning || e.Optional
		}
		a.report(e.Name, problems)
		ok = ok && !problems.Fatal()
	}
	return ok
}

func (a *app) report(file string, problems workflow.Problems) {
	for _, p := range problems {
		severity := "error"
		if p.Warning {
			severity = "warning"
		}
		fmt.Fprintln(os.Stderr, progress.Clean(a.Redactor.Text(fmt.Sprintf("%s: %s: %s", file, severity, p))))
	}
}

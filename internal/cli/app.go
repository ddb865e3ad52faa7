package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/budget"
	"github.com/nightherd-dev/nightherd/internal/catalog"
	"github.com/nightherd-dev/nightherd/internal/credential"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/home"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/policy"
	"github.com/nightherd-dev/nightherd/internal/progress"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/secret"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// app is everything that running a workflow needs, put together.
type app struct {
	home        home.Dir
	config      home.Config
	credentials credential.Set
	// grants is nil unless the app is in restricted mode.
	grants *policy.Policy
	nodes.Services
}

// newApp reads the configuration and the credentials. The caller must close the
// app.
func newApp(ctx context.Context, flags accessFlags) (*app, error) {
	dir, err := home.Find()
	if err != nil {
		return nil, badInput(err)
	}
	a := &app{home: dir}
	if a.config, err = dir.Config(); err != nil {
		return nil, badInput(err)
	}
	if a.credentials, err = dir.Credentials(ctx); err != nil {
		return nil, err
	}
	a.Redactor, a.Code = &secret.Redactor{}, a.config.Code
	for _, s := range a.config.Secrets {
		a.Redactor.Add(s)
	}
	for _, c := range a.credentials {
		for _, s := range c.Secrets() {
			a.Redactor.Add(s)
		}
	}
	if flags.restricted {
		a.restrict()
	}
	if a.Commands, err = a.commandSettings(flags.mounts); err != nil {
		return nil, badInput(err)
	}
	a.Sandbox = sandbox.NewRunner(a.config.Policy)
	a.Agents = agent.NewRunner(a.Sandbox, a.Redactor, &budget.Keeper{Settings: a.config.Budget, Store: dir.Charges()}, dir.Conversations())
	return a, nil
}

func (a *app) close() { a.Sandbox.Close() }

// catalog returns the one way in for workflows. No step will be able to change the
// files that it reads.
func (a *app) catalog(pinned bool) *catalog.Catalog {
	types, load := nodes.All(a.Services), engine.Load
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

package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/credential"
	"github.com/nightherd-dev/nightherd/internal/document"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/home"
	"github.com/nightherd-dev/nightherd/internal/nodes"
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
	nodes.Services
}

// newApp reads the configuration and the credentials. No step will be able to
// change the given workflow files. The caller must close the app.
func newApp(ctx context.Context, workflows ...string) (*app, error) {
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
	for _, file := range workflows {
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			continue // a pipe cannot be changed for next time
		}
		path, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		a.config.Policy.ReadOnly = append(a.config.Policy.ReadOnly, path)
	}
	a.Sandbox = sandbox.NewRunner(a.config.Policy)
	a.Agents = agent.NewRunner(a.Sandbox, a.Redactor, dir.Conversations())
	return a, nil
}

func (a *app) close() { a.Sandbox.Close() }

// load reads a workflow file. The plan may be run only if no problem is fatal.
func (a *app) load(file string) (*engine.Plan, workflow.Problems) {
	content, err := document.ReadFile(file)
	if err != nil {
		return nil, workflow.Problems{{Message: err.Error()}}
	}
	return engine.Load(content, nodes.All(a.Services))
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

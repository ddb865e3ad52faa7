package cli

// This file connects the parts of a server to the runtime.

import (
	"context"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/server/web"
)

func registryConfig(rt *app.Runtime, flags serveFlags, log *slog.Logger) (registry.Config, error) {
	trusted, err := rt.LoaderFor(definition.Access{Mounts: flags.mounts})
	if err != nil {
		return registry.Config{}, err
	}
	restricted, err := rt.LoaderFor(definition.Access{Restricted: true})
	if err != nil {
		return registry.Config{}, err
	}
	return registry.Config{
		Folder:           flags.workflowsFolder,
		TrustedLoader:    trusted,
		RestrictedLoader: restricted,
		Store:            rt.Store,
		Definitions:      rt.Definitions,
		Executions:       rt.Executions,
		Redactor:         rt.Redactor,
		Log:              log,
	}, nil
}

// newHandlers returns the API, and the web page that it passes a browser's requests to.
func newHandlers(
	rt *app.Runtime, workflows *registry.Registry, rootToken string, flags serveFlags, log *slog.Logger,
) (*api.Server, *web.Site) {
	authenticator := auth.NewAuthenticator(rt.Store, rootToken)
	ownHost, _, _ := net.SplitHostPort(flags.listen) // The address has been checked.
	site := web.New(web.Config{
		Vault:          rt.Vault,
		Executions:     rt.Executions,
		Registry:       workflows,
		Auth:           authenticator,
		Budget:         rt.Budget,
		Dir:            rt.Dir,
		Agents:         rt.Services.Agents,
		CookieKey:      func() (*secret.Key, error) { return rt.Dir.Key(true) },
		Redactor:       rt.Redactor,
		ReportsSandbox: func(shortName string) bool { return reportsSandbox(rt.Loader.Types, shortName) },
		Doctor:         func(ctx context.Context) []web.Finding { return webFindings(ctx, rt.App) },
		Hosts:          append([]string{ownHost}, flags.webHosts...),
		Log:            log,
	})
	server := api.New(api.Config{
		CheckStorage: rt.Worker.CheckStorage,
		Executions:   rt.Executions,
		Registry:     workflows,
		Auth:         authenticator,
		Budget:       rt.Budget,
		Vault:        rt.Vault,
		Redactor:     rt.Redactor,
		Limits:       api.Limits{BodyBytes: flags.maxBodyMB << 20, Connections: flags.maxConnections, Wait: flags.responseTimeout},
		Log:          log,
		Version:      version(),
		RunStep:      servedStepRunner(rt),
		Pages:        site,
	})
	return server, site
}

// reportsSandbox reports whether the items of a node type say which sandbox its processes ran in.
func reportsSandbox(types node.Types, shortName string) bool {
	return slices.ContainsFunc(types, func(t *node.Type) bool {
		if !strings.HasSuffix(t.Name, "."+shortName) {
			return false
		}
		return shortName == "verify" || slices.Contains(t.Fields, isolation.ReportField())
	})
}

// webFindings runs the checks of the doctor command for the web page.
func webFindings(ctx context.Context, a *app.App) []web.Finding {
	var findings []web.Finding
	collect := func(f finding) {
		findings = append(findings, web.Finding{Grade: f.grade, Subject: f.subject, Text: a.Redactor.Text(f.text), Remedy: f.remedy})
	}
	checkup{app: a, report: collect}.run(ctx)
	return findings
}

// servedStepRunner runs the steps that n8n sends. Anyone who can edit a workflow there may have
// written one, so they count as another person's unless the operator says otherwise.
func servedStepRunner(rt *app.Runtime) func(context.Context, io.Reader, io.Writer) error {
	runner := stepRunner(rt)
	return func(ctx context.Context, request io.Reader, answer io.Writer) error {
		if !rt.Config.N8nUsesSubscription {
			ctx = agent.ForOthers(ctx, "a step that n8n sends to a server, unless n8n.useSubscription is set in config.yaml")
		}
		return runner.Run(ctx, request, answer)
	}
}

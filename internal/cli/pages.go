package cli

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/server/web"
)

// pages returns the web page of a server.
func pages(rt *app.Runtime, c api.Config, flags serveFlags, log *slog.Logger) *web.Site {
	own, _, _ := net.SplitHostPort(flags.listen) // it has been checked
	return web.New(web.Config{
		Vault: c.Vault, Executions: c.Executions, Registry: c.Registry, Auth: c.Auth, Redactor: c.Redactor,
		CookieKey: func() (*secret.Key, error) { return rt.Dir.Key(true) },
		Budget:    c.Budget, Hosts: append([]string{own}, flags.webHosts...), Log: log,
		ReportsSandbox: func(typ string) bool {
			return slices.ContainsFunc(rt.Loader.Types, func(t *node.Type) bool {
				return strings.HasSuffix(t.Name, "."+typ) && (typ == "verify" || slices.Contains(t.Fields, isolation.ReportField()))
			})
		},
		Doctor: func(ctx context.Context) (findings []web.Finding) {
			examine(ctx, rt.App, func(grade, subject, text, remedy string) {
				findings = append(findings, web.Finding{Grade: grade, Subject: subject, Text: c.Redactor.Text(text), Remedy: remedy})
			})
			return findings
		},
	})
}

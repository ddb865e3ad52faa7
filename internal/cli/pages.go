package cli

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/server/web"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// pages returns the web page of a server.
func pages(s *app.Session, c api.Config, flags serveFlags, log *slog.Logger) *web.Site {
	own, _, _ := net.SplitHostPort(flags.listen) // it has been checked
	return web.New(web.Config{
		Store: c.Store, Service: c.Service, Roster: c.Roster, Tokens: c.Tokens, Key: c.Key, Redactor: c.Redactor,
		Books: c.Books, Hosts: append([]string{own}, flags.webHosts...), Log: log,
		Document: func(ctx context.Context, hash string) (any, error) {
			d, err := s.Definition(ctx, hash)
			if err != nil {
				return nil, err
			}
			return value.ParseStored(d.Documents[d.File])
		},
		Sandboxes: func(typ string) bool {
			return slices.ContainsFunc(nodes.All(s.App.Services), func(t *node.Type) bool {
				return strings.HasSuffix(t.Name, "."+typ) && (typ == "verify" || slices.Contains(t.Fields, isolation.ReportField()))
			})
		},
		Doctor: func(ctx context.Context) (findings []web.Finding) {
			examine(ctx, s.App, func(grade, subject, text, remedy string) {
				findings = append(findings, web.Finding{Grade: grade, Subject: subject, Text: c.Redactor.Text(text), Remedy: remedy})
			})
			return findings
		},
	})
}

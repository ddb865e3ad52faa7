package api

import "github.com/danielgtaylor/huma/v2"

// hideWebhookPaths is a middleware that keeps the paths of webhooks out of all that a viewer is sent.
func (s *Server) hideWebhookPaths(c huma.Context, next func(huma.Context)) {
	x := exchangeOf(c.Context())
	x.ResponseWriter = s.Registry.WriterFor(x.caller, x.ResponseWriter)
	next(c)
}

package registry

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

// WriterFor returns the writer for a response to a caller. For one who may not start workflows, it masks the path of
// each webhook and the token of each $execution.resumeUrl. An item, a log or an error may hold those anywhere.
// A path is found only within one write.
func (r *Registry) WriterFor(caller auth.Caller, response http.ResponseWriter) http.ResponseWriter {
	if caller.CanSeeWebhookPaths() {
		return response
	}
	return pathHider{ResponseWriter: response, registry: r}
}

type pathHider struct {
	http.ResponseWriter
	registry *Registry
}

// Unwrap is for [http.ResponseController].
func (h pathHider) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h pathHider) Write(p []byte) (int, error) {
	if !bytes.Contains(p, []byte(WebhookPrefix)) && !bytes.Contains(p, []byte(execution.ResumePrefix)) {
		return h.ResponseWriter.Write(p)
	}
	masked := h.registry.secretPathPattern().ReplaceAllFunc(p, func(path []byte) []byte {
		if bytes.HasPrefix(path, []byte(execution.ResumePrefix)) {
			return []byte(execution.ResumePrefix + secret.Mask)
		}
		return []byte(WebhookPrefix + secret.Mask)
	})
	if _, err := h.ResponseWriter.Write(masked); err != nil {
		return 0, err
	}
	return len(p), nil
}

// secretPathPattern also covers the workflows that are switched off, since they may be switched on again.
func (r *Registry) secretPathPattern() *regexp.Regexp {
	beginnings := []string{regexp.QuoteMeta(execution.ResumePrefix)}
	for _, entry := range r.List() {
		for _, version := range []*Workflow{entry.Latest, entry.Serving} {
			if version == nil {
				continue
			}
			for _, route := range version.Routes {
				// What follows the plain start may be escaped, or be the value of a parameter.
				beginnings = append(beginnings, regexp.QuoteMeta(route.urlPath()), WebhookPrefix+plainStart(route.Path))
			}
		}
	}
	// The path goes on until a character that ends a text in JSON or in HTML.
	pattern := regexp.MustCompile(`(?:` + strings.Join(beginnings, "|") + `)[^\s"<&\\]*`)
	pattern.Longest()
	return pattern
}

// plainStart returns the start of a path that no kind of escaping changes.
func plainStart(path string) string {
	return path[:len(path)-len(strings.TrimLeft(path, idCharacters+authorPrefix+"/"))]
}

package api

// This file decides which web pages may call a webhook through their visitor's browser. A browser can
// reach the loopback, so without these checks any site could start the workflows of a local server.

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// intendedMethod returns the method of a request. For a preflight request, in which a browser asks whether
// it may send another, it returns the method of that other request.
func intendedMethod(r *http.Request) (method string, isPreflight bool) {
	asked := r.Header.Get("Access-Control-Request-Method")
	if r.Method == http.MethodOptions && asked != "" {
		return asked, true
	}
	return r.Method, false
}

func preflightResponse(r *http.Request, method string) *node.Response {
	header := http.Header{
		"Access-Control-Allow-Methods": {method},
		"Access-Control-Allow-Headers": r.Header["Access-Control-Request-Headers"],
		"Access-Control-Max-Age":       {"300"},
	}
	return &node.Response{Status: http.StatusNoContent, Header: header}
}

// checkOrigin refuses a request from another site's page, unless the webhook allows that origin. In that
// case it adds the headers that let the page read the response.
func checkOrigin(header http.Header, r *http.Request, allowed []string) error {
	if !isFromAnotherSite(r) {
		return nil
	}
	origin := r.Header.Get("Origin")
	if !slices.Contains(allowed, origin) && !slices.Contains(allowed, "*") {
		return huma.Error403Forbidden("pages of this origin may not call the webhook; see its option allowedOrigins")
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Vary", "Origin")
	return nil
}

func isFromAnotherSite(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		// A browser sends no Origin when it fetches an image, a script or a frame. It sends none either
		// when a person follows a link, which is allowed.
		return r.Header.Get("Sec-Fetch-Site") == "cross-site" && r.Header.Get("Sec-Fetch-Dest") != "document"
	}
	parsed, err := url.Parse(origin)
	return err != nil || parsed.Host != r.Host
}

package registry

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

const (
	// WebhookPrefix is how the URL path of every webhook begins.
	WebhookPrefix = "/webhook/"
	// authorPrefix begins the first segment of an author's webhooks, as in /webhook/~ada/orders.
	authorPrefix = "~"
)

// Route leads from a webhook's path and methods to its trigger node.
type Route struct {
	*node.Endpoint
	Workflow *Workflow
	Node     *workflow.Node

	// segments is the endpoint's path, split at its slashes.
	segments []string
}

// urlPath returns the path at which the server takes the route's requests.
func (r *Route) urlPath() string { return WebhookPrefix + r.Path }

func (w *Workflow) addRoute(trigger engine.Trigger) error {
	endpoint, err := trigger.Type.Listen(w.ID, trigger.Node, trigger.Args)
	if err != nil {
		return err
	}
	if err := checkPath(endpoint.Path); err != nil {
		return err
	}
	if author, found := auth.AuthorOf(w.ID); found {
		endpoint.Path = authorPrefix + author + "/" + endpoint.Path
	}
	route := &Route{Endpoint: endpoint, Workflow: w, Node: trigger.Node, segments: strings.Split(endpoint.Path, "/")}
	w.Routes = append(w.Routes, route)
	return nil
}

// checkPath refuses a path that no request could have, or that looks like an author's.
func checkPath(path string) error {
	if strings.Contains(path, "{{") {
		return errors.New("parameters.path: a server needs this before the workflow runs, so it cannot be an expression")
	}
	unreachable := func(segment string) bool { return segment == "" || segment == "." || segment == ".." }
	if strings.HasPrefix(path, authorPrefix) || slices.ContainsFunc(strings.Split(path, "/"), unreachable) {
		return fmt.Errorf(`parameters.path: %q starts with "~", or has a segment that is empty, "." or ".."`, path)
	}
	return nil
}

// isParameter reports whether a segment is one such as ":id", which matches any text.
func isParameter(segment string) bool { return strings.HasPrefix(segment, ":") }

// conflictsWith reports whether some request fits both routes equally well.
func (r *Route) conflictsWith(other *Route) bool {
	alike := func(a, b string) bool { return a == b || isParameter(a) && isParameter(b) }
	isShared := func(method string) bool { return slices.Contains(other.Methods, method) }
	return slices.EqualFunc(r.segments, other.segments, alike) && slices.ContainsFunc(r.Methods, isShared)
}

// routeConflicts returns a problem for each route of a workflow that conflicts with one that is taken, or
// with an earlier one of its own. A workflow whose triggers are switched off has none.
func routeConflicts(w *Workflow, taken []*Route) workflow.Problems {
	if !w.Active {
		return nil
	}
	var problems workflow.Problems
	for i, route := range w.Routes {
		for _, others := range [][]*Route{taken, w.Routes[:i]} {
			at := slices.IndexFunc(others, route.conflictsWith)
			if at < 0 {
				continue
			}
			owner := others[at]
			problems.Errorf(route.Node.Name, "parameters.path",
				"%s is taken by node %q of workflow %q", route.urlPath(), owner.Node.Name, owner.Workflow.ID)
		}
	}
	return problems
}

// compareSpecificity sorts routes so that a fixed segment comes before a parameter in the same place.
func compareSpecificity(a, b *Route) int {
	return slices.CompareFunc(a.segments, b.segments, func(x, y string) int {
		switch {
		case isParameter(x) == isParameter(y):
			return 0
		case isParameter(x):
			return 1
		}
		return -1
	})
}

// matchPath reports whether a request's path fits the route, and returns the values of its parameters.
func (r *Route) matchPath(segments []string) (params *value.Object, ok bool) {
	// Otherwise a path such as ":team/orders" would take the requests that are meant for an author.
	if isParameter(r.segments[0]) && strings.HasPrefix(segments[0], authorPrefix) {
		return nil, false
	}
	fits := func(pattern, given string) bool { return pattern == given || isParameter(pattern) && given != "" }
	if !slices.EqualFunc(r.segments, segments, fits) {
		return nil, false
	}
	params = &value.Object{}
	for i, pattern := range r.segments {
		if isParameter(pattern) {
			params.Set(pattern[1:], strings.ToValidUTF8(segments[i], "\uFFFD"))
		}
	}
	return params, true
}

// Match is the result of looking for a request's route.
type Match struct {
	// Route is nil if no active workflow takes the request.
	Route *Route
	// Params has the text that stood in each of the route's parameters.
	Params *value.Object
	// OtherMethods is set only without a route. It lists the methods for which the path has one.
	OtherMethods []string
}

// FindRoute finds the trigger for a request. The path follows [WebhookPrefix], and is still escaped.
func (r *Registry) FindRoute(method, escapedPath string) Match {
	segments := strings.Split(strings.TrimSuffix(escapedPath, "/"), "/")
	for i, escaped := range segments {
		segments[i], _ = url.PathUnescape(escaped) // The HTTP server has refused what is malformed.
	}
	var otherMethods []string
	for _, route := range r.current.Load().routes {
		params, ok := route.matchPath(segments)
		if !ok {
			continue
		}
		if slices.Contains(route.Methods, method) {
			return Match{Route: route, Params: params}
		}
		otherMethods = append(otherMethods, route.Methods...)
	}
	slices.Sort(otherMethods)
	return Match{OtherMethods: slices.Compact(otherMethods)}
}

// CredentialFinder returns a function that reads the credentials of a route's node. It reads them anew
// at each call, so a changed credential counts at once.
func (r *Registry) CredentialFinder(ctx context.Context, route *Route) node.FindCredential {
	return func(credentialType string) (*value.Object, error) {
		stored, err := r.loader(route.Workflow.Restricted).Credentials(ctx)
		if err != nil {
			return nil, err
		}
		if route.ChooseCredential != nil {
			return route.ChooseCredential(ctx, stored)
		}
		return stored.Find(credentialType, route.Node.Credentials[credentialType])
	}
}

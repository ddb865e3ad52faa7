package registry

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Route leads from an address to a trigger.
type Route struct {
	*node.Endpoint
	Workflow *Workflow
	Node     *workflow.Node

	segments []string
}

// Credential returns the way to the credentials of a route's node, as they are now.
func (r *Registry) Credential(ctx context.Context, of *Route) node.FindCredential {
	return func(typ string) (*value.Object, error) {
		stored, err := r.loader(of.Workflow.Restricted).Credentials(ctx)
		if err != nil {
			return nil, err
		}
		return stored.Find(typ, of.Node.Credentials[typ])
	}
}

func isOpen(segment string) bool { return strings.HasPrefix(segment, ":") }

// checkPath refuses a path that no request could have, or that is in an author's space.
func checkPath(path string) error {
	if strings.Contains(path, "{{") {
		return errors.New("parameters.path: a server needs this before the workflow runs, so it cannot be an expression")
	}
	segments := strings.Split(path, "/")
	if strings.HasPrefix(path, "~") || slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." || s == ".." }) {
		return fmt.Errorf(`parameters.path: %q starts with "~", or has a segment that is empty, "." or ".."`, path)
	}
	return nil
}

// clashes reports whether there is a request that neither route has the better claim to.
func (r *Route) clashes(other *Route) bool {
	return slices.EqualFunc(r.segments, other.segments, func(a, b string) bool { return a == b || isOpen(a) && isOpen(b) }) &&
		slices.ContainsFunc(r.Methods, func(method string) bool { return slices.Contains(other.Methods, method) })
}

// clashes reports each route of an active workflow whose address is taken.
func clashes(w *Workflow, taken []*Route) (problems workflow.Problems) {
	for i, route := range w.Routes {
		for _, rivals := range [][]*Route{taken, w.Routes[:i]} {
			if at := slices.IndexFunc(rivals, route.clashes); at >= 0 && w.Active {
				problems.Errorf(route.Node.Name, "parameters.path", "/webhook/%s is taken by node %q of workflow %q", route.Path, rivals[at].Node.Name, rivals[at].Workflow.ID)
			}
		}
	}
	return problems
}

// bySpecificity puts first the route that is earlier to have a fixed segment.
func bySpecificity(a, b *Route) int {
	return slices.CompareFunc(a.segments, b.segments, func(x, y string) int {
		switch {
		case isOpen(x) == isOpen(y):
			return 0
		case isOpen(x):
			return 1
		}
		return -1
	})
}

// match returns what stands in the route's open segments, or nil if the path is another.
func (r *Route) match(segments []string) *value.Object {
	if !slices.EqualFunc(r.segments, segments, func(ours, given string) bool { return ours == given || isOpen(ours) && given != "" }) {
		return nil
	}
	params := &value.Object{}
	for i, ours := range r.segments {
		if isOpen(ours) {
			params.Set(ours[1:], strings.ToValidUTF8(segments[i], "\uFFFD"))
		}
	}
	return params
}

// Route finds the trigger for a request. The path follows "/webhook/" and is still escaped.
// With no route for the method, it lists those that the path has one for.
func (r *Registry) Route(method, path string) (_ *Route, params *value.Object, others []string) {
	segments := strings.Split(strings.TrimSuffix(path, "/"), "/")
	for i, escaped := range segments {
		segments[i], _ = url.PathUnescape(escaped) // the server has refused what is malformed
	}
	for _, route := range r.current.Load().routes {
		if isOpen(route.segments[0]) && strings.HasPrefix(segments[0], "~") {
			continue // an author's
		} else if params := route.match(segments); params != nil && slices.Contains(route.Methods, method) {
			return route, params, nil
		} else if params != nil {
			others = append(others, route.Methods...)
		}
	}
	slices.Sort(others)
	return nil, nil, slices.Compact(others)
}

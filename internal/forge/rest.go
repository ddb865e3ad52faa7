package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxPages bounds a list. With 50 or 100 elements in a page, it is far above what a repository has
// under one label or on one issue.
const maxPages = 200

// rest makes the requests for one repository. The paths that its methods take are relative to the
// repository's own in the API, and may have a query.
type rest struct {
	server Server
	api    outbound.API
	// path is the repository's. Once repository is set, it is the one that the server has confirmed.
	path       string
	repository *Repository
}

func newREST(server Server, path string, dial outbound.Dialer, warn func(string, ...any)) *rest {
	if warn == nil {
		warn = func(string, ...any) {}
	}
	header := http.Header{"Authorization": {"token " + server.Token}, "Accept": {"application/json"}}
	switch server.Kind {
	case GitHub:
		header.Set("Accept", "application/vnd.github+json")
	case GitLab:
		header.Set("Authorization", "Bearer "+server.Token)
	}
	api := outbound.API{
		Vendor:      string(server.Kind),
		Client:      outbound.NewClient(dial),
		Header:      header,
		RateLimited: RateLimited,
		Warn:        warn,
		Repeatable:  true,
	}
	return &rest{server: server, api: api, path: path}
}

func (r *rest) Close() { r.api.Client.Close() }

// address returns the URL of something in the repository.
func (r *rest) address(path string) string {
	if r.server.Kind == GitLab {
		return r.server.API.String() + "/projects/" + url.PathEscape(r.path) + path
	}
	return r.server.API.String() + "/repos/" + r.path + path
}

// Repository asks only once. It is the same for all forges, since their answers have no field in
// common that means different things.
func (r *rest) Repository(ctx context.Context) (Repository, error) {
	if r.repository != nil {
		return *r.repository, nil
	}
	var answer struct {
		FullName          string `json:"full_name"`
		PathWithNamespace string `json:"path_with_namespace"`
		DefaultBranch     string `json:"default_branch"`
		Archived          bool   `json:"archived"`
		HasPullRequests   *bool  `json:"has_pull_requests"`
		MergeRequests     string `json:"merge_requests_access_level"`
	}
	if err := r.get(ctx, "", &answer); err != nil {
		return Repository{}, err
	}
	turnedOff := answer.HasPullRequests != nil && !*answer.HasPullRequests || answer.MergeRequests == "disabled"
	r.path = cmp.Or(answer.FullName, answer.PathWithNamespace, r.path)
	r.repository = &Repository{Path: r.path, DefaultBranch: answer.DefaultBranch, TakesPullRequests: !answer.Archived && !turnedOff}
	return *r.repository, nil
}

func (r *rest) get(ctx context.Context, path string, result any) error {
	_, err := r.read(ctx, http.MethodGet, r.address(path), nil, result)
	return err
}

// read makes a request that changes nothing, and so may be repeated.
func (r *rest) read(ctx context.Context, method, address string, body *value.Object, result any) (reply *outbound.Reply, err error) {
	err = Retry(ctx, r.api.Warn, func() (err error) {
		reply, err = r.send(ctx, method, address, body, result)
		return err
	})
	return reply, err
}

func (r *rest) post(ctx context.Context, path string, body *value.Object, result any) error {
	// Gitea and GitLab let only a GET reach a repository by its old name.
	if _, err := r.Repository(ctx); err != nil {
		return err
	}
	_, err := r.send(ctx, http.MethodPost, r.address(path), body, result)
	return err
}

// send makes one request, and decodes the answer into result, unless that is nil.
func (r *rest) send(ctx context.Context, method, address string, body *value.Object, result any) (*outbound.Reply, error) {
	target, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	reply, err := r.api.Send(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	if reply.Status/100 != 2 {
		return nil, &statusError{status: reply.Status, text: method + " " + target.Path + ": " + r.explain(reply)}
	}
	if result == nil {
		return reply, nil
	}
	if err := json.Unmarshal([]byte(reply.Text), result); err != nil {
		const message = "%s %s: the answer is not one of %s's API; check the server of %s"
		return nil, fmt.Errorf(message, method, target.Path, r.server.Kind, r.server.Source)
	}
	return reply, nil
}

// list returns all the elements of a list, which the Link headers lead through page by page.
func list[T any](ctx context.Context, r *rest, path string, query url.Values) ([]T, error) {
	return listPages(ctx, r, path, query, func(page []T) []T { return page })
}

// listPages is [list] for pages of any form.
func listPages[Page, T any](ctx context.Context, r *rest, path string, query url.Values, elementsOf func(Page) []T) ([]T, error) {
	pageSize := "per_page=100"
	if r.server.Kind == Gitea {
		pageSize = "limit=50&page=1"
	}
	first := r.address(path) + "?" + strings.TrimPrefix(query.Encode()+"&"+pageSize, "&")
	address := first
	var all []T
	for range maxPages {
		var page Page
		reply, err := r.read(ctx, http.MethodGet, address, nil, &page)
		if err != nil {
			return nil, err
		}
		all = append(all, elementsOf(page)...)
		next := NextLink(reply.Header)
		if next == "" {
			return all, nil
		}
		// Only the link's query is used. Behind a proxy, a server may not know its own address.
		link, err := url.Parse(next)
		if err != nil {
			return nil, guard.Refusef("%s gave a link to the next page that is no URL", r.server.Kind)
		}
		address = r.address(path) + "?" + link.RawQuery
	}
	return nil, node.Permanent(fmt.Errorf("the list at %s has more than %d pages", first, maxPages))
}

// NextLink returns the address in the header Link: <…>; rel="next", or "" if there is none. It
// splits the links at "<", because an address may hold a comma.
func NextLink(header http.Header) string {
	links := strings.Join(header.Values("Link"), ",")
	for link := range strings.SplitSeq(links, "<") {
		address, attributes, _ := strings.Cut(link, ">")
		if strings.Contains(attributes, `rel="next"`) {
			return address
		}
	}
	return ""
}

// statusError is an answer that refuses a request.
type statusError struct {
	status int
	text   string
}

func (e *statusError) Error() string { return e.text }

func hasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(statuses, refusal.status)
}

func isNotFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

// IsForbidden reports whether a request was refused because the token lacks a permission.
func IsForbidden(err error) bool { return hasStatus(err, http.StatusForbidden) }

func (r *rest) explain(reply *outbound.Reply) string {
	reason := http.StatusText(reply.Status)
	for _, field := range []string{"error", "error_description", "message"} {
		reason = cmp.Or(value.Text(reply.Field(field)), reason)
	}
	if details := reply.Field("errors"); details != nil {
		reason += ": " + value.JSON(details)
	}
	text := fmt.Sprintf("%s answered %d %s", r.server.Kind, reply.Status, reason)
	switch reply.Status {
	case http.StatusUnauthorized:
		return text + "; the token of " + r.server.Source + " is wrong or has expired"
	case http.StatusForbidden:
		return text + "; the token of " + r.server.Source + " lacks a permission"
	case http.StatusNotFound:
		return text + "; it also says so of what the token may not see"
	}
	return text
}

// probe posts a request that cannot succeed. It returns nil if that is refused with one of the given
// statuses, which stand for a bad request from somebody who may make a good one.
func (r *rest) probe(ctx context.Context, path string, body *value.Object, statuses ...int) error {
	err := Retry(ctx, r.api.Warn, func() error { return r.post(ctx, path, body, &struct{}{}) })
	if hasStatus(err, statuses...) {
		return nil
	}
	return err
}

// convert returns what f makes of each element.
func convert[From, To any](elements []From, f func(From) To) []To {
	converted := make([]To, len(elements))
	for i, element := range elements {
		converted[i] = f(element)
	}
	return converted
}

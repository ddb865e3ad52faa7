package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// maxPageSize is the most that GitHub gives in one page.
	maxPageSize = 100
	// noLimit asks for all of a list.
	noLimit = 0
	// nameCharacters are those that the name of an owner or a repository may have.
	nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
)

var errNotGitHub = errors.New("the answer is not one of GitHub's API; " +
	"check the credential's server, which for GitHub Enterprise ends in /api/v3")

// client calls GitHub's REST API with one credential.
type client struct {
	api  outbound.API
	root *url.URL
}

func newClient(call *node.Call, httpClient *outbound.Client) (*client, error) {
	root, token, err := readCredential(call)
	if err != nil {
		return nil, err
	}
	api := outbound.API{
		Vendor:      "GitHub",
		Client:      httpClient,
		Header:      http.Header{"Authorization": {"token " + token}, "Accept": {"application/vnd.github+json"}},
		RateLimited: forge.RateLimited,
		Warn:        call.Warn,
	}
	return &client{api: api, root: root}, nil
}

// readCredential returns the root of the API and the token, from the node's credential.
func readCredential(call *node.Call) (root *url.URL, token string, err error) {
	stored, err := call.Scope.Credential(credential.GitHub)
	if err != nil {
		return nil, "", err
	}
	fields := node.Args{Object: stored}
	server := cmp.Or(fields.String("server"), "https://api.github.com")
	root, err = outbound.ParseURL(nil, server+"/")
	if err != nil {
		return nil, "", err
	}
	return root, fields.String("accessToken"), nil
}

// repositoryURL returns the API's address for the repository that the parameters name.
func (c *client) repositoryURL(args node.Args) (*url.URL, error) {
	owner, err := readName(args, "owner", 1)
	if err != nil {
		return nil, err
	}
	repository, err := readName(args, "repository", 2)
	if err != nil {
		return nil, err
	}
	return c.root.JoinPath("repos", owner, repository), nil
}

// readName reads the owner or the repository. If the parameter is a web address, the name is the
// given segment of its path, counted from 1. Only what can be a name is allowed, so that data cannot
// choose another part of the API.
func readName(args node.Args, parameter string, segment int) (string, error) {
	_, name, err := outbound.Locate(args, parameter)
	if err != nil {
		return "", err
	}
	if address, err := outbound.ParseURL(nil, name); err == nil {
		segments := strings.Split(address.Path, "/")
		if segment < len(segments) {
			name = strings.TrimSuffix(segments[segment], ".git")
		}
	}
	onlyDots := strings.Trim(name, ".") == ""
	hasOtherCharacters := strings.Trim(name, nameCharacters) != ""
	if onlyDots || hasOtherCharacters {
		const message = "parameters.%s: expected one name, of letters, digits and - _ . only, got %s"
		return "", fmt.Errorf(message, parameter, value.Describe(name))
	}
	return name, nil
}

// list gives an item for each element of a list. It follows the Link headers from page to page
// until it has limit items or the list ends.
func (c *client) list(ctx context.Context, address *url.URL, limit int) ([]value.Item, error) {
	var items []value.Item
	size := 0
	for pages := 1; ; pages++ {
		reply, err := send(ctx, c.api, http.MethodGet, address, nil)
		if err != nil {
			return nil, err
		}
		page, isList := reply.JSON.([]any)
		if !isList {
			return nil, errNotGitHub
		}
		for _, element := range page {
			object, isObject := element.(*value.Object)
			if !isObject {
				return nil, errNotGitHub
			}
			items = append(items, value.Item{JSON: object})
			if len(items) == limit {
				return items, nil
			}
		}
		next := forge.NextLink(reply.Header)
		if next == "" {
			return items, nil
		}
		size += len(reply.Text)
		if pages == outbound.MaxPages || size > outbound.MaxPagesBytes {
			const message = "the list has reached the limit of %d pages or %d MiB; filter it, or set limit"
			return nil, node.Permanent(fmt.Errorf(message, outbound.MaxPages, outbound.MaxPagesBytes>>20))
		}
		address, err = outbound.ParseURL(address, next)
		if err != nil || !outbound.SameOrigin(c.root, address) {
			return nil, guard.Refusef("the next page is not on the credential's server, so the token is not sent there")
		}
	}
}

// send makes a request, and turns any status outside 200–299 into an error.
func send(ctx context.Context, api outbound.API, method string, address *url.URL, body *value.Object) (*outbound.Reply, error) {
	reply, err := api.Send(ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	if reply.Status/100 != 2 {
		return nil, fmt.Errorf("%s %s: GitHub answered %d %s", method, address.Path, reply.Status, explainFailure(reply))
	}
	return reply, nil
}

func explainFailure(reply *outbound.Reply) string {
	text := cmp.Or(value.Text(reply.Field("message")), http.StatusText(reply.Status))
	if details := reply.Field("errors"); details != nil {
		text += ": " + value.JSON(details)
	}
	if reply.Status == http.StatusNotFound {
		text += "; it also says so of what the token may not see"
	}
	return text
}

package github

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// GitLogin returns the token of a node's credential, and the origin of the server on which git may
// use it. For the API at api.github.com, that server is github.com.
func GitLogin(call *node.Call) (origin, token string, err error) {
	root, token, err := readCredential(call)
	if err != nil {
		return "", "", err
	}
	return root.Scheme + "://" + strings.TrimPrefix(root.Host, "api."), token, nil
}

// Pull is a pull request to open, from a branch of the same repository.
type Pull struct {
	Owner, Repository string
	// Base is the branch to merge into. If it is empty, the repository's default branch is used.
	Base           string
	Branch, Commit string
	Title, Body    string
	Draft          bool
}

// OpenPull opens a pull request, and returns GitHub's object for it. If the branch has an open pull
// request, or had one for the same commit, that one is returned instead. So it is safe to call again
// after any failure.
func OpenPull(ctx context.Context, call *node.Call, dial outbound.Dialer, p Pull) (*value.Object, error) {
	httpClient := outbound.NewClient(dial)
	defer httpClient.Close()
	c, err := newClient(call, httpClient)
	if err != nil {
		return nil, err
	}
	repository, err := c.repositoryURL(node.Args{Object: value.NewObject("owner", p.Owner, "repository", p.Repository)})
	if err != nil {
		return nil, err
	}
	existing, err := c.findPull(ctx, repository, p)
	if err != nil {
		return nil, err
	}
	if existing != nil {
		return existing, nil
	}
	return c.createPull(ctx, repository, p)
}

// findPull returns the pull request that makes opening p needless, or nil.
func (c *client) findPull(ctx context.Context, repository *url.URL, p Pull) (*value.Object, error) {
	address := repository.JoinPath("pulls")
	address.RawQuery = url.Values{"head": {p.Owner + ":" + p.Branch}, "state": {"all"}}.Encode()
	pulls, err := c.list(ctx, address, noLimit)
	if err != nil {
		return nil, err
	}
	for _, item := range pulls {
		pull := node.Args{Object: item.JSON}
		head := pull.Nested("head")
		if head.String("ref") != p.Branch {
			continue
		}
		if pull.String("state") == "open" || head.String("sha") == p.Commit {
			return item.JSON, nil
		}
	}
	return nil, nil
}

func (c *client) createPull(ctx context.Context, repository *url.URL, p Pull) (*value.Object, error) {
	if p.Base == "" {
		reply, err := send(ctx, c.api, http.MethodGet, repository, nil)
		if err != nil {
			return nil, err
		}
		p.Base = value.Text(reply.Field("default_branch"))
	}
	body := value.NewObject("title", p.Title, "body", p.Body, "head", p.Branch, "base", p.Base, "draft", p.Draft)
	reply, err := send(ctx, c.api, http.MethodPost, repository.JoinPath("pulls"), body)
	if err != nil {
		return nil, err
	}
	pull, isObject := reply.JSON.(*value.Object)
	if !isObject {
		return nil, errNotGitHub
	}
	return pull, nil
}

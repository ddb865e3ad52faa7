package github

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// GitLogin returns the token of a node's credential, and the origin of the server on which
// git may use it.
func GitLogin(call *node.Call) (origin, token string, err error) {
	s, err := newServer(call, nil)
	if err != nil {
		return "", "", err
	}
	return s.root.Scheme + "://" + strings.TrimPrefix(s.root.Host, "api."), strings.TrimPrefix(s.api.Header.Get("Authorization"), "token "), nil
}

// Pull is a pull request to open, from a branch of the same repository.
type Pull struct {
	Owner, Repository string
	// Base is the branch to merge into. The default is the repository's own.
	Base           string
	Branch, Commit string
	Title, Body    string
	Draft          bool
}

// OpenPull returns GitHub's object for a pull request, which it opens unless the branch has
// one that is open, or had one for the same commit. So it may be repeated after any failure.
func OpenPull(ctx context.Context, call *node.Call, dial outbound.Dialer, p Pull) (*value.Object, error) {
	client := outbound.NewClient(dial)
	defer client.Close()
	s, err := newServer(call, client)
	if err != nil {
		return nil, err
	}
	repository, err := s.address(operation{}, node.Args{Object: value.NewObject("owner", p.Owner, "repository", p.Repository)})
	if err != nil {
		return nil, err
	}
	earlier := repository.JoinPath("pulls")
	earlier.RawQuery = url.Values{"head": {p.Owner + ":" + p.Branch}, "state": {"all"}}.Encode()
	found, err := s.list(ctx, earlier, node.Args{Object: value.NewObject("returnAll", true)})
	if err != nil {
		return nil, err
	}
	for _, item := range found {
		if head := (node.Args{Object: item.JSON}).Nested("head"); head.String("ref") == p.Branch && (item.JSON.Get("state") == "open" || head.String("sha") == p.Commit) {
			return item.JSON, nil
		}
	}
	if p.Base == "" {
		reply, err := send(ctx, s.api, http.MethodGet, repository, nil)
		if err != nil {
			return nil, err
		}
		p.Base = value.Text(reply.Field("default_branch"))
	}
	reply, err := send(ctx, s.api, http.MethodPost, repository.JoinPath("pulls"), value.NewObject("title", p.Title, "body", p.Body, "head", p.Branch, "base", p.Base, "draft", p.Draft))
	if err != nil {
		return nil, err
	} else if pull, ok := reply.JSON.(*value.Object); ok {
		return pull, nil
	}
	return nil, errNotGitHub
}

package forge

import (
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// GitToken returns the token with which git may reach a repository over HTTP. If there is none, it returns
// an empty one, and git is left to its own logins.
func (c Connector) GitToken(ctx context.Context, url string) (workspace.Token, error) {
	repository, err := ParseRepository(url)
	if err != nil || repository.isSSH() {
		return workspace.Token{}, nil //nolint:nilerr // Git reaches more than the repositories of forges.
	}
	server, err := c.Server(ctx, repository)
	if errors.Is(err, errNoLogin) || errors.Is(err, errOtherHost) || errors.Is(err, errSeveralLogins) {
		return workspace.Token{}, nil
	}
	if err != nil {
		return workspace.Token{}, err
	}
	user := "x-access-token"
	if server.Kind == GitLab {
		user = "oauth2"
	}
	return workspace.Token{Origin: server.Web.Scheme + "://" + server.Web.Host, User: user, Secret: server.Token}, nil
}

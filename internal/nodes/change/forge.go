package change

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// createWorkspaces is [workspace.Create] with the token for what that fetches. It waits out a passing outage.
func createWorkspaces(
	ctx context.Context, runner *sandbox.Runner, connector forge.Connector, dir string, o workspace.Options, copies int,
) (created []*workspace.Workspace, err error) {
	url := o.Repository
	if o.Fetch && !workspace.IsURL(url) {
		url, _ = workspace.RemoteURL(ctx, o.Repository, "origin") // Without one, nothing is fetched.
	}
	o.Token, err = connector.GitToken(ctx, url)
	if err != nil {
		return nil, err
	}
	err = forge.Retry(ctx, connector.Warn, func() (err error) {
		created, err = workspace.Create(ctx, runner, dir, o, copies)
		return err
	})
	return created, err
}

// remote is where a change is pushed to, and where its pull request is opened. Its methods wait out a
// passing outage.
type remote struct {
	connector forge.Connector
	source    *workspace.Source
	// name is the remote's in the user's repository.
	name, url string
	token     workspace.Token
}

func findRemote(ctx context.Context, connector forge.Connector, source *workspace.Source, name string) (*remote, error) {
	url, err := source.RemoteURL(ctx, name)
	if err != nil {
		return nil, err
	}
	token, err := connector.GitToken(ctx, url)
	if err != nil {
		return nil, err
	}
	return &remote{connector: connector, source: source, name: name, url: url, token: token}, nil
}

// openForge returns the remote's forge, which the caller must close.
func (r *remote) openForge(ctx context.Context) (forge.Forge, error) {
	repository, err := forge.ParseRepository(r.url)
	if err != nil {
		return nil, fmt.Errorf("a pull request needs a remote on a forge: %w", err)
	}
	return r.connector.Open(ctx, repository)
}

// loginForPush returns the login that may push, which is the token or else git's own.
func (r *remote) loginForPush(ctx context.Context) (login workspace.Token, err error) {
	err = forge.Retry(ctx, r.connector.Warn, func() (err error) {
		login, err = r.source.LoginForPush(ctx, r.name, r.token)
		return err
	})
	return login, err
}

// checkPullRequest finds what would stop a pull request, before any work is paid for.
func checkPullRequest(ctx context.Context, connector forge.Connector, source *workspace.Source) error {
	r, err := findRemote(ctx, connector, source, "origin")
	if err != nil {
		return err
	}
	f, err := r.openForge(ctx)
	if err != nil {
		return err
	}
	defer f.Close()
	login, err := r.loginForPush(ctx)
	if err != nil {
		return err
	}
	if err := source.CheckPullRequest(ctx, r.name, source.PullBase(), login); err != nil {
		return err
	}
	return forge.CheckPullRequest(ctx, f, source.PullBase())
}

// checkPush finds a lack of permission to push, before any work is paid for.
func checkPush(ctx context.Context, connector forge.Connector, source *workspace.Source) error {
	r, err := findRemote(ctx, connector, source, "origin")
	if err != nil {
		return err
	}
	_, err = r.loginForPush(ctx)
	return err
}

// pushOnTop pushes a commit to the workspace's branch, if that has not changed meanwhile. It may be repeated.
func (r *remote) pushOnTop(ctx context.Context, w *workspace.Workspace, commit string) error {
	login, err := r.loginForPush(ctx)
	if err != nil {
		return err
	}
	isPushed := false
	err = forge.Retry(ctx, r.connector.Warn, func() (err error) {
		isPushed, err = w.CheckOriginsBranch(ctx, commit, login)
		return err
	})
	if err != nil || isPushed {
		return err
	}
	return r.push(ctx, w, w.Branch, commit, login)
}

func (r *remote) push(ctx context.Context, w *workspace.Workspace, branch, commit string, login workspace.Token) error {
	err := forge.Retry(ctx, r.connector.Warn, func() error {
		return workspace.MarkOutage(w.Push(ctx, r.name, branch, commit, login))
	})
	// A token that may push can still be refused this commit, as on GitHub for a change to a workflow's file.
	if err != nil && login.Secret != "" && w.Push(ctx, r.name, branch, commit, workspace.Token{}) == nil {
		return nil
	}
	return err
}

func (r *remote) openPullRequest(ctx context.Context, p forge.NewPullRequest) (opened forge.PullRequest, err error) {
	f, err := r.openForge(ctx)
	if err != nil {
		return opened, err
	}
	defer f.Close()
	err = forge.Retry(ctx, r.connector.Warn, func() (err error) {
		opened, err = forge.OpenPullRequest(ctx, f, p)
		return err
	})
	return opened, err
}

package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/github"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// The sizes, in characters, of a commit's first line, of the part of a branch's name that comes
// from it, and of the longest description that GitHub takes.
const (
	maxSubject = 72
	maxSlug    = 40
	maxBody    = 65000
)

// Publish describes the node that commits a workspace's change.
func Publish(runner *sandbox.Runner, dial outbound.Dialer) *node.Type {
	return &node.Type{
		Name:        "n8n-nodes-nightherd.publish",
		Summary:     "Commits a workspace's change to a new branch, and may push it and open a pull request.",
		Doc:         "It may be repeated: a resumed run makes no second commit or pull request. The item keeps its fields. See [Publish](workspaces.md#publish).",
		Versions:    []float64{1},
		Effects:     true,
		Credentials: []string{credential.GitHub},
		Params: []node.Param{
			{Name: "title", Kind: node.String, Required: true, Doc: "Its first line is the subject of the commit, and the title of the pull request."},
			{Name: "body", Kind: node.String, MayBeEmpty: true, Doc: "The rest of the commit's message, and the description of the pull request."},
			workspaceParam(),
			{Name: "branch", Kind: node.String, MayBeEmpty: true, Doc: "The default is `nightherd/`, the title and the workspace's id."},
			{Name: "push", Kind: node.Boolean, Default: false, Doc: "Push the branch. A workspace that came from a URL is always pushed, to that URL."},
			{Name: "remote", Kind: node.String, Default: "origin", Doc: "The remote of your repository to push to."},
			{Name: "pull_request", Kind: node.Boolean, Default: false, Doc: "Push, and open a pull request on GitHub. It needs the credential."},
			{Name: "base", Kind: node.String, MayBeEmpty: true, Doc: "The branch to merge into. The default is the one that the workspace came from, or else the repository's main one."},
			{Name: "draft", Kind: node.Boolean, Default: false, Doc: "Open it as a draft."},
			{Name: "require_verified", Kind: node.Boolean, Default: true, Doc: "Refuse a change unless it is the very one that a verify node has passed."},
		},
		Fields: []node.Field{
			{Name: "branch", Type: "string", Doc: "The branch that has the change."},
			{Name: "commit", Type: "string", Doc: "The commit that has the change."},
			{Name: "pushed", Type: "boolean", Doc: "Whether the remote has it."},
			{Name: "pull_request", Type: "object or null", Doc: "Its `number` and `url`."},
		},
		Flow: node.Makes,
		Permissions: func(node.Args) node.Permissions {
			r := node.Permissions{Source: "the repository in", Keeps: true, Own: []string{"commit", "pushed"}}
			r.Needs = []policy.Need{policy.Node("publish", "it adds branches to your repositories, and pushes with your logins")}
			r.Guard(node.Guard{As: "where a change is published", Instead: "Set it in the workflow"}, "branch", "remote", "push", "pull_request", "require_verified")
			r.Outbound = []string{"title", "body", "branch"}
			isolation.TouchWorkspaces(&r)
			return r
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Work(ctx, len(call.Input), 1, func(i int, args node.Args) (node.Task, error) {
				p := &publisher{runner: runner, dial: dial, call: call, args: args}
				err := p.prepare(ctx, i)
				return func(ctx context.Context, _ string) (*value.Object, error) {
					json, err := p.publish(ctx)
					return extended(call.Input[i].JSON, json), isolation.Failure(err)
				}, err
			})
		},
	}
}

type publisher struct {
	runner *sandbox.Runner
	dial   outbound.Dialer
	call   *node.Call
	args   node.Args

	w     *workspace.Workspace
	push  bool
	token workspace.Token
	pull  github.Pull
}

// prepare checks all that can be checked before anything is changed.
func (p *publisher) prepare(ctx context.Context, index int) (err error) {
	if p.w, err = open(p.call, index, p.args); err != nil {
		return err
	}
	title := subject(p.args.String("title"))
	p.pull = github.Pull{
		Title: title, Body: cut(p.args.String("body"), maxBody), Base: cmp.Or(p.args.String("base"), p.w.Branch), Draft: p.args.Bool("draft"),
		Branch: cmp.Or(p.args.String("branch"), "nightherd/"+slug(title)+p.w.ID),
	}
	if err := workspace.CheckBranch(ctx, p.pull.Branch); err != nil {
		return fmt.Errorf("parameters.branch: %w", err)
	}
	if p.push = p.args.Bool("push") || p.args.Bool("pull_request") || workspace.IsURL(p.w.Repository); !p.push {
		return nil
	}
	url, err := p.w.RemoteURL(ctx, p.args.String("remote"))
	if err != nil {
		return err
	} else if p.token, err = token(p.call, p.args.Bool("pull_request")); err != nil || !p.args.Bool("pull_request") {
		return err
	}
	p.pull.Owner, p.pull.Repository, err = RepositoryName(url)
	return err
}

// RepositoryName returns the owner and the name in the URL of a repository on GitHub.
func RepositoryName(url string) (owner, name string, err error) {
	host, path := workspace.Address(url)
	if owner, name, _ = strings.Cut(path, "/"); host == "" || name == "" || strings.Contains(name, "/") {
		return "", "", fmt.Errorf("a pull request needs a remote on GitHub, whose path is OWNER/NAME; this one's is %q", path)
	}
	return owner, name, nil
}

func (p *publisher) publish(ctx context.Context) (*value.Object, error) {
	w, pull := p.w, p.pull
	unlock, err := w.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	change, err := w.Snapshot(ctx, p.runner)
	switch {
	case err != nil:
		return nil, err
	case len(change.Files) == 0:
		return nil, node.Permanent(errors.New("there is no change to publish"))
	case p.args.Bool("require_verified") && !w.Proved(change):
		return nil, guard.Refusef("the change in %s has not passed a verify node as it is now; "+
			"set require_verified: false to publish it all the same", w.PatchFile())
	}
	if err := refuseSecrets(w.PatchFile(), p.call.Redactor); err != nil {
		return nil, err
	}
	if pull.Commit, err = w.Commit(ctx, change, strings.TrimSpace(pull.Title+"\n\n"+pull.Body)); err != nil {
		return nil, err
	}
	kept := w.PatchFile()
	if !workspace.IsURL(w.Repository) {
		if err := w.AddBranch(ctx, pull.Branch, pull.Commit); err != nil {
			return nil, err
		}
		kept = "the branch " + pull.Branch
	}
	json := value.NewObject("branch", pull.Branch, "commit", pull.Commit, "pushed", p.push, "pull_request", nil)
	if p.push {
		if err := w.Push(ctx, p.args.String("remote"), pull.Branch, pull.Commit, p.token); err != nil {
			return nil, fmt.Errorf("%w\nThe change is in %s", err, kept)
		}
	}
	if p.args.Bool("pull_request") {
		opened, err := github.OpenPull(ctx, p.call, p.dial, pull)
		if err != nil {
			// Not wrapped: a request in doubt may be tried again, since the next try looks first.
			return nil, fmt.Errorf("the branch %s is pushed, but it may have no pull request: %s", pull.Branch, err) //nolint:errorlint
		}
		json.Set("pull_request", value.NewObject("number", opened.Get("number"), "url", opened.Get("html_url")))
	}
	return json, nil
}

func subject(title string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(title), "\n")
	return cut(strings.Join(strings.Fields(line), " "), maxSubject)
}

func cut(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// slug returns the first words of a title, each followed by a hyphen.
func slug(title string) (words string) {
	for _, word := range strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		if len(words)+len(word) > maxSlug {
			break
		}
		words += word + "-"
	}
	return words
}

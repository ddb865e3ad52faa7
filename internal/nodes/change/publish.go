package change

import (
	"cmp"
	"context"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Publish describes the node that commits a workspace's change.
func Publish(runner *sandbox.Runner, dial outbound.Dialer) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.publish",
		Summary: "Commits a workspace's change to a new branch, and may push it and open a pull request.",
		Doc: "It may be repeated: a resumed run makes no second commit or pull request. The item keeps its fields. " +
			"See [Publish](workspaces.md#publish).",
		Versions:    []float64{1},
		Effects:     true,
		Repeatable:  node.AlwaysRepeatable,
		Credentials: credential.ForgeTypes(),
		Params:      publishParamList(),
		Fields: []node.Field{
			{Name: "branch", Type: "string", Doc: "The branch that has the change."},
			{Name: "commit", Type: "string", Doc: "The commit that has the change."},
			{Name: "pushed", Type: "boolean", Doc: "Whether the remote has it."},
			{Name: "pull_request", Type: "object or null", Doc: "Its `number` and `url`."},
		},
		Flow:        node.Makes,
		Permissions: publishPermissions,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			connector := forge.ForCall(call, dial)
			return call.Work(ctx, len(call.Input), 1, func(i int, args node.Args) (node.Task, error) {
				w, err := openWorkspace(call, i, args)
				if err != nil {
					return nil, err
				}
				input := call.Input[i].JSON
				params := readPublishParams(args, w)
				p := &publisher{runner: runner, connector: connector, call: call, workspace: w, params: params, turn: readTurn(input)}
				if err := p.prepare(ctx); err != nil {
					return nil, err
				}
				return func(ctx context.Context, _ string) (*value.Object, error) {
					published, err := p.publish(ctx)
					if err != nil {
						return nil, isolation.Failure(err)
					}
					return withFields(input, published.fields()), nil
				}, nil
			})
		},
	}
}

func publishParamList() []node.Param {
	return []node.Param{
		{
			Name: "title", Kind: node.String, Required: true, Pieces: true,
			Doc: "Its first line is the subject of the commit, and the title of the pull request.",
		},
		{
			Name: "body", Kind: node.String, MayBeEmpty: true, Pieces: true,
			Doc: "The rest of the commit's message, and the description of the pull request. " +
				"Untrusted data in both [stays text](forges.md#text-stays-text).",
		},
		workspaceParam(),
		{Name: "branch", Kind: node.String, MayBeEmpty: true, Doc: "The default is `nightherd/`, the title and the workspace's id."},
		{
			Name: "push", Kind: node.Boolean, Default: false,
			Doc: "Push the branch. A workspace that came from a URL is always pushed, to that URL.",
		},
		{Name: "remote", Kind: node.String, Default: "origin", Doc: "The remote of your repository to push to."},
		{
			Name: "pull_request", Kind: node.Boolean, Default: false,
			Doc: "Push, and open a pull request on the remote's [forge](forges.md). It needs a token for that.",
		},
		{
			Name: "base", Kind: node.String, MayBeEmpty: true,
			Doc: "The branch to merge into. The default is the one that the workspace came from, or else the repository's main one.",
		},
		{Name: "draft", Kind: node.Boolean, Default: false, Doc: "Open it as a draft."},
		{
			Name: "require_verified", Kind: node.Boolean, Default: true,
			Doc: "Refuse a change unless it is the very one that a verify node has passed.",
		},
	}
}

func publishPermissions(node.Args) node.Permissions {
	r := node.Permissions{Source: "the repository in", Keeps: true, Own: []string{"commit", "pushed"}}
	r.Needs = []policy.Need{policy.Node("publish", "it adds branches to your repositories, and pushes with your logins")}
	destination := node.Guard{As: "where a change is published", Instead: "Set it in the workflow"}
	r.Guard(destination, "branch", "remote", "push", "pull_request", "require_verified")
	r.Outbound = []string{"title", "body", "branch"}
	isolation.NeedWorkspaces(&r)
	return r
}

// publishParams are the publish node's parameters for one item.
type publishParams struct {
	draftMessage draftMessage
	// branch is "" if it is to be named after the title.
	branch, remote, base     string
	push, pullRequest, draft bool
	requireVerified          bool
}

func readPublishParams(args node.Args, w *workspace.Workspace) publishParams {
	return publishParams{
		draftMessage:    draftMessage{title: args.Parts("title"), body: args.Parts("body")},
		branch:          cmp.Or(args.String("branch"), followedBranch(w)),
		remote:          args.String("remote"),
		base:            cmp.Or(args.String("base"), w.PullBase()),
		push:            args.Bool("push") || args.Bool("pull_request") || workspace.IsURL(w.Repository) || w.FollowUp.AtOrigin,
		pullRequest:     args.Bool("pull_request"),
		draft:           args.Bool("draft"),
		requireVerified: args.Bool("require_verified"),
	}
}

// publication says where a change has gone.
type publication struct {
	branch, commit string
	pushed         bool
	pullRequest    *forge.PullRequest
}

func (p publication) fields() *value.Object {
	fields := value.NewObject("branch", p.branch, "commit", p.commit, "pushed", p.pushed, "pull_request", nil)
	if p.pullRequest != nil {
		fields.Set("pull_request", value.NewObject("number", value.Int(p.pullRequest.Number), "url", p.pullRequest.URL))
	}
	return fields
}

// Package change has the nodes that lead from a repository to a change that is proved and
// published: workspace, verify, bestOf and publish.
//
// The nodes only read their parameters and write their items. The package workspace does the
// work with git, and the package proof decides the verdict.
package change

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// MaxCopies is how many workspaces one item can have.
const MaxCopies = 32

// Workspace describes the node that makes private copies of a repository.
func Workspace(runner *sandbox.Runner, allowed project.Allowances, dial outbound.Dialer) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.workspace",
		Summary: "Makes private copies of a git repository for agents to work in, and gives an item for each.",
		Doc: "The item keeps the fields of the input. A credential is used only on its own server. " +
			"See [Workspaces](workspaces.md).",
		Versions:    []float64{1},
		Effects:     true,
		Repeatable:  node.AlwaysRepeatable,
		Credentials: credential.ForgeTypes(),
		Params:      workspaceParams(),
		Fields:      workspaceFields(),
		Flow:        node.Makes,
		Permissions: workspacePermissions,
		Check:       checkWorkspace,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			connector := forge.ForCall(call, dial)
			return call.WorkItems(ctx, len(call.Input), 1, func(i int, args node.Args) (node.ItemsTask, error) {
				options, err := workspaceOptions(call, args)
				if err != nil {
					return nil, err
				}
				options.Allowed = allowed
				return func(ctx context.Context, _ string) ([]value.Item, error) {
					copies, err := createWorkspaces(ctx, runner, connector, call.ExecutionDir, options, args.Int("copies"))
					if err != nil {
						return nil, err
					}
					switch {
					case args.Bool("pull_request"):
						err = checkPullRequest(ctx, connector, copies[0].Source)
					case options.FollowUp.AtOrigin:
						err = checkPush(ctx, connector, copies[0].Source)
					}
					if err != nil {
						return nil, err
					}
					warnOfGaps(call, copies[0].Source)
					return workspaceItems(ctx, call.Input[i].JSON, copies)
				}, nil
			})
		},
	}
}

func workspaceParams() []node.Param {
	return []node.Param{
		{Name: "repository", Kind: node.String, Default: ".", Doc: "A folder in a repository, or the URL of one."},
		{Name: "ref", Kind: node.String, MayBeEmpty: true, Doc: "The branch, tag or commit to start from. The default is `HEAD`."},
		{
			Name: "fetch", Kind: node.Boolean, Default: false,
			Doc: "For a folder: fetch from `origin` first, and start from `ref` or the main branch as that has it now.",
		},
		{Name: "copies", Kind: node.Integer, Default: value.Int(1), Min: 1, Max: MaxCopies, Doc: "How many to make."},
		{
			Name: "uncommitted", Kind: node.Boolean, Default: false,
			Doc: "Start from the folder's [uncommitted changes](workspaces.md#uncommitted-changes), as a commit of their own. " +
				"Otherwise they are named in `left_out`.",
		},
		patternsParam("include", "Ignored files and folders to show besides dependencies, such as `.env`."),
		{Name: "toolchains", Kind: node.Boolean, Default: true, Doc: "Show your compilers and their caches. Steps cannot change them."},
		{Name: "programs", Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: "Further programs on your PATH to show."},
		{
			Name: "allow_packages", Kind: node.Boolean, Default: false,
			Doc: "Let steps reach the package sources that your Go, npm and pip are set to.",
		},
		isolation.HostsParam("allow_hosts", "Further hosts that agents and checks may reach from it."),
		projectParam(),
		{
			Name: "pull_request", Kind: node.Boolean, Default: false,
			Doc: "[Fail at once](forges.md#pull-requests) if a pull request into this branch of `origin` could not be opened.",
		},
		followUpParam(),
		{Name: "read_only", Kind: node.Boolean, Default: false, Doc: "Keep agents from changing it."},
		{
			Name: "compare_with", Kind: node.String, MayBeEmpty: true,
			Doc: "A branch or commit, for `comparison`. `auto` is the repository's [main branch](fix.md#the-base).",
		},
		{
			Name: "as_change", Kind: node.Boolean, Default: false,
			Doc: "Start from the commit that `compare_with` leads to, with all the work since then as the workspace's change. " +
				"A verify node then judges that work.",
		},
	}
}

func workspaceFields() []node.Field {
	return []node.Field{
		{Name: "workspace", Type: "string", Doc: "Its id, for the parameter of that name. It holds within the execution."},
		{Name: "copy", Type: "number", Doc: "Its place among the copies, from 0."},
		{
			Name: "base", Type: "object",
			Doc: "The `repository`, the `folder` within it that was named, the `branch` or null, and the `commit` that it starts from.",
		},
		{
			Name: "left_out", Type: "object",
			Doc: "Lists of what it lacks: `uncommitted` changes, `ignored` files, and `submodules` that were not to be had.",
		},
		{
			Name: "project", Type: "object",
			Doc: "What the [project's settings](project.md) come to: their `file` and `setup`, or null; lists of the `services`, " +
				"`variables`, `shown` files and `hosts`; and the keys that are `not_allowed` yet.",
		},
		{
			Name: "comparison", Type: "object",
			Doc: "With `compare_with`: the `commit` at which the two have parted, and the `files`, `additions`, `deletions`, `stat` " +
				"and `diff` since then. `workspace_commit` is what to give `git diff` in the workspace for the same diff.",
		},
	}
}

func patternsParam(name, doc string) node.Param {
	check := func(v any) error { return workspace.CheckPattern(v.(string)) }
	return node.Param{
		Name: name, Kind: node.List, Of: &node.Param{Kind: node.String, Check: check},
		Doc: doc + " Each is a pattern as in `.gitignore`.",
	}
}

func checkWorkspace(args node.Args, refuse func(field, message string)) {
	if ref := args.String("ref"); args.Bool("uncommitted") && ref != "" && ref != node.Unknown {
		refuse("uncommitted", "uncommitted changes belong to HEAD; leave ref out")
	}
	if args.Bool("uncommitted") && (args.Bool("fetch") || readFollowUp(args).AtOrigin) {
		refuse("uncommitted", "uncommitted changes belong to HEAD; leave fetch out")
	}
	if args.Bool("as_change") && args.String("compare_with") == "" {
		refuse("as_change", "it needs compare_with, which says where the change begins")
	}
}

func workspacePermissions(args node.Args) node.Permissions {
	r := node.Permissions{Source: "the repository in", Own: []string{"workspace", "copy", "base"}, Keeps: true}
	r.Needs = []policy.Need{policy.Node("workspace", "it runs git with your logins, and shows steps your toolchains and caches")}
	r.Guard(node.Guard{As: "a repository to read", Instead: "Name the repository in the workflow"}, "repository")
	r.Guard(isolation.AsSetting, "uncommitted", "include", "toolchains", "programs", "allow_packages", "read_only")
	r.Guard(isolation.AsSetting, "follow_up")
	isolation.NeedWorkspaces(&r)
	needProject(&r, args)
	isolation.NeedHosts(&r, args, "allow_hosts")
	if repository := args.String("repository"); !workspace.IsURL(repository) {
		isolation.NeedPath(&r, "repository", repository, false)
	}
	return r
}

func workspaceOptions(call *node.Call, args node.Args) (workspace.Options, error) {
	o := workspace.Options{
		Repository:  args.String("repository"),
		Ref:         args.String("ref"),
		Fetch:       args.Bool("fetch"),
		CompareWith: args.String("compare_with"),
		FollowUp:    readFollowUp(args),
		AsChange:    args.Bool("as_change"),
		Uncommitted: args.Bool("uncommitted"),
		Include:     args.Strings("include"),
		ReadOnly:    args.Bool("read_only"),
		Toolchains:  args.Bool("toolchains"),
		Programs:    args.Strings("programs"),
		Packages:    args.Bool("allow_packages"),
		Hosts:       args.Strings("allow_hosts"),
		Shared:      call.NightDir(),
	}
	o.Fetch = o.Fetch || o.FollowUp.AtOrigin
	err := node.Recheck(checkWorkspace, args)
	if err != nil {
		return o, err
	}
	if o.Project, err = project.Conform(args.Get("project")); err != nil {
		return o, fmt.Errorf("parameters.project: %w", err)
	}
	if err := refuseCallersKeys(call, o.Project); err != nil {
		return o, err
	}
	if !workspace.IsURL(o.Repository) {
		o.Repository, err = isolation.HostPath(o.Repository)
	}
	return o, err
}

// warnOfGaps says what the user has and the workspaces do not.
func warnOfGaps(call *node.Call, s *workspace.Source) {
	for _, warning := range s.Project.Warnings {
		call.Warn("%s", warning)
	}
	if len(s.Uncommitted) > 0 {
		call.Warn("uncommitted changes are left out: %s", proof.Abridge(s.Uncommitted))
	}
	if output := s.BuildOutput(); len(output) > 0 {
		call.Warn("the check does not get your build output, which would be stale; it or `setup` must build its own: %s", proof.Abridge(output))
	}
	if len(s.MissingModules) > 0 {
		call.Warn("submodules are left empty: %s", proof.Abridge(s.MissingModules))
	}
	if len(s.Uncopied) > 0 {
		call.Warn("this host has no overlays (see `nightherd doctor`), and these caches are too large to copy, "+
			"so they are read-only or start empty: %s", proof.Abridge(s.Uncopied))
	}
}

func workspaceItems(ctx context.Context, input *value.Object, copies []*workspace.Workspace) ([]value.Item, error) {
	s := copies[0].Source
	base := value.NewObject("repository", s.Repository, "folder", s.Folder, "branch", orNull(s.Branch), "commit", s.Base)
	leftOut := value.NewObject(
		"uncommitted", value.Strings(s.Uncommitted),
		"ignored", value.Strings(s.Ignored),
		"submodules", value.Strings(s.MissingModules),
	)
	common := value.NewObject("base", base, "left_out", leftOut, "project", projectField(s))
	if s.ComparedWith != "" && s.GivenTree == "" {
		comparison, err := s.Comparison(ctx)
		if err != nil {
			return nil, err
		}
		commits := value.NewObject("commit", s.ComparedWith, "workspace_commit", comparison.WorkingCommit)
		common.Set("comparison", withFields(commits, changeFields(comparison.Change)))
	}
	items := make([]value.Item, len(copies))
	for i, w := range copies {
		items[i].JSON = withFields(input, value.NewObject("workspace", w.ID, "copy", value.Int(i)), common)
	}
	return items, nil
}

// workspaceParam describes the parameter that [openWorkspace] reads.
func workspaceParam() node.Param {
	return node.Param{Name: "workspace", Kind: node.String, Doc: "The workspace's id. The default is the item's `workspace` field."}
}

func openWorkspace(call *node.Call, index int, args node.Args) (*workspace.Workspace, error) {
	if !args.Has("workspace") {
		args = node.Args{Object: call.Input[index].JSON}
	}
	return isolation.Workspace(call, args.String("workspace"))
}

// Package change has the nodes that lead from a repository to a change that is proved and
// published: workspace, verify, bestOf and publish.
package change

import (
	"context"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/github"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// MaxCopies is how many workspaces one item can have.
const MaxCopies = 32

// maxListed is how many paths one list in an item has.
const maxListed = 1000

// Workspace describes the node that makes private copies of a repository.
func Workspace(runner *sandbox.Runner) *node.Type {
	return &node.Type{
		Name:        "n8n-nodes-nightherd.workspace",
		Summary:     "Makes private copies of a git repository for agents to work in, and gives an item for each.",
		Doc:         "The item keeps the fields of the input. A credential is used only to fetch from its own server. See [Workspaces](workspaces.md).",
		Versions:    []float64{1},
		Effects:     true,
		Credentials: []string{credential.GitHub},
		Params: []node.Param{
			{Name: "repository", Kind: node.String, Default: ".", Doc: "A folder in a repository, or the URL of one."},
			{Name: "ref", Kind: node.String, MayBeEmpty: true, Doc: "The branch, tag or commit to start from. The default is `HEAD`."},
			{Name: "copies", Kind: node.Integer, Default: value.Int(1), Min: 1, Max: MaxCopies, Doc: "How many to make."},
			{Name: "uncommitted", Kind: node.Boolean, Default: false, Doc: "Start from the folder's uncommitted changes, as a commit of their own. Otherwise they are named in `left_out`."},
			patterns("include", "Ignored files and folders to show besides dependencies, such as `.env`."),
			{Name: "toolchains", Kind: node.Boolean, Default: true, Doc: "Show your compilers and their caches. Steps cannot change them."},
			{Name: "programs", Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: "Further programs on your PATH to show."},
			{Name: "allow_packages", Kind: node.Boolean, Default: false, Doc: "Let steps reach the package sources that your Go, npm and pip are set to."},
			isolation.HostsParam("allow_hosts", "Further hosts that agents and checks may reach from it."),
			{Name: "read_only", Kind: node.Boolean, Default: false, Doc: "Keep agents from changing it."},
			{Name: "compare_with", Kind: node.String, MayBeEmpty: true, Doc: "A branch or commit, for `comparison`. `auto` is the repository's main branch."},
		},
		Fields: []node.Field{
			{Name: "workspace", Type: "string", Doc: "Its id, for the parameter of that name. It holds within the execution."},
			{Name: "copy", Type: "number", Doc: "Its place among the copies, from 0."},
			{Name: "base", Type: "object", Doc: "The `repository`, the `folder` within it that was named, the `branch` or null, and the `commit` that it starts from."},
			{Name: "left_out", Type: "object", Doc: "Lists of what it lacks: `uncommitted` changes, `ignored` files, and `submodules` that were not to be had."},
			{Name: "comparison", Type: "object", Doc: "With `compare_with`: the `commit` at which the two have parted, and the `files`, `additions`, `deletions`, `stat` and `diff` since then."},
		},
		Flow:        node.Makes,
		Permissions: workspacePermissions,
		Check:       checkWorkspace,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			isolation.HoldWorkspaces(call)
			return call.WorkItems(ctx, len(call.Input), 1, func(i int, args node.Args) (node.ItemsTask, error) {
				options, err := workspaceOptions(call, args)
				return func(ctx context.Context, _ string) ([]value.Item, error) {
					copies, err := workspace.Create(ctx, runner, call.ExecutionDir, options, args.Int("copies"))
					if err != nil {
						return nil, err
					}
					return describeCopies(ctx, call, call.Input[i].JSON, copies)
				}, err
			})
		},
	}
}

func patterns(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.List, Doc: doc + " Each is a pattern as in `.gitignore`.",
		Of: &node.Param{Kind: node.String, Check: func(v any) error { return workspace.CheckPattern(v.(string)) }}}
}

func checkWorkspace(args node.Args, refuse func(field, message string)) {
	if ref := args.String("ref"); args.Bool("uncommitted") && ref != "" && ref != node.Unknown {
		refuse("uncommitted", "uncommitted changes belong to HEAD; leave ref out")
	}
}

func workspacePermissions(args node.Args) node.Permissions {
	r := node.Permissions{Source: "the repository in", Own: []string{"workspace", "copy", "base"}, Keeps: true}
	r.Needs = []policy.Need{policy.Node("workspace", "it runs git with your logins, and shows steps your toolchains and caches")}
	r.Guard(node.Guard{As: "a repository to read", Instead: "Name the repository in the workflow"}, "repository")
	r.Guard(isolation.AsSetting, "uncommitted", "include", "toolchains", "programs", "allow_packages", "read_only")
	isolation.TouchWorkspaces(&r)
	isolation.TouchHosts(&r, args, "allow_hosts")
	if repository := args.String("repository"); !workspace.IsURL(repository) {
		isolation.Touch(&r, "repository", repository, false)
	}
	return r
}

func workspaceOptions(call *node.Call, args node.Args) (o workspace.Options, err error) {
	o = workspace.Options{
		Repository: args.String("repository"), Ref: args.String("ref"), CompareWith: args.String("compare_with"),
		Uncommitted: args.Bool("uncommitted"), Include: args.Strings("include"), ReadOnly: args.Bool("read_only"),
		Toolchains: args.Bool("toolchains"), Programs: args.Strings("programs"), Packages: args.Bool("allow_packages"), Hosts: args.Strings("allow_hosts"),
	}
	if err := node.Recheck(checkWorkspace, args); err != nil {
		return o, err
	}
	if workspace.IsURL(o.Repository) {
		o.Token, err = token(call, false)
	} else {
		o.Repository, err = isolation.HostPath(o.Repository)
	}
	return o, err
}

// token returns the node's credential, or else the only one that is stored. With neither, git
// is left to its own logins, unless the token is needed.
func token(call *node.Call, needed bool) (t workspace.Token, err error) {
	if t.Origin, t.Secret, err = github.GitLogin(call); !needed && len(call.Node.Credentials) == 0 {
		return t, nil
	}
	return t, err
}

func describeCopies(ctx context.Context, call *node.Call, input *value.Object, copies []*workspace.Workspace) ([]value.Item, error) {
	s := copies[0].Source
	if len(s.Uncommitted) > 0 {
		call.Warn("uncommitted changes are left out: %s", some(s.Uncommitted))
	}
	if len(s.MissingModules) > 0 {
		call.Warn("submodules are left empty: %s", some(s.MissingModules))
	}
	if !s.Overlays && len(s.Shown)+len(s.Tools.Folders) > 0 {
		call.Warn("dependencies and caches can only be read here; writing to them needs bubblewrap 0.11, and a state folder on a local disk")
	}
	common := value.NewObject(
		"base", value.NewObject("repository", s.Repository, "folder", s.Folder, "branch", orNull(s.Branch), "commit", s.Base),
		"left_out", value.NewObject("uncommitted", listed(s.Uncommitted), "ignored", listed(s.Ignored), "submodules", listed(s.MissingModules)),
	)
	if s.ComparedWith != "" {
		change, err := s.Comparison(ctx)
		if err != nil {
			return nil, err
		}
		common.Set("comparison", extended(value.NewObject("commit", s.ComparedWith), describeChange(change)))
	}
	items := make([]value.Item, len(copies))
	for i, w := range copies {
		items[i].JSON = extended(input, value.NewObject("workspace", w.ID, "copy", value.Int(i)), common)
	}
	return items, nil
}

func describeChange(c *workspace.Change) *value.Object {
	files := []any{}
	for _, f := range c.Files[:min(len(c.Files), maxListed)] {
		file := value.NewObject("path", f.Path, "status", f.Status, "additions", value.Int(f.Additions), "deletions", value.Int(f.Deletions))
		if files = append(files, file); f.Status == "renamed" {
			file.Set("from", f.From)
		}
	}
	additions, deletions := c.Lines()
	return value.NewObject("files", files, "additions", value.Int(additions), "deletions", value.Int(deletions), "stat", c.Stat, "diff", c.Diff)
}

// extended returns a copy of an object with the fields of others.
func extended(o *value.Object, others ...*value.Object) *value.Object {
	o = o.Clone()
	for _, other := range others {
		o.Merge(other)
	}
	return o
}

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

func listed(paths []string) []any { return value.Strings(paths[:min(len(paths), maxListed)]) }

// some names the first few of a list.
func some(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// workspaceParam describes the parameter that [open] reads.
func workspaceParam() node.Param {
	return node.Param{Name: "workspace", Kind: node.String, Doc: "The workspace's id. The default is the item's `workspace` field."}
}

func open(call *node.Call, index int, args node.Args) (*workspace.Workspace, error) {
	if !args.Has("workspace") {
		args = node.Args{Object: call.Input[index].JSON}
	}
	return isolation.Workspace(call, args.String("workspace"))
}

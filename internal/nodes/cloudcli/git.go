package cloudcli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// revision describes a parameter that the server hands to git as it is.
func revision(name, doc string) param {
	return text(name, doc).checked(func(name string) error {
		if strings.HasPrefix(name, "-") || strings.HasPrefix(name, ".") {
			return errors.New("git would take a name that starts with - or . for an option or a path")
		}
		return nil
	})
}

func gitOperations() []operation {
	project := projectID().as("project")
	alone := []param{project}
	file, files := text("file", "The file, relative to the project.").required(), texts("files", "The files, relative to the project.").required()
	branch := revision("branch", "The branch.").required()
	return []operation{{
		name: "getStatus", summary: "Lists the files that have changed.",
		route: "GET /api/git/status", gives: "branch hasCommits modified added deleted untracked staged",
		params: alone,
	}, {
		name: "getDiff", summary: "Gives the uncommitted changes of a file.",
		route: "GET /api/git/diff", gives: "diff",
		params: []param{project, file},
	}, {
		name: "getFileVersions", summary: "Gives a file as it is, and as it was last committed.",
		route: "GET /api/git/file-with-diff", gives: "currentContent oldContent isDeleted isUntracked",
		params: []param{project, file},
	}, {
		name: "listBranches", summary: "Lists the local branches, and those that only a remote has.",
		route: "GET /api/git/branches", gives: "name isLocal",
		params: alone,
		run:    func(ctx context.Context, s *step) ([]value.Item, error) { return branches(ctx, s, s.query()) },
	}, {
		name: "listCommits", summary: "Lists the latest commits of all branches.",
		route: "GET /api/git/commits", take: "commits", gives: "hash author date message",
		params: []param{project, whole("limit", 1, 100, "How many. The server's default is 10.")},
	}, {
		name: "getCommitDiff", summary: "Gives the changes of a commit, cut at 500,000 characters.",
		route: "GET /api/git/commit-diff", gives: "diff isTruncated",
		params: []param{project, revision("commit", "Its hash.").required()},
	}, {
		name: "getRemoteStatus", summary: "Says how far the branch is ahead of its remote, and behind.",
		route: "GET /api/git/remote-status", gives: "hasRemote hasUpstream branch",
		params: alone,
	}, {
		name: "init", summary: "Makes a project a git repository.",
		route: "POST /api/git/init", gives: "output",
		params: alone,
	}, {
		name: "createInitialCommit", summary: "Commits every file of a repository that has no commit yet.",
		route: "POST /api/git/initial-commit", gives: "output",
		params: alone,
	}, {
		name: "stage", summary: "Stages files.",
		route: "POST /api/git/stage", gives: "success",
		params: []param{project, files},
	}, {
		name: "unstage", summary: "Unstages files, and keeps their changes.",
		route: "POST /api/git/unstage", gives: "success",
		params: []param{project, files},
	}, {
		name: "commit", summary: "Commits files, along with whatever is staged already.",
		route: "POST /api/git/commit", gives: "output",
		params: []param{project, text("message", "The commit message.").required(), files},
	}, {
		name: "generateCommitMessage", summary: "Has an agent write a commit message.",
		doc:   "CloudCLI 1.37.3 loses the agent's answer, and gives a fixed text.",
		route: "POST /api/git/generate-commit-message", gives: "message", slow: true,
		params: []param{project, files.guarded(asPrompt), choice("provider", "The agent.", "claude", "cursor")},
		risk:   "runs an agent on the changes with permissions bypassed",
	}, {
		name: "revertLocalCommit", summary: "Undoes the last commit, and leaves its changes staged.",
		route: "POST /api/git/revert-local-commit", gives: "output",
		params: alone,
		risk:   "takes a commit off the branch",
	}, {
		name: "checkout", summary: "Switches to a branch.",
		route: "POST /api/git/checkout", gives: "output",
		params: []param{project, branch},
		run:    after(checkBranch, plain),
	}, {
		name: "createBranch", summary: "Creates a branch, and switches to it.",
		route: "POST /api/git/create-branch", gives: "output",
		params: []param{project, branch},
	}, {
		name: "deleteBranch", summary: "Deletes a local branch.",
		route: "POST /api/git/delete-branch", gives: "output",
		params: []param{project, branch, flag("force", "Even if it has not been merged.")},
		risk:   "cannot be undone",
	}, {
		name: "fetch", summary: "Fetches from the remote.",
		route: "POST /api/git/fetch", gives: "output remoteName", slow: true,
		params: alone,
	}, {
		name: "pull", summary: "Pulls the current branch.",
		route: "POST /api/git/pull", gives: "output remoteName remoteBranch", slow: true,
		params: alone,
	}, {
		name: "push", summary: "Pushes the current branch.",
		route: "POST /api/git/push", gives: "output remoteName remoteBranch", slow: true,
		params: alone,
	}, {
		name: "publish", summary: "Pushes the current branch for the first time, and has it track the remote.",
		route: "POST /api/git/publish", gives: "output remoteName branch", slow: true,
		params: []param{project, revision("branch", "The current branch, as a check.").required()},
	}, {
		name: "discard", summary: "Throws away the changes of a file.", doc: "An untracked file is deleted. One with staged changes must be unstaged first.",
		route: "POST /api/git/discard", gives: "message",
		params: []param{project, file},
		risk:   "loses those changes for good",
		run:    after(checkUnstaged, plain),
	}, {
		name: "deleteUntracked", summary: "Deletes a file or folder that git does not track.",
		route: "POST /api/git/delete-untracked", gives: "message",
		params: []param{project, file},
		risk:   "cannot be undone",
	}}
}

func (s *step) gitQuery() url.Values { return url.Values{"project": {s.args.String("projectId")}} }

func branches(ctx context.Context, s *step, query url.Values) (items []value.Item, _ error) {
	reply, err := s.get(ctx, "/api/git/branches", query)
	seen := map[string]bool{}
	for _, list := range []string{"localBranches", "remoteBranches"} {
		for _, listed := range api.List(reply, list) {
			// The server leaves git's mark on a branch that another worktree has.
			if name := strings.TrimPrefix(api.Text(listed), "+ "); !seen[name] {
				seen[name], items = true, append(items, value.Item{JSON: value.NewObject("name", name, "isLocal", list == "localBranches")})
			}
		}
	}
	return items, err
}

// checkBranch keeps a checkout from being one of a path, which throws its changes away.
func checkBranch(ctx context.Context, s *step) error {
	items, err := branches(ctx, s, s.gitQuery())
	var names []string
	for _, item := range items {
		names = append(names, api.Text(item.JSON, "name"))
	}
	if name := s.args.String("branch"); err == nil && !slices.Contains(names, name) {
		return fmt.Errorf("parameters.branch: there is no branch %q%s", name, suggest.Hint(name, names))
	}
	return err
}

// checkUnstaged refuses a discard that the server would report, but not carry out.
func checkUnstaged(ctx context.Context, s *step) error {
	status, err := s.get(ctx, "/api/git/status", s.gitQuery())
	file := strings.TrimPrefix(s.args.String("file"), "./")
	if slices.ContainsFunc(api.List(status, "staged"), func(staged any) bool { return api.Text(staged) == file }) {
		return fmt.Errorf("parameters.file: %s has staged changes, which the server would keep; unstage it first", file)
	}
	return err
}

func worktreeOperations() []operation {
	project, worktree := projectID().as("project"), serverPath("worktreePath", "The worktree's folder.").required()
	return []operation{{
		name: "list", summary: "Lists the worktrees of a project's repository.",
		route: "GET /api/worktrees", take: "worktrees", gives: "path branch isMain changedFileCount ahead behind linkedProjectId",
		params: []param{project},
	}, {
		name: "create", summary: "Creates a worktree beside the repository, and makes it a project.",
		route: "POST /api/worktrees/create", gives: "worktreePath branch createdBranch project",
		params: []param{project, revision("branch", "Its branch, which is created if need be.").required(), revision("baseBranch", "Where a new branch starts.")},
	}, {
		name: "open", summary: "Makes an existing worktree a project.",
		route: "POST /api/worktrees/open", take: "project", gives: projectFields,
		params: []param{project, worktree},
	}, {
		name: "merge", summary: "Merges a worktree's branch into the main worktree's.", doc: "It fails on a conflict, or if either has uncommitted changes.",
		route: "POST /api/worktrees/merge", gives: "mergedBranch targetBranch removedWorktree",
		params: []param{
			project, worktree, flag("squash", "Make one commit of it."), text("message", "The commit message.").mayBeEmpty(),
			flag("removeAfterMerge", "Remove the worktree and its branch afterwards."),
		},
		risk: "removes the worktree", risky: func(args node.Args) bool { return args.Bool("removeAfterMerge") },
		run: wholly(func(_ *step, result any) string {
			return prefixed("the branch was merged, but its worktree was not removed: ", api.Text(result, "cleanupError"))
		}),
	}, {
		name: "remove", summary: "Removes a worktree, and archives its project.",
		route: "POST /api/worktrees/remove", gives: "removedPath branch branchDeleted",
		params: []param{project, worktree, flag("force", "Even with uncommitted changes."), flag("deleteBranch", "Delete its branch too, merged or not.")},
		risk:   "deletes the worktree's folder for good",
		run: wholly(func(s *step, result any) string {
			if s.args.Bool("deleteBranch") && api.Text(result, "branch") != "" && api.At(result, "branchDeleted") != true {
				return "the worktree was removed, but its branch was not deleted"
			}
			return prefixed("the worktree was removed, but its project was not archived: ", api.Text(result, "archivalError"))
		}),
	}}
}

// wholly returns an action that fails if only a part of the work was done, which the
// server counts as success. undone says which part was not, or returns "".
func wholly(undone func(s *step, result any) string) action {
	return func(ctx context.Context, s *step) ([]value.Item, error) {
		items, err := plain(ctx, s)
		for _, item := range items {
			if problem := undone(s, item.JSON); problem != "" {
				return nil, &node.Failure{Err: errors.New(problem), Result: item.JSON}
			}
		}
		return items, err
	}
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

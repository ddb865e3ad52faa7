package cloudcli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// revision describes a branch or a commit. The server passes it to git unchecked, so it is checked here.
func revision(name, doc string) param {
	return text(name, doc).checked(func(name string) error {
		if strings.HasPrefix(name, "-") || strings.HasPrefix(name, ".") {
			return errors.New("git would take a name that starts with - or . for an option or a path")
		}
		return nil
	})
}

func gitOperations() []operation {
	project := projectID().sentAs("project")
	projectOnly := []param{project}
	file := text("file", "The file, relative to the project.").required()
	files := textList("files", "The files, relative to the project.").required()
	branch := revision("branch", "The branch.").required()
	return []operation{{
		name:         "getStatus",
		summary:      "Lists the files that have changed.",
		route:        "GET /api/git/status",
		outputFields: "branch hasCommits modified added deleted untracked staged",
		params:       projectOnly,
	}, {
		name:         "getDiff",
		summary:      "Gives the uncommitted changes of a file.",
		route:        "GET /api/git/diff",
		outputFields: "diff",
		params:       []param{project, file},
	}, {
		name:         "getFileVersions",
		summary:      "Gives a file as it is, and as it was last committed.",
		route:        "GET /api/git/file-with-diff",
		outputFields: "currentContent oldContent isDeleted isUntracked",
		params:       []param{project, file},
	}, {
		name:         "listBranches",
		summary:      "Lists the local branches, and those that only a remote has.",
		route:        "GET /api/git/branches",
		outputFields: "name isLocal",
		params:       projectOnly,
		run:          listBranches,
	}, {
		name:         "listCommits",
		summary:      "Lists the latest commits of all branches.",
		route:        "GET /api/git/commits",
		resultField:  "commits",
		outputFields: "hash author date message",
		params:       []param{project, integer("limit", 1, 100, "How many. The server's default is 10.")},
	}, {
		name:         "getCommitDiff",
		summary:      "Gives the changes of a commit, cut at 500,000 characters.",
		route:        "GET /api/git/commit-diff",
		outputFields: "diff isTruncated",
		params:       []param{project, revision("commit", "Its hash.").required()},
	}, {
		name:         "getRemoteStatus",
		summary:      "Says how far the branch is ahead of its remote, and behind.",
		route:        "GET /api/git/remote-status",
		outputFields: "hasRemote hasUpstream branch",
		params:       projectOnly,
	}, {
		name:         "init",
		summary:      "Makes a project a git repository.",
		route:        "POST /api/git/init",
		outputFields: "output",
		params:       projectOnly,
	}, {
		name:         "createInitialCommit",
		summary:      "Commits every file of a repository that has no commit yet.",
		route:        "POST /api/git/initial-commit",
		outputFields: "output",
		params:       projectOnly,
	}, {
		name:         "stage",
		summary:      "Stages files.",
		route:        "POST /api/git/stage",
		outputFields: "success",
		params:       []param{project, files},
	}, {
		name:         "unstage",
		summary:      "Unstages files, and keeps their changes.",
		route:        "POST /api/git/unstage",
		outputFields: "success",
		params:       []param{project, files},
	}, {
		name:         "commit",
		summary:      "Commits files, along with whatever is staged already.",
		route:        "POST /api/git/commit",
		outputFields: "output",
		params:       []param{project, text("message", "The commit message.").required(), files},
	}, {
		name:         "generateCommitMessage",
		summary:      "Has an agent write a commit message.",
		doc:          "CloudCLI 1.37.3 loses the agent's answer, and gives a fixed text.",
		route:        "POST /api/git/generate-commit-message",
		outputFields: "message",
		slow:         true,
		params:       []param{project, files.guarded(asPrompt), choice("provider", "The agent.", "claude", "cursor")},
		risk:         "runs an agent on the changes with permissions bypassed",
	}, {
		name:         "revertLocalCommit",
		summary:      "Undoes the last commit, and leaves its changes staged.",
		route:        "POST /api/git/revert-local-commit",
		outputFields: "output",
		params:       projectOnly,
		risk:         "takes a commit off the branch",
	}, {
		name:         "checkout",
		summary:      "Switches to a branch.",
		route:        "POST /api/git/checkout",
		outputFields: "output",
		params:       []param{project, branch},
		run:          inSequence(checkBranch, sendRequest),
	}, {
		name:         "createBranch",
		summary:      "Creates a branch, and switches to it.",
		route:        "POST /api/git/create-branch",
		outputFields: "output",
		params:       []param{project, branch},
	}, {
		name:         "deleteBranch",
		summary:      "Deletes a local branch.",
		route:        "POST /api/git/delete-branch",
		outputFields: "output",
		params:       []param{project, branch, boolean("force", "Even if it has not been merged.")},
		risk:         "cannot be undone",
	}, {
		name:         "fetch",
		summary:      "Fetches from the remote.",
		route:        "POST /api/git/fetch",
		outputFields: "output remoteName",
		slow:         true,
		params:       projectOnly,
	}, {
		name:         "pull",
		summary:      "Pulls the current branch.",
		route:        "POST /api/git/pull",
		outputFields: "output remoteName remoteBranch",
		slow:         true,
		params:       projectOnly,
	}, {
		name:         "push",
		summary:      "Pushes the current branch.",
		route:        "POST /api/git/push",
		outputFields: "output remoteName remoteBranch",
		slow:         true,
		params:       projectOnly,
	}, {
		name:         "publish",
		summary:      "Pushes the current branch for the first time, and has it track the remote.",
		route:        "POST /api/git/publish",
		outputFields: "output remoteName branch",
		slow:         true,
		params:       []param{project, revision("branch", "The current branch, as a check.").required()},
	}, {
		name:         "discard",
		summary:      "Throws away the changes of a file.",
		doc:          "An untracked file is deleted. One with staged changes must be unstaged first.",
		route:        "POST /api/git/discard",
		outputFields: "message",
		params:       []param{project, file},
		risk:         "loses those changes for good",
		run:          inSequence(checkUnstaged, sendRequest),
	}, {
		name:         "deleteUntracked",
		summary:      "Deletes a file or folder that git does not track.",
		route:        "POST /api/git/delete-untracked",
		outputFields: "message",
		params:       []param{project, file},
		risk:         "cannot be undone",
	}}
}

func (s *step) gitQuery() url.Values { return url.Values{"project": {s.args.String("projectId")}} }

func listBranches(ctx context.Context, s *step) ([]value.Item, error) {
	return fetchBranches(ctx, s, s.query())
}

// fetchBranches returns an item for each local branch, and for each that only a remote has.
func fetchBranches(ctx context.Context, s *step, query url.Values) ([]value.Item, error) {
	reply, err := s.get(ctx, "/api/git/branches", query)
	if err != nil {
		return nil, err
	}
	var items []value.Item
	seen := map[string]bool{}
	for _, list := range []string{"localBranches", "remoteBranches"} {
		for _, listed := range api.List(reply, list) {
			// Git puts "+ " before a branch that another worktree has checked out, and the server leaves it there.
			name := strings.TrimPrefix(api.Text(listed), "+ ")
			if seen[name] {
				continue
			}
			seen[name] = true
			items = append(items, value.Item{JSON: value.NewObject("name", name, "isLocal", list == "localBranches")})
		}
	}
	return items, nil
}

// checkBranch refuses to check out a name that is not a branch. Git would take the name for a path,
// and throw away the changes to that path.
func checkBranch(ctx context.Context, s *step) error {
	branches, err := fetchBranches(ctx, s, s.gitQuery())
	if err != nil {
		return err
	}
	var names []string
	for _, branch := range branches {
		names = append(names, api.Text(branch.JSON, "name"))
	}
	name := s.args.String("branch")
	if !slices.Contains(names, name) {
		return fmt.Errorf("parameters.branch: there is no branch %q%s", name, suggest.Hint(name, names))
	}
	return nil
}

// checkUnstaged refuses to discard a file with staged changes. The server would keep those changes
// and still report success.
func checkUnstaged(ctx context.Context, s *step) error {
	status, err := s.get(ctx, "/api/git/status", s.gitQuery())
	if err != nil {
		return err
	}
	file := strings.TrimPrefix(s.args.String("file"), "./")
	if slices.ContainsFunc(api.List(status, "staged"), func(staged any) bool { return api.Text(staged) == file }) {
		return fmt.Errorf("parameters.file: %s has staged changes, which the server would keep; unstage it first", file)
	}
	return nil
}

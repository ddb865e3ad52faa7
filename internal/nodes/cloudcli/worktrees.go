package cloudcli

import (
	"context"
	"errors"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func worktreeOperations() []operation {
	project := projectID().sentAs("project")
	worktree := serverPath("worktreePath", "The worktree's folder.").required()
	return []operation{{
		name:         "list",
		summary:      "Lists the worktrees of a project's repository.",
		route:        "GET /api/worktrees",
		resultField:  "worktrees",
		outputFields: "path branch isMain changedFileCount ahead behind linkedProjectId",
		params:       []param{project},
	}, {
		name:         "create",
		summary:      "Creates a worktree beside the repository, and makes it a project.",
		route:        "POST /api/worktrees/create",
		outputFields: "worktreePath branch createdBranch project",
		params: []param{
			project,
			revision("branch", "Its branch, which is created if need be.").required(),
			revision("baseBranch", "Where a new branch starts."),
		},
	}, {
		name:         "open",
		summary:      "Makes an existing worktree a project.",
		route:        "POST /api/worktrees/open",
		resultField:  "project",
		outputFields: projectFields,
		params:       []param{project, worktree},
	}, {
		name:         "merge",
		summary:      "Merges a worktree's branch into the main worktree's.",
		doc:          "It fails on a conflict, or if either has uncommitted changes.",
		route:        "POST /api/worktrees/merge",
		outputFields: "mergedBranch targetBranch removedWorktree",
		params: []param{
			project,
			worktree,
			boolean("squash", "Make one commit of it."),
			text("message", "The commit message.").mayBeEmpty(),
			boolean("removeAfterMerge", "Remove the worktree and its branch afterwards."),
		},
		risk:    "removes the worktree",
		riskyIf: func(args node.Args) bool { return args.Bool("removeAfterMerge") },
		run:     failIfPartial(checkMerged),
	}, {
		name:         "remove",
		summary:      "Removes a worktree, and archives its project.",
		route:        "POST /api/worktrees/remove",
		outputFields: "removedPath branch branchDeleted",
		params: []param{
			project,
			worktree,
			boolean("force", "Even with uncommitted changes."),
			boolean("deleteBranch", "Delete its branch too, merged or not."),
		},
		risk: "deletes the worktree's folder for good",
		run:  failIfPartial(checkRemoved),
	}}
}

// failIfPartial returns an action that sends the request, and fails if checkResult finds that only
// part of the work was done. The server reports that as success.
func failIfPartial(checkResult func(s *step, result *value.Object) error) action {
	return func(ctx context.Context, s *step) ([]value.Item, error) {
		items, err := sendRequest(ctx, s)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if err := checkResult(s, item.JSON); err != nil {
				return nil, &node.Failure{Err: err, Result: item.JSON}
			}
		}
		return items, nil
	}
}

func checkMerged(_ *step, result *value.Object) error {
	if reason := api.Text(result, "cleanupError"); reason != "" {
		return errors.New("the branch was merged, but its worktree was not removed: " + reason)
	}
	return nil
}

func checkRemoved(s *step, result *value.Object) error {
	if s.args.Bool("deleteBranch") && api.Text(result, "branch") != "" && api.At(result, "branchDeleted") != true {
		return errors.New("the worktree was removed, but its branch was not deleted")
	}
	if reason := api.Text(result, "archivalError"); reason != "" {
		return errors.New("the worktree was removed, but its project was not archived: " + reason)
	}
	return nil
}

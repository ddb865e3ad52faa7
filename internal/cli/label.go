package cli

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/nodes/tasks"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// labelledTasks returns a task for each of the repository's open issues that has a label, oldest first.
// The title is only for showing. Each run of fix reads its issue itself, as that was when it was labelled.
func labelledTasks(ctx context.Context, run *shippedRun, label string) ([]shipped.Task, error) {
	issues, err := openIssues(ctx, run, label)
	if err != nil {
		return nil, fmt.Errorf("--label: %w", err)
	}
	if len(issues) > tasks.MaxTasks {
		return nil, fmt.Errorf("--label: %d issues have it, and the limit is %d", len(issues), tasks.MaxTasks)
	}
	var list []shipped.Task
	for _, issue := range issues {
		list = append(list, shipped.Task{Issue: issue.URL, Title: fmt.Sprintf("#%d %s", issue.Number, issue.Title)})
	}
	return list, nil
}

func openIssues(ctx context.Context, run *shippedRun, label string) ([]forge.Issue, error) {
	origin, err := run.origin(ctx)
	if err != nil {
		return nil, err
	}
	server, err := run.connector().Open(ctx, origin)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	return server.OpenIssues(ctx, label)
}

// checkIssues is [checkIssue] for each issue in a list.
func checkIssues(ctx context.Context, run *shippedRun, list []shipped.Task) error {
	for i, task := range list {
		if task.Issue == "" {
			continue
		}
		if err := checkIssue(ctx, run, task.Issue); err != nil {
			return fmt.Errorf("task %d, %s: %w", i+1, task.Issue, err)
		}
	}
	return nil
}

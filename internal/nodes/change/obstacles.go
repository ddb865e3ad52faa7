package change

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/proof/obstacle"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// This file keeps an agent from being paid for a check that it could not make pass.

func taskParam() node.Param {
	return node.Param{
		Name: "task", Kind: node.String, MayBeEmpty: true,
		Doc: "With `baseline`: what the agent is to do. A missing file or command that it names is no " +
			"[reason to stop](project.md#a-check-that-cannot-pass). The default is the item's `task` field.",
	}
}

func obstacleFields() []node.Field {
	return []node.Field{
		{Name: "outcome", Type: "string", Doc: "With `baseline`: how the check has ended, in words."},
		{Name: "obstacles", Type: "list", Doc: "With `baseline`: why it fails. Each has a `problem`, and says whether it `stops` a run."},
		{Name: "advice", Type: "string", Doc: "With `baseline`: those, and what to do about them, for a person."},
		{Name: "lines_to_add", Type: "string", Doc: "With `baseline`: the lines for `.nightherd.yaml` that would remove them."},
	}
}

// readTask takes the item's field, unless the parameter is set.
func readTask(args node.Args, item *value.Object) string {
	if !args.Has("task") {
		args = node.Args{Object: item}
	}
	return args.String("task")
}

// explainBaseline returns the item's fields on why the check fails without a change. Before an agent's
// turn, it fails if no change could mend that.
func (v *verification) explainBaseline(ctx context.Context, before *proof.Run) (*value.Object, error) {
	w := v.workspace
	baseline := v.describeBaseline(before)
	texts := &changeTexts{}
	if !before.Passed {
		files, err := texts.startingFiles(ctx, w)
		if err != nil {
			return nil, err
		}
		baseline.Files = files
	}
	obstacles := obstacle.Find(baseline)
	if texts.err != nil {
		return nil, texts.err
	}

	isInTheCode := len(obstacles) == 0
	if isInTheCode {
		obstacles = baseline.FailingTests()
	}
	advice := baseline.Advice(obstacles, w.AllowCommand())
	switch {
	case isInTheCode || w.Project.RunAnyway:
	case v.params.baselineOnly && obstacle.Stops(obstacles):
		return nil, node.Permanent(fmt.Errorf("%w:\n%s", obstacle.ErrCannotPass, advice))
	default:
		v.call.Warn("the check may fail for a reason that is not in the code:\n%s", advice)
	}
	list := []any{}
	for _, o := range obstacles {
		list = append(list, value.NewObject("problem", o.Problem, "stops", !o.Mendable))
	}
	lines, _ := baseline.LinesToAdd(obstacles)
	outcome := before.Outcome() + before.Tally()
	return value.NewObject("outcome", outcome, "obstacles", list, "advice", advice, "lines_to_add", lines), nil
}

func (v *verification) describeBaseline(before *proof.Run) obstacle.Baseline {
	w, c := v.workspace, v.params.check
	// The advice quotes parts of the output, and a part of a secret could not be masked any more.
	masked := *before
	masked.Output = v.call.Redactor.Text(before.Output)
	return obstacle.Baseline{
		Run:          &masked,
		Check:        strings.TrimSpace(c.Line),
		Folder:       c.Folder,
		Task:         v.task,
		AllowFailing: v.params.rules.AllowFailing,
		Project:      w.Project,
		Place:        w.Place,
		IsRemote:     workspace.IsURL(w.Repository),
		Shown:        w.Shown,
		Ignored:      w.Ignored,
		Uncommitted:  w.Uncommitted,
		Variables:    slices.Concat(slices.Collect(maps.Keys(w.Tools.Env)), slices.Collect(maps.Keys(c.Env))),
		Hosts:        w.Tools.Hosts,
		Packages:     w.Packages,
	}
}

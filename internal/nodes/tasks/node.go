// Package tasks has the night node, and reads what a person gives it: a list of tasks, and a time to stop.
//
// Each task is an execution of its own, of which a node knows nothing. So the node only makes a
// [Plan] of its parameters, and hands that to a [Runner]. The package execution/night has the real one.
package tasks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// The limits of a night.
const (
	MaxTasks    = 1000
	MaxJobs     = 32
	DefaultJobs = 2
)

// Plan is what a night is to do.
type Plan struct {
	Tasks []shipped.Task
	// Fix is the input of the workflow fix, apart from the task.
	Fix  *value.Object
	Jobs int
	// TaskBudgetUSD is 0 for the default.
	TaskBudgetUSD float64
	// Until is zero if the night has no end.
	Until                   time.Time
	InOrder, Combine, Again bool
	// Command is the command line that has started the night, or "".
	Command string
}

// Runner carries out a plan as a step, and returns that step's item.
type Runner func(ctx context.Context, call *node.Call, plan Plan) (*value.Object, error)

// Node describes the node that works through a list of tasks.
func Node(run Runner) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.night",
		Summary: "Runs `fix` for each task of a list, as an execution of its own, and gives one item with the report.",
		Doc: "It runs once, with the parameters for its first item. The workflow's budget is for all the tasks together, " +
			"and they use the node's credentials. See [The night](night.md).",
		Versions:    []float64{1},
		Effects:     true,
		Credentials: credential.TypeNames(),
		Params:      params(),
		Fields:      fields(),
		Flow:        node.Makes,
		Permissions: permissions,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Work(ctx, min(1, len(call.Input)), 1, func(_ int, args node.Args) (node.Task, error) {
				plan, err := readPlan(args, time.Now().In(call.Zone))
				if err != nil {
					return nil, err
				}
				return func(ctx context.Context, _ string) (*value.Object, error) { return run(ctx, call, plan) }, nil
			})
		},
	}
}

func params() []node.Param {
	task := node.Param{Kind: node.Object, Fields: []node.Param{
		{Name: "text", Kind: node.String, MayBeEmpty: true, Doc: "What is to be done."},
		{Name: "issue", Kind: node.String, MayBeEmpty: true, Doc: "The URL of an issue, whose title and text are added to that."},
		{Name: "title", Kind: node.String, MayBeEmpty: true, Doc: "Its name in the report. The default is its first line."},
	}}
	return []node.Param{
		{Name: "tasks", Kind: node.List, Of: &task, Required: true, Doc: "The tasks, in the order in which they start."},
		{
			Name: "fix", Kind: node.Map, Of: &node.Param{Kind: node.Any},
			Doc: "The rest of the input of [the workflow `fix`](shipped-workflows.md), such as `repository` and `pull_request`.",
		},
		{Name: "jobs", Kind: node.Integer, Default: value.Int(DefaultJobs), Min: 1, Max: MaxJobs, Doc: "How many tasks run at once."},
		{
			Name: "task_budget", Kind: node.Number, Min: budget.MinUSD, Max: budget.MaxUSD, MayBeEmpty: true,
			Doc: "The most dollars for one task. The default is [a part of the workflow's budget](night.md#the-budget).",
		},
		{
			Name: "until", Kind: node.String, MayBeEmpty: true,
			Doc: "When the last turn may start: a time such as `07:00` in the workflow's time zone, or a duration such as `6h`.",
		},
		{Name: "in_order", Kind: node.Boolean, Default: false, Doc: "Start each task from the last one that has passed."},
		{Name: "combine", Kind: node.Boolean, Default: false, Doc: "Also make one branch of the changes that pass together."},
		{Name: "again", Kind: node.Boolean, Default: false, Doc: "Do every task afresh, whatever earlier nights have made of it."},
		{Name: "command", Kind: node.String, MayBeEmpty: true, Doc: "The command that the report names for starting the night again."},
	}
}

func fields() []node.Field {
	return []node.Field{
		{Name: "passed", Type: "boolean", Doc: "Whether every task has passed."},
		{
			Name: "tasks", Type: "list",
			Doc: "For each task: `text`, `issue`, `title`, `state`, `earlier`, `execution`, `reason`, `question`, `branch`, " +
				"`pull_request` and `total_cost_usd`, as in [the report](night.md#the-report-as-json).",
		},
		{Name: "combined", Type: "object or null", Doc: "With `combine`: the `branch`, and the tasks that are `left_out`."},
		{Name: "total_cost_usd", Type: "number or null", Doc: "What the night has spent. Null if a price is unknown."},
		{Name: "headline", Type: "string", Doc: "How many tasks have passed, and at what cost."},
		{Name: "summary", Type: "string", Doc: "The report as plain text."},
		{Name: "markdown", Type: "string", Doc: "The report as Markdown."},
	}
}

func permissions(node.Args) node.Permissions {
	p := node.Permissions{Source: "the agents in", Own: []string{"passed", "total_cost_usd"}, Outbound: []string{"tasks"}}
	p.Needs = []policy.Need{policy.Node("night", "it starts further executions, which run agents in your repositories")}
	p.Guard(isolation.AsSetting, "fix")
	p.Guard(node.Guard{As: "a command for you to run", Instead: "Write it in the workflow"}, "command")
	return p
}

func readPlan(args node.Args, now time.Time) (Plan, error) {
	plan := Plan{
		Fix:           args.Nested("fix").Clone(),
		Jobs:          args.Int("jobs"),
		TaskBudgetUSD: args.Float("task_budget"),
		InOrder:       args.Bool("in_order"),
		Combine:       args.Bool("combine"),
		Again:         args.Bool("again"),
		Command:       args.String("command"),
	}
	for _, task := range args.Objects("tasks") {
		plan.Tasks = append(plan.Tasks, shipped.Task{Text: task.String("text"), Issue: task.String("issue"), Title: task.String("title")})
	}
	if i := slices.IndexFunc(plan.Tasks, func(t shipped.Task) bool { return t.Text == "" && t.Issue == "" }); i >= 0 {
		return plan, fmt.Errorf("parameters.tasks[%d]: it needs a text or an issue", i)
	}
	if len(plan.Tasks) > MaxTasks {
		return plan, fmt.Errorf("parameters.tasks: there are %d, and the limit is %d", len(plan.Tasks), MaxTasks)
	}
	if plan.Fix.Get("uncommitted") == true {
		return plan, errors.New("parameters.fix.uncommitted: a night starts from a commit")
	}
	var err error
	plan.Until, err = ParseUntil(args.String("until"), now)
	if err != nil {
		return plan, fmt.Errorf("parameters.until: %w", err)
	}
	return plan, nil
}

package night

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/tasks"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// leastTasksPerBudget is how many tasks a night's budget pays for, however much each would like to spend.
const leastTasksPerBudget = 4

// run is one attempt of a night's step. After a pause or a crash, the next one goes on from its notes.
type run struct {
	*Service
	call    *node.Call
	plan    tasks.Plan
	outline outline
	origin  execution.Origin
	limits  *node.Night
	// branches is nil if the repository is a URL.
	branches *workspace.Branches
	// fixRequest is that of every task, apart from its id and its input.
	fixRequest service.Request

	mu       sync.Mutex
	progress []progress
}

// Run is the step of the night node. It is a [tasks.Runner].
func (s *Service) Run(ctx context.Context, call *node.Call, plan tasks.Plan) (*value.Object, error) {
	r := &run{Service: s, call: call, plan: plan}
	scratch := filepath.Join(call.Dir, "merging")
	defer workspace.RemoveAll(scratch) //nolint:errcheck // What stays goes with the execution's folder.
	if err := r.prepare(ctx, scratch); err != nil {
		return nil, err
	}
	if err := r.doTasks(ctx); err != nil {
		return nil, err
	}
	if plan.Combine {
		if err := r.combine(ctx); err != nil {
			return nil, err
		}
	}
	if err := workspace.ReleaseShared(node.SharedDir(call.ExecutionDir)); err != nil {
		call.Warn("remove the baseline's files: %v", err)
	}
	report, err := s.Report(ctx, call.Execution)
	if err != nil {
		return nil, err
	}
	return report.item()
}

func (r *run) prepare(ctx context.Context, scratch string) error {
	if err := r.settleOutline(ctx, scratch); err != nil {
		return err
	}
	e, err := r.Executions.Get(ctx, r.call.Execution)
	if err != nil {
		return err
	}
	r.origin = e.Origin
	r.limits = &node.Night{ID: e.ID, Budget: r.call.Workflow.Budget, Until: r.outline.Until}
	r.limits.TaskBudget = taskBudget(r.limits.Budget, len(r.plan.Tasks), r.plan.TaskBudgetUSD)
	r.fixRequest, err = r.newRequest(ctx, shipped.Fix)
	if err != nil {
		return err
	}
	r.progress, err = readProgress(len(r.plan.Tasks), r.call.Checkpoint.Noted)
	return err
}

// settleOutline opens the repository. The first attempt notes the commit and the end that hold for all of them.
func (r *run) settleOutline(ctx context.Context, scratch string) error {
	fix := node.Args{Object: r.plan.Fix}
	repository, err := locate(fix.String("repository"))
	if err != nil {
		return err
	}
	r.outline = outline{
		Tasks:      r.plan.Tasks,
		Repository: repository,
		Start:      fix.String("from"),
		BudgetUSD:  r.call.Workflow.Budget.USD,
		Until:      r.plan.Until,
		InOrder:    r.plan.InOrder,
		Combine:    r.plan.Combine,
		Command:    r.plan.Command,
	}
	noted := r.call.Checkpoint.Noted(outlineNote)
	if err := decode(noted, &r.outline); err != nil {
		return err
	}
	if err := r.openRepository(ctx, scratch); err != nil {
		return err
	}
	if noted != nil {
		return nil
	}
	if r.branches != nil {
		r.outline.Start, r.outline.Branch = r.branches.Start()
	}
	return writeNote(ctx, r.call.Checkpoint, outlineNote, r.outline)
}

func (r *run) openRepository(ctx context.Context, scratch string) (err error) {
	if !workspace.IsURL(r.outline.Repository) {
		r.branches, err = workspace.OpenBranches(ctx, r.Sandbox, r.outline.Repository, r.outline.Start, scratch)
		return err
	}
	if r.plan.Combine {
		return node.Permanent(errors.New("combining needs a clone on this machine, and the repository is a URL"))
	}
	return nil
}

// taskBudget returns the most that one of so many tasks may spend. An even share of a long list would
// stop ordinary tasks short, while most of the budget went unused.
func taskBudget(night budget.Limit, count int, givenUSD float64) budget.Limit {
	parts := max(1, min(count, leastTasksPerBudget))
	limit := budget.Limit{USD: night.USD / float64(parts), Tokens: (night.Tokens + int64(parts) - 1) / int64(parts)}
	if givenUSD > 0 {
		limit.USD = givenUSD
	}
	return limit
}

// newRequest returns the request for a shipped workflow as a part of this night.
func (r *run) newRequest(ctx context.Context, name string) (service.Request, error) {
	w, err := r.load(name, r.taskSettings())
	if err != nil {
		return service.Request{}, fmt.Errorf("load the workflow %s: %w", name, err)
	}
	request, err := r.Executions.NewRequest(ctx, r.origin, w, nil)
	request.Night = r.limits
	return request, err
}

func (r *run) taskSettings() shipped.Settings {
	return shipped.Settings{Credentials: r.call.Node.Credentials}
}

func (r *run) log(format string, args ...any) {
	r.call.Report(node.Event{Kind: node.Log, Text: fmt.Sprintf(format, args...)})
}

// observer passes on what matters of the events of another execution. A warning that every task has is shown once.
func (r *run) observer(label string) func(node.Event) {
	return func(event node.Event) {
		switch event.Kind {
		case node.Log:
			r.log("%s: %s", label, event.Text)
		case node.Warning:
			r.call.Warn("%s", event.Text)
		default:
		}
	}
}

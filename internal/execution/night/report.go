package night

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// Report is how a night stands. Its JSON form is documented. Its secrets are masked, but its texts
// come from agents and issues, and are untrusted.
type Report struct {
	// Tasks are in the order of the list.
	Tasks []Task `json:"tasks"`
	// Combined is nil unless the night was asked to combine, and has come so far.
	Combined *Combined `json:"combined"`
	// Passed means that every task has.
	Passed bool `json:"passed"`
	// Finished means that the night has nothing left to do.
	Finished bool `json:"finished"`
	// Next is the command for a night that is not finished, or "".
	Next string `json:"next,omitempty"`

	Night      execution.Execution `json:"night"`
	Repository string              `json:"repository"`
	// Base is the commit that the tasks start from. For a URL it is what was asked for, or "".
	Base string `json:"base"`
	// BaseBranch is the branch that Base was on, or "".
	BaseBranch string `json:"-"`
	// TotalCostUSD is what this night has spent, or nil if a price is unknown. BudgetUSD is 0 for no budget.
	TotalCostUSD *float64  `json:"total_cost_usd"`
	BudgetUSD    float64   `json:"budget_usd,omitempty"`
	Until        time.Time `json:"until,omitzero"`
}

// Task is how one task stands.
type Task struct {
	// Number counts from 1.
	Number int    `json:"number"`
	Title  string `json:"title"`
	// Text is the task as it was given. For an issue, it begins with the URL.
	Text  string `json:"text"`
	Issue string `json:"issue,omitempty"`
	State State  `json:"state"`
	// Earlier means that it had passed before this night.
	Earlier bool `json:"earlier"`
	// Next is the command that a person is most likely to want, or "".
	Next string `json:"next,omitempty"`

	// FixResult has a reason in every state. After a follow-up it is that of the follow-up, with the cost of both.
	shipped.FixResult
}

// State is where a task stands.
type State string

// The states.
const (
	// Passed means that the task has a branch, and Merged that the starting commit had its change already.
	Passed State = "passed"
	Merged State = "merged"
	// Blocked means that it needs a person: its agent has a question, or it waits for an approval.
	Blocked State = "blocked"
	// Failed means that the verdict is against its change.
	Failed State = "failed"
	// Stopped means that it has no verdict, because of an error, a limit, a crash or a person.
	Stopped State = "stopped"
	// NotStarted means that the night's time or budget was used up first.
	NotStarted State = "not_started"
	// Running also covers a wait for a worker or a usage limit, and Pending means that the task's turn has not come.
	Running State = "running"
	Pending State = "pending"
)

// ErrNoNight is wrapped by the error for an execution that is no night, and for a database that has none.
var ErrNoNight = errors.New("there is no night")

// Last returns the report of the newest night.
func (r Reader) Last(ctx context.Context) (Report, error) {
	id, err := r.Executions.LastNight(ctx)
	if err != nil {
		return Report{}, err
	}
	// A night whose tasks had all passed before has no tasks of its own.
	newer, err := r.Executions.List(ctx, execution.Filter{Workflow: shipped.Night, After: id, Limit: 1})
	if err != nil {
		return Report{}, err
	}
	if len(newer) > 0 {
		id = newer[0].ID
	}
	report, err := r.Report(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return report, fmt.Errorf("%w yet", ErrNoNight)
	}
	return report, err
}

// IsNight reports whether an execution is a night: one of the shipped workflow, or any that has tasks.
func (r Reader) IsNight(ctx context.Context, e execution.Execution) (bool, error) {
	if e.Workflow == shipped.Night {
		return true, nil
	}
	tasks, err := r.Executions.List(ctx, execution.Filter{Night: e.ID, Limit: 1})
	return len(tasks) > 0, err
}

// Report returns the report of a night, given the id of its execution or of one of its tasks.
func (r Reader) Report(ctx context.Context, id string) (Report, error) {
	e, err := r.Executions.Get(ctx, id)
	if err == nil && e.Night != "" {
		e, err = r.Executions.Get(ctx, e.Night)
	}
	if err != nil {
		return Report{}, err
	}
	plan, notes, err := r.readOutline(ctx, e)
	if err != nil {
		return Report{}, err
	}
	report := Report{Night: e, Repository: plan.Repository, Base: plan.Start, BudgetUSD: plan.BudgetUSD, Until: plan.Until, Tasks: []Task{}}
	report.BaseBranch = plan.Branch
	if err := decode(notes[combinedNote], &report.Combined); err != nil {
		return report, err
	}
	all, err := readProgress(len(plan.Tasks), func(name string) any { return notes[name] })
	if err != nil {
		return report, err
	}
	for i, p := range all {
		task, err := r.readTask(ctx, plan, i, p)
		if err != nil {
			return report, err
		}
		report.Tasks = append(report.Tasks, task)
	}
	report.Passed = report.Count(Passed, Merged) == len(all)
	report.Finished = !slices.ContainsFunc(all, func(p progress) bool { return !p.Done }) && implies(plan.Combine, report.Combined != nil)
	report.suggestCommands(plan.Command)
	var total budget.Total
	err = r.addCharges(ctx, &total, budget.Scope{Night: e.ID})
	report.TotalCostUSD = total.Figures().Cost
	return report, err
}

// readOutline also returns all the notes of the night's step. Until that has made any, the input stands in for them.
func (r Reader) readOutline(ctx context.Context, e execution.Execution) (plan outline, notes map[string]any, err error) {
	history, err := r.Executions.History(ctx, e.ID)
	if err != nil {
		return plan, nil, err
	}
	if notes = history.NotesWith(outlineNote); notes != nil {
		return plan, notes, decode(notes[outlineNote], &plan)
	}
	if e.Workflow != shipped.Night || len(history.Input) == 0 {
		return plan, nil, fmt.Errorf("%w in execution %s, which is a run of %s", ErrNoNight, e.ID, e.Workflow)
	}
	input := node.Args{Object: history.Input[0].JSON}
	plan.Repository = input.Nested("fix").String("repository")
	plan.Command = input.String("command")
	return plan, nil, decode(input.Get("tasks"), &plan.Tasks)
}

func (r Reader) readTask(ctx context.Context, plan outline, index int, p progress) (Task, error) {
	given := plan.Tasks[index]
	task := Task{Number: index + 1, Title: given.Name(), Text: strings.TrimSpace(given.Issue + "\n" + given.Text), Issue: given.Issue}
	task.Earlier = p.Earlier
	e, err := r.Executions.Get(ctx, p.Execution)
	if errors.Is(err, store.ErrNotFound) {
		task.describeWithoutExecution(p)
		return task, nil
	}
	if err != nil {
		return task, err
	}
	followUps, err := r.followUpsOf(ctx, e)
	if err != nil {
		return task, err
	}
	runs := append([]execution.Execution{e}, followUps...)
	outcome, err := r.readResult(ctx, runs[len(runs)-1])
	if err != nil {
		return task, err
	}
	task.describe(outcome, p)
	var total budget.Total
	for _, run := range runs {
		if err := r.addCharges(ctx, &total, budget.Scope{Execution: run.ID}); err != nil {
			return task, err
		}
	}
	task.TotalCostUSD = total.Figures().Cost
	task.TotalTokens = new(total.Total())
	return task, nil
}

// followUpsOf returns the runs of `fix --continue` that have tried to bring a task to a pass, oldest first.
// They have its fingerprint, and no night.
func (r Reader) followUpsOf(ctx context.Context, e execution.Execution) ([]execution.Execution, error) {
	if e.Status == execution.Success || e.Fingerprint == "" {
		return nil, nil
	}
	later, err := r.Executions.List(ctx, execution.Filter{Fingerprint: e.Fingerprint, After: e.ID})
	var followUps []execution.Execution
	for _, each := range slices.Backward(later) {
		if each.Night != "" {
			break
		}
		followUps = append(followUps, each)
		if each.Status == execution.Success {
			break
		}
	}
	return followUps, err
}

func (t *Task) describeWithoutExecution(p progress) {
	t.Verdict = string(proof.Unfinished)
	switch {
	case p.Commit != "":
		t.State, t.Reason = Passed, "its record has been deleted"
		t.Passed, t.Verdict = true, string(proof.Passed)
		t.Branch, t.Commit = &p.Branch, &p.Commit
	case !p.Done:
		t.State, t.Reason = Pending, "its turn has not come"
	case p.Execution != "":
		t.State, t.Reason = Stopped, cmp.Or(p.Reason, "its record has been deleted")
	default:
		t.State, t.Reason = NotStarted, p.Reason
		t.TotalCostUSD = new(0.0)
	}
}

// describe goes by the execution as it is now, since a person may have resumed it after the night.
func (t *Task) describe(outcome result, p progress) {
	t.FixResult = outcome.FixResult
	t.Execution = outcome.ID
	t.State = stateOf(outcome, p)
	if outcome.Status == execution.Success || hasGivenUp(outcome.Execution) {
		return
	}
	// A change that has passed its check but has no branch must not count as done.
	t.Passed = false
	t.Verdict = string(proof.Unfinished)
	t.Reason = cmp.Or(outcome.Detail, "it is at the step "+outcome.Step)
	if outcome.WaitingFor == node.WaitForUsageLimit {
		t.Reason += " at " + outcome.Wake.Local().Format("Mon 15:04")
	}
}

func stateOf(outcome result, p progress) State {
	switch {
	case p.Merged:
		return Merged
	case outcome.Status == execution.Success:
		return Passed
	case outcome.WaitingFor == node.WaitForApproval, hasGivenUp(outcome.Execution) && outcome.Verdict == string(proof.Blocked):
		return Blocked
	case hasGivenUp(outcome.Execution):
		return Failed
	case outcome.Status.Active(), outcome.Status == execution.Waiting:
		return Running
	}
	return Stopped
}

func (r Reader) addCharges(ctx context.Context, total *budget.Total, scope budget.Scope) error {
	lines, err := r.Budget.Lines(ctx, scope)
	for _, line := range lines {
		total.Add(line.Total)
	}
	return err
}

// Count returns how many tasks are in any of the states.
func (r Report) Count(states ...State) int { return len(r.tasksIn(states...)) }

func (r Report) tasksIn(states ...State) []Task {
	return slices.DeleteFunc(slices.Clone(r.Tasks), func(t Task) bool { return !slices.Contains(states, t.State) })
}

// suggestCommands sets each Next. again is the command that has started the night, or "".
func (r *Report) suggestCommands(again string) {
	night := execution.ShortID(r.Night.ID)
	switch {
	case r.Finished:
	case r.Night.Status.Active():
		r.Next = "nightherd logs -f " + night
	default:
		r.Next = "nightherd resume " + night
	}
	for i := range r.Tasks {
		r.Tasks[i].Next = r.Tasks[i].nextCommand(cmp.Or(r.Next, again))
	}
}

// nextCommand is given the command that goes on with all the tasks that the night has not finished.
func (t Task) nextCommand(goOn string) string {
	id := execution.ShortID(t.Execution)
	switch {
	case t.State == Merged:
		return ""
	case t.State == Passed && t.PullRequest != nil:
		return "nightherd diff " + id
	case t.State == Passed:
		return mergeCommand(*t.Branch)
	case t.State == Blocked && t.Question == nil:
		return "nightherd approve " + id
	case t.State == Blocked:
		return "nightherd fix --continue " + id + " 'ANSWER'"
	case t.State == Running:
		return "nightherd logs -f " + id
	case t.hasCostNothing() && goOn != "":
		// There is nothing to go on with, and a fresh start sees whatever the user has mended.
	case t.State == Failed:
		return "nightherd fix --continue " + id + " 'HINT'"
	case t.State == Stopped && id != "" && !t.hasMetLimitOfNight():
		return "nightherd resume " + id
	}
	return goOn
}

// hasCostNothing reports whether no agent has worked on the task.
func (t Task) hasCostNothing() bool {
	return t.TotalTokens == nil || *t.TotalTokens == 0 && t.TotalCostUSD != nil && *t.TotalCostUSD == 0
}

func mergeCommand(branch string) string { return "git merge " + shell.QuoteIfNeeded(branch) }

// hasMetLimitOfNight reports whether resuming the task alone would meet the same limit again. It goes by
// the error's text, since that is all that is stored of it.
func (t Task) hasMetLimitOfNight() bool {
	return slices.ContainsFunc([]string{node.NightIsOver, budget.NightBudget, budget.TaskBudget}, func(limit string) bool {
		return strings.Contains(t.Reason, limit)
	})
}

// item returns the item of the night node. The diffs and the outputs of the checks stay with the tasks' own executions.
func (r Report) item() (*value.Object, error) {
	const taskFields = "text issue title state earlier execution reason question branch pull_request total_cost_usd"
	whole, err := toObject(r)
	if err != nil {
		return nil, err
	}
	tasks := value.List(node.Args{Object: whole}.Objects("tasks"), func(task node.Args) any {
		brief := &value.Object{}
		for name := range strings.FieldsSeq(taskFields) {
			brief.Set(name, value.OrNull(task.Get(name)))
		}
		return brief
	})
	return value.NewObject(
		"passed", r.Passed,
		"tasks", tasks,
		"combined", whole.Get("combined"),
		"total_cost_usd", whole.Get("total_cost_usd"),
		"headline", r.Headline(),
		"summary", r.Text(),
		"markdown", r.Markdown(),
	), nil
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/night"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/nodes/tasks"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// nightFlags are those of fix that are about a list of tasks.
type nightFlags struct {
	file, label, until      string
	jobs                    int
	taskBudget              float64
	inOrder, combine, again bool
}

func (f *nightFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.file, "tasks", "", "do each task of the Markdown list in `FILE`, or on stdin for -")
	flags.StringVar(&f.label, "label", "", "do each of the repository's open issues that has the label `NAME`")
	flags.IntVar(&f.jobs, "jobs", tasks.DefaultJobs, "how many tasks run at once")
	flags.Float64Var(&f.taskBudget, "task-budget", 0, "the most to spend on one task, in `USD` (default: a quarter of --budget)")
	flags.StringVar(&f.until, "until", "", "start no turn after `TIME`, such as 07:00 or 6h")
	flags.BoolVar(&f.inOrder, "in-order", false, "start each task from the last one that has passed")
	flags.BoolVar(&f.combine, "combine", false, "also make one branch of the changes that pass together")
	flags.BoolVar(&f.again, "again", false, "do every task afresh, also those that have passed before")
}

// isNight reports whether fix has been given a list, in place of one task.
func (f nightFlags) isNight() bool { return f.file != "" || f.label != "" }

// checkNight finds bad usage of the flags for a list, also where there is no list.
func (f fixFlags) checkNight(cmd *cobra.Command, task string) error {
	n, given := f.night, cmd.Flags().Changed
	if !n.isNight() {
		for flag := range strings.FieldsSeq("jobs task-budget until in-order combine again") {
			if given(flag) {
				return fmt.Errorf("--%s is for a list of tasks; give --tasks or --label", flag)
			}
		}
		return nil
	}
	switch {
	case n.file != "" && n.label != "":
		return errors.New("give only one of --tasks and --label")
	case task != "" || f.issue != "":
		return errors.New("give either one task or a list; an issue's URL can be an item of the list")
	case f.continues != "":
		return errors.New("--continue is for one task; to go on with a list, run its command again")
	case f.uncommitted:
		return errors.New("a list of tasks starts from a commit, so commit your changes and leave out --uncommitted")
	case n.jobs < 1 || n.jobs > tasks.MaxJobs:
		return fmt.Errorf("--jobs is from 1 to %d", tasks.MaxJobs)
	case n.inOrder && given("jobs") && n.jobs > 1:
		return errors.New("--in-order does one task at a time, so leave out --jobs")
	case given("task-budget") && !(n.taskBudget >= budget.MinUSD && n.taskBudget <= budget.MaxUSD):
		return fmt.Errorf("--task-budget is a number of dollars above 0, not %v", n.taskBudget)
	case n.combine && workspace.IsURL(f.repository):
		return errors.New("--combine needs a clone on this machine, and --repo is a URL")
	}
	if _, err := tasks.ParseUntil(n.until, time.Now()); err != nil {
		return fmt.Errorf("--until: %w", err)
	}
	return nil
}

// readTasks returns the tasks, and a title for their night.
func (f nightFlags) readTasks(ctx context.Context, run *shippedRun) (list []shipped.Task, title string, err error) {
	switch {
	case f.label != "":
		list, err = labelledTasks(ctx, run, f.label)
		return list, "Issues labelled " + f.label, err
	case f.file == "-":
		list, err = readTaskList("the list on stdin", os.Stdin)
		return list, "A list of tasks", err
	}
	file, err := os.Open(f.file)
	if err != nil {
		return nil, "", fmt.Errorf("--tasks: %w", err)
	}
	defer file.Close()
	list, err = readTaskList(f.file, file)
	return list, filepath.Base(f.file), err
}

func readTaskList(name string, file *os.File) ([]shipped.Task, error) {
	list, err := tasks.ReadList(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return list, nil
}

// executeNight runs fix with an input for each task of a list, or goes on doing so.
func (r *shippedRun) executeNight(ctx context.Context, f nightFlags, fix shipped.FixInput) error {
	list, title, err := f.readTasks(ctx, r)
	if err != nil {
		return badInput(err)
	}
	if f.label == "" {
		if err := checkIssues(ctx, r, list); err != nil {
			return badInput(err)
		}
	}
	fix.Label = f.label
	if len(list) == 0 {
		printNote("There is no open task, so there is nothing to do.")
		return r.options.printNothingToDo()
	}
	if err := r.requireLogins(ctx, fix.Item()); err != nil {
		return err
	}
	rt, err := r.app.OpenRuntime()
	if err != nil {
		return err
	}
	e, isNew, err := rt.Nights.Begin(ctx, night.Request{
		Input: shipped.NightInput{
			Title:      title,
			Tasks:      list,
			Fix:        value.Box{Value: fix.Item()},
			Jobs:       f.jobs,
			TaskBudget: f.taskBudget,
			Until:      f.until,
			InOrder:    f.inOrder,
			Combine:    f.combine,
			Again:      f.again,
			Command:    commandToRepeat(os.Args[1:]),
		},
		Settings:  r.settings,
		PrintedAs: r.options.field(),
	})
	if err != nil {
		return err
	}
	announceNight(e, isNew)
	if r.detach {
		return r.leaveRunning(ctx, rt, e)
	}
	if err := stayWithNight(ctx, rt, e); err != nil {
		return err
	}
	return printNightResult(ctx, rt, e.ID, r.options)
}

func (o resultOptions) printNothingToDo() error {
	if !o.json {
		return nil
	}
	return printJSON(value.NewObject("tasks", []any{}, "combined", nil, "passed", true, "finished", true))
}

func announceNight(e execution.Execution, isNew bool) {
	news := "begins"
	switch {
	case e.Status.Active():
		news = "has the same tasks, and is running already"
	case !isNew:
		news = "has the same tasks, and goes on"
	}
	printNote(fmt.Sprintf("Night %s %s. To see how it stands: nightherd report", execution.ShortID(e.ID), news))
}

// stayWithNight runs a night in this process, or follows it in another. It stays through usage limits, terminal or not.
func stayWithNight(ctx context.Context, rt *app.Runtime, e execution.Execution) error {
	if e.Status.Active() {
		_, err := followExecution(ctx, rt.Executions, e.ID)
		return err
	}
	waitForPruning := pruneInBackground(ctx, rt.Executions)
	defer waitForPruning()
	resume := func(ctx context.Context, o service.Options) (execution.Outcome, error) {
		return rt.Executions.Resume(ctx, e, o)
	}
	_, err := inForeground(ctx, rt.Executions, foregroundOptions{wait: true, quiet: true}, resume)
	return err
}

// printNight prints a night that has been resumed. Only a database that is at hand can give its whole report.
func (r shippedResult) printNight(ctx context.Context) error {
	if _, isThisMachine := r.backend.(*service.Service); !isThisMachine {
		return printOutcome(ctx, r.backend, r.outcome, r.name, outputItems)
	}
	return withRuntime(ctx, func(rt *app.Runtime) error { return printNightResult(ctx, rt, r.outcome.ID, r.options) })
}

// printNightResult prints a night's report, and returns the error that gives the exit code.
func printNightResult(ctx context.Context, rt *app.Runtime, id string, options resultOptions) error {
	report, err := rt.Nights.Report(ctx, id)
	if err != nil {
		return err
	}
	if options.json {
		err = printStruct(report)
	} else {
		printLines("\n" + report.Text())
	}
	return cmp.Or(err, nightError(report))
}

func nightError(report night.Report) error {
	switch {
	case !report.Finished:
		return outcomeError(execution.Outcome{Execution: report.Night}, shipped.Night)
	case report.Passed:
		return nil
	case isNoCheck(report.Tasks[0].Reason) && report.Count(night.Stopped) == len(report.Tasks):
		return noCheckError()
	}
	return exitSilently(exitFailed)
}

// commandToRepeat returns the command line that goes on with what this one has left undone. It lacks the
// database, whose URL may have a password.
func commandToRepeat(args []string) string {
	words := []string{"nightherd"}
	for i := 0; i < len(args); i++ {
		flag, _, hasValue := strings.Cut(args[i], "=")
		switch {
		case flag == "--database" && !hasValue:
			i++
		case flag != "--database" && flag != "--again":
			words = append(words, shell.QuoteIfNeeded(args[i]))
		}
	}
	return strings.Join(words, " ")
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

type runFlags struct {
	foregroundFlags
	access  definition.Access
	input   inputFlag
	trigger string
	pinned  bool
	// hasInput is false if --input was left out. The trigger then gives its own default.
	hasInput bool
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a workflow and print its result",
		Long: `Run a workflow, given in the short form or in n8n's format, as YAML or as JSON.

The items of the last node go to stdout as a JSON array; progress goes to stderr.
The exit code is 0 for success, 1 if the run failed, 2 for a bad file or bad usage,
3 if it is waiting for an approval or a later time, and 130 if it was cancelled.
Every run is recorded, and can be resumed.`,
		Example:           `  nightherd run examples/fix-test.yaml --input '{"repo": "examples/sample"}'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeWorkflowFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.hasInput = cmd.Flags().Changed("input")
			return runFile(cmd.Context(), args[0], flags)
		},
	}
	cmd.Flags().StringVar((*string)(&flags.input), "input", "{}", inputUsage)
	cmd.Flags().StringVar(&flags.trigger, "trigger", "", triggerUsage)
	cmd.Flags().BoolVar(&flags.pinned, "pinned", false, "use the workflow's pinData in place of running those nodes")
	addAccessFlags(cmd, &flags.access)
	flags.addTo(cmd)
	return cmd
}

func runFile(ctx context.Context, file string, flags runFlags) error {
	if err := flags.output.check(); err != nil {
		return err
	}
	a, err := app.New(ctx, app.Options{Access: flags.access})
	if err != nil {
		return err
	}
	defer a.Close()

	w := a.Loader.Load(definition.Source{File: file, Pinned: flags.pinned})
	printProblems(w.Problems)
	if w.Err() != nil {
		return exitSilently(exitUsage)
	}
	printProblems(w.TaintWarnings())
	if err := chooseTrigger(w, flags.trigger); err != nil {
		return badInput(redactError(a, err))
	}
	printProblems(startWarnings(w, flags))
	input, err := firstItems(w, flags)
	if err != nil {
		return badInput(redactError(a, err))
	}

	executions, outcome, err := runWorkflow(ctx, a, w, input, foregroundOptions{wait: flags.wait})
	if err != nil {
		return err
	}
	return printOutcome(ctx, executions, outcome, file, flags.output)
}

// chooseTrigger makes the workflow start at the trigger that --trigger names, if it names one.
func chooseTrigger(w *definition.Workflow, trigger string) error {
	if trigger == "" {
		return nil
	}
	plan, err := w.Plan.From(trigger)
	if err != nil {
		return fmt.Errorf("--trigger: %w", err)
	}
	w.Plan = plan
	return nil
}

// startWarnings lists what the user might not expect of the run.
func startWarnings(w *definition.Workflow, flags runFlags) []definition.Problem {
	var warnings workflow.Problems
	otherTriggers := w.Plan.Rivals()
	if flags.trigger == "" && otherTriggers != nil {
		start, _ := w.Plan.Start()
		warnings.Warnf("", "", "starting at %q; with --trigger it could also be %s", start, quoteAll(otherTriggers))
	}
	unpinned := w.Plan.Unpinned()
	if flags.pinned && unpinned != nil {
		warnings.Warnf("", "pinData", "not pinned, and so run for real: %s", quoteAll(unpinned))
	}
	return w.Describe(warnings)
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return strings.Join(quoted, ", ")
}

// firstItems turns --input into the items that the workflow's trigger gives. It returns nil without that flag.
func firstItems(w *definition.Workflow, flags runFlags) ([]value.Item, error) {
	if !flags.hasInput {
		return nil, describeInputError("--input", w.Plan.CheckInput(nil))
	}
	content, err := flags.input.read()
	if err != nil {
		return nil, err
	}
	_, trigger := w.Plan.Start()
	items, err := trigger.Items(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flags.input.source(), err)
	}
	return items, describeInputError(flags.input.source(), w.Plan.CheckInput(items))
}

// describeInputError puts the source of the input before each line of an error. It returns nil for nil.
func describeInputError(source string, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(source + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+source+": "))
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

type runFlags struct {
	definition.Access
	foregroundFlags
	input, trigger   string
	hasInput, pinned bool
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a workflow and print its result",
		Long: `Run a workflow, given as n8n's JSON export or as YAML.

The items of the last node go to stdout as a JSON array; progress goes to stderr.
The exit code is 0 for success, 1 if the run failed, 2 for a bad file or bad usage,
3 if it is waiting for an approval or a later time, and 130 if it was cancelled.
Every run is recorded, and can be resumed.`,
		Example:           `  nightherd run examples/fix-test.yaml --input '{"repo": "examples/sample"}'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeWorkflows,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.check(); err != nil {
				return err
			}
			flags.hasInput = cmd.Flags().Changed("input")
			return run(cmd.Context(), args[0], flags)
		},
	}
	cmd.Flags().StringVar(&flags.input, "input", "{}", "the first items: a JSON object or array of objects, @FILE, or - for stdin; for a webhook, the body")
	cmd.Flags().StringVar(&flags.trigger, "trigger", "", "the name of the trigger to start at, if there are several")
	cmd.Flags().BoolVar(&flags.pinned, "pinned", false, "use the workflow's pinData in place of running those nodes")
	addAccessFlags(cmd, &flags.Access)
	flags.addTo(cmd)
	return cmd
}

func completeWorkflows(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"json", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}

func run(ctx context.Context, file string, flags runFlags) error {
	a, err := app.New(ctx, app.Options{Access: flags.Access})
	if err != nil {
		return err
	}
	defer a.Close()
	w := a.Loader.Load(definition.Source{File: file, Pinned: flags.pinned})
	if report(w.Problems...); w.Err() != nil {
		return &exit{code: exitUsage}
	}
	report(w.TaintWarnings()...)
	err = chooseStart(w, flags)
	var items []value.Item
	if err == nil && flags.hasInput {
		_, occasion := w.Plan.Start()
		items, err = readInput(flags.input, occasion)
	}
	if err != nil {
		return badInput(errors.New(a.Redactor.Text(err.Error())))
	}
	s, outcome, err := runWorkflow(ctx, a, w, items, flags.wait)
	if err != nil {
		return err
	}
	return conclude(ctx, s, outcome, file, flags.output)
}

// runWorkflow runs a new execution in the foreground. It also returns the service, for reading more of it.
func runWorkflow(
	ctx context.Context, a *app.App, w *definition.Workflow, input []value.Item, wait bool,
) (*service.Service, execution.Outcome, error) {
	rt, err := a.OpenRuntime()
	if err != nil {
		return nil, execution.Outcome{}, err
	}
	s := rt.Executions
	request, err := s.NewRequest(ctx, execution.FromCommandLine, w, input)
	if err != nil {
		return nil, execution.Outcome{}, err
	}
	defer pruneMeanwhile(ctx, s)()
	outcome, err := inForeground(ctx, s, wait, func(ctx context.Context, o service.Options) (execution.Outcome, error) {
		return s.Run(ctx, request, o)
	})
	return s, outcome, err
}

// pruneMeanwhile applies the retention if that is due, which can take seconds that no step need
// wait for. The function that it returns waits for it.
func pruneMeanwhile(ctx context.Context, s *service.Service) func() {
	pruned := make(chan error, 1)
	go func() { pruned <- s.PruneIfDue(ctx) }()
	return func() {
		if err := <-pruned; err != nil {
			fmt.Fprintln(os.Stderr, "warning:", progress.Clean(err.Error()))
		}
	}
}

// chooseStart applies --trigger, and says what the user might not expect of the run.
func chooseStart(w *definition.Workflow, flags runFlags) (err error) {
	var notes workflow.Problems
	if flags.trigger != "" {
		if w.Plan, err = w.Plan.From(flags.trigger); err != nil {
			return fmt.Errorf("--trigger: %w", err)
		}
	} else if rivals := w.Plan.Rivals(); rivals != nil {
		start, _ := w.Plan.Start()
		notes.Warnf("", "", "starting at %q; with --trigger it could also be %s", start, quoted(rivals))
	}
	if unpinned := w.Plan.Unpinned(); flags.pinned && unpinned != nil {
		notes.Warnf("", "pinData", "not pinned, and so run for real: %s", quoted(unpinned))
	}
	report(w.Describe(notes)...)
	return nil
}

func quoted(names []string) string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = strconv.Quote(name)
	}
	return strings.Join(list, ", ")
}

func readInput(flag string, occasion node.Occasion) ([]value.Item, error) {
	source, content, err := readContent(flag)
	if err != nil {
		return nil, err
	}
	items, err := occasion.Items(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return items, nil
}

// readContent returns what --input gives, and where that came from.
func readContent(flag string) (source string, content any, err error) {
	source = "--input"
	switch file, isFile := strings.CutPrefix(flag, "@"); {
	case isFile:
		source = file
		content, err = document.ReadFile(file)
	case flag == "-":
		source = "stdin"
		content, err = document.ReadJSON(os.Stdin)
	default:
		if content, err = document.ReadJSON(strings.NewReader(flag)); err != nil && !strings.ContainsAny(flag, "{[") {
			err = fmt.Errorf("%w; to read a file, write @FILE", err)
		}
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", source, err)
	}
	return source, content, err
}

// terminal returns nil unless stderr is a terminal that can redraw a line.
func terminal() *progress.Terminal {
	fd := int(os.Stderr.Fd())
	if !term.IsTerminal(fd) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &progress.Terminal{Color: os.Getenv("NO_COLOR") == "", Width: func() int {
		if width, _, err := term.GetSize(fd); err == nil && width > 0 {
			return width
		}
		return 80
	}}
}

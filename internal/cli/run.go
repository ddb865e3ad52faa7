package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nightherd-dev/nightherd/internal/catalog"
	"github.com/nightherd-dev/nightherd/internal/document"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/progress"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/worker"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

type runFlags struct {
	accessFlags
	attendFlags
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
	flags.accessFlags.addTo(cmd)
	flags.attendFlags.addTo(cmd)
	return cmd
}

func completeWorkflows(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"json", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}

func run(ctx context.Context, file string, flags runFlags) error {
	a, err := newApp(ctx, flags.accessFlags)
	if err != nil {
		return err
	}
	defer a.close()
	workflows := a.catalog(flags.pinned)
	entries := workflows.Load(file)
	if !a.review(entries) {
		return &exit{code: exitUsage}
	}
	// This run may not take the way that was foreseen. If it does, the step is refused.
	foreseen := foresee(workflows, entries)
	for _, e := range entries {
		for i := range foreseen[e] {
			foreseen[e][i].Warning = true
		}
		a.report(e.Name, foreseen[e])
	}
	plan, err := a.chooseStart(file, entries[0].Plan, flags)
	var items []value.Item
	if err == nil && flags.hasInput {
		_, occasion := plan.Start()
		items, err = readInput(flags.input, occasion)
	}
	if err != nil {
		return badInput(errors.New(a.Redactor.Text(err.Error())))
	}
	s, outcome, err := a.runPlan(ctx, workflows, plan, items, flags)
	if err != nil {
		return err
	}
	return conclude(ctx, s, outcome, file, flags.output)
}

// runPlan runs a plan from one of the app's catalogs, as a recorded execution.
func (a *app) runPlan(ctx context.Context, workflows *catalog.Catalog, plan *engine.Plan, input []value.Item, flags runFlags) (s *session, o worker.Outcome, err error) {
	if s, err = a.openSession(); err != nil {
		return nil, o, err
	}
	r := worker.Request{Workflow: cmp.Or(plan.Workflow().Name, filepath.Base(plan.File)), Input: input}
	if r.Definition, err = s.define(a, workflows, plan, definition{Pinned: flags.pinned}); err != nil {
		return nil, o, err
	}
	if err := s.worker.PruneIfDue(ctx, a.config.Retention); err != nil {
		fmt.Fprintln(os.Stderr, "warning:", progress.Clean(err.Error()))
	}
	r.Start, _ = plan.Start()
	o, err = s.start(ctx, r, flags.wait)
	return s, o, err
}

// chooseStart applies --trigger, and says what the user might not expect of the run.
func (a *app) chooseStart(file string, plan *engine.Plan, flags runFlags) (_ *engine.Plan, err error) {
	var notes workflow.Problems
	if flags.trigger != "" {
		if plan, err = plan.From(flags.trigger); err != nil {
			return nil, fmt.Errorf("--trigger: %w", err)
		}
	} else if rivals := plan.Rivals(); rivals != nil {
		start, _ := plan.Start()
		notes.Warnf("", "", "starting at %q; with --trigger it could also be %s", start, quoted(rivals))
	}
	if unpinned := plan.Unpinned(); flags.pinned && unpinned != nil {
		notes.Warnf("", "pinData", "not pinned, and so run for real: %s", quoted(unpinned))
	}
	a.report(file, notes)
	return plan, nil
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

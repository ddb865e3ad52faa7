package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nightherd-dev/nightherd/internal/document"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/progress"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func runCommand() *cobra.Command {
	var input, output string
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a workflow and print its result",
		Long: `Run a workflow, given as n8n's JSON export or as YAML.

The items of the last node go to stdout as a JSON array; progress goes to stderr.
The exit code is 0 for success, 1 if the run failed, 2 for a bad file or bad usage,
and 130 if it was cancelled.`,
		Example:           `  nightherd run examples/fix-test.yaml --input '{"repo": "examples/sample"}'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeWorkflows,
		RunE: func(cmd *cobra.Command, args []string) error {
			if output != "items" && output != "full" {
				return badInput(fmt.Errorf("--output is items or full, not %q", output))
			}
			return run(cmd.Context(), args[0], input, output == "full")
		},
	}
	cmd.Flags().StringVar(&input, "input", "{}", "the first items: a JSON object or array of objects, @FILE, or - for stdin")
	cmd.Flags().StringVar(&output, "output", "items", "items for the last node's items, or full for the status and every node's")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"items", "full"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

func completeWorkflows(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"json", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}

func run(ctx context.Context, file, input string, full bool) error {
	a, err := newApp(ctx, file)
	if err != nil {
		return err
	}
	defer a.close()
	plan, problems := a.load(file)
	if a.report(file, problems); problems.Fatal() {
		return &exit{code: exitUsage}
	}
	items, err := readInput(input)
	if err != nil {
		return badInput(errors.New(a.Redactor.Text(err.Error())))
	}
	e, err := a.newExecution()
	if err != nil {
		return err
	}
	display := progress.New(os.Stderr, terminal())
	result := e.run(ctx, plan, items, display.Observe)
	display.Close()

	if full {
		err = printJSON(e.describe(result))
	} else {
		defer e.discardBinary() // nothing that is printed leads to it
		if result.Status == engine.Success {
			err = printJSON(value.Bare(result.Items))
		}
	}
	switch result.Status {
	case engine.Cancelled:
		return &exit{exitCancelled, errors.New(result.Error)}
	case engine.Error:
		return fmt.Errorf("%s: %s", file, result.Error)
	}
	return err
}

func readInput(flag string) ([]value.Item, error) {
	var content any
	var err error
	source := "--input"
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
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	list, isList := content.([]any)
	if !isList {
		list = []any{content}
	}
	items := make([]value.Item, len(list))
	for i, v := range list {
		json, ok := v.(*value.Object)
		if !ok {
			return nil, fmt.Errorf("%s: item %d is %s; the input is an object or a list of objects", source, i, value.Describe(v))
		}
		items[i].JSON = json
	}
	return items, nil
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

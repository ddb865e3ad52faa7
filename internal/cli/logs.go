package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
)

func logsCommand() *cobra.Command {
	var follow, asJSON bool
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Print an execution's log",
		Args:  cobra.ExactArgs(1),
		RunE: onExecution(func(ctx context.Context, b backend, args []string) error {
			jsonLines := json.NewEncoder(controlEscaper{os.Stdout})
			return b.Log(ctx, args[0], 0, follow, func(event execution.Event) error {
				if asJSON {
					return jsonLines.Encode(event)
				}
				return printEvent(os.Stdout, event)
			})
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the execution ends or waits")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each event")
	addServerFlag(cmd)
	return cmd
}

// followExecution shows the log of an execution that another process is running, until it ends or
// waits. A signal ends only this process, and the execution goes on.
func followExecution(ctx context.Context, b backend, id string) (execution.Outcome, error) {
	if err := b.Log(ctx, id, 0, true, printEventToStderr); err != nil {
		return execution.Outcome{}, err
	}
	return readOutcome(ctx, b, id)
}

func printEventToStderr(event execution.Event) error {
	return printEvent(os.Stderr, event)
}

func printEvent(w io.Writer, event execution.Event) error {
	text := event.Text
	switch event.Kind {
	case node.Transcript.String():
		return nil // The activity events say the same in short.
	case node.Started.String():
		text = fmt.Sprintf("items in: %d", event.Items)
	case node.Finished.String():
		took := time.Duration(event.Milliseconds) * time.Millisecond
		text = fmt.Sprintf("items out: %d, after %v", event.Items, took)
	}
	// An event is about either a node or a change of status, so one of the two is empty.
	subject := event.Node + string(event.Status)
	_, err := fmt.Fprintf(w, "%s %-8s %s\n", formatTime(event.At), progress.Clean(event.Kind), progress.Clean(labelled(subject, text)))
	return err
}

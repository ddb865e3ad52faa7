package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

func workersCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "workers",
		Short: "List the workers and servers that are alive",
		Args:  cobra.NoArgs,
		RunE: onBackend(func(ctx context.Context, b backend, _ []string) error {
			workers, err := b.Workers(ctx)
			if err != nil {
				return err
			}
			return printList(workers, asJSON, "NAME\tRUNNING\tLABELS", func(w execution.Worker) []string {
				running := fmt.Sprint(w.Running)
				if w.Draining {
					running += " (draining)"
				}
				return []string{w.Name, running, strings.Join(w.Labels, " ")}
			})
		}),
	}
	addJSONFlag(cmd, &asJSON)
	addServerFlag(cmd)
	return cmd
}

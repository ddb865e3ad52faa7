package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy the state folder to a new folder, while executions go on",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withRuntime(cmd.Context(), func(rt *app.Runtime) error {
				copyDatabase := func(path string) error { return rt.Store.Backup(cmd.Context(), path) }
				if err := rt.Dir.Backup(args[0], copyDatabase); err != nil {
					return fmt.Errorf("back up: %w", err)
				}
				fmt.Fprintln(os.Stderr, "Done. The copy holds the encryption key, if the state folder does, so keep it as safe as the credentials.")
				return nil
			})
		},
	}
}

package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy the state folder to a new folder, while executions go on",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return withRuntime(ctx, func(rt *app.Runtime) error { return backUp(ctx, rt, args[0]) })
		},
	}
}

func backUp(ctx context.Context, rt *app.Runtime, target string) error {
	copyDatabase := func(path string) error { return rt.Store.Backup(ctx, path) }
	if err := rt.Dir.Backup(target, copyDatabase); err != nil {
		return fmt.Errorf("back up: %w", err)
	}
	printNote("Done. The copy holds the encryption key, if the state folder does, so keep it as safe as the credentials.")
	return nil
}

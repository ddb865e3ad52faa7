package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
)

func addAccessFlags(cmd *cobra.Command, access *definition.Access) {
	cmd.Flags().BoolVar(&access.Restricted, "restricted", false, "for a workflow whose author you do not trust: refuse all that reaches the host or its secrets")
	cmd.Flags().StringArrayVar(&access.Mounts, "mount", nil, "a further folder for Execute Command's lines: `PATH` to let them write it, or PATH:ro")
}

// withRuntime opens the app and its database, runs f, and closes them.
func withRuntime(ctx context.Context, f func(*app.Runtime) error) error {
	a, err := app.New(ctx, app.Options{})
	if err != nil {
		return err
	}
	defer a.Close()
	rt, err := a.OpenRuntime()
	if err != nil {
		return err
	}
	return f(rt)
}

// withStorage runs f on the state folder, without reading the configuration or the credentials.
func withStorage(ctx context.Context, f func(*app.Storage) error) error {
	storage, err := app.NewStorage(ctx, "")
	if err != nil {
		return err
	}
	err = f(storage)
	return errors.Join(err, storage.Close())
}

func report(problems ...definition.Problem) {
	for _, p := range problems {
		severity := "error"
		if p.Warning {
			severity = "warning"
		}
		fmt.Fprintln(os.Stderr, progress.Clean(fmt.Sprintf("%s: %s: %s", p.File, severity, p.Text)))
	}
}

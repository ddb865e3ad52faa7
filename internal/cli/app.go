package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
)

func addAccessFlags(cmd *cobra.Command, access *app.Access) {
	cmd.Flags().BoolVar(&access.Restricted, "restricted", false, "for a workflow whose author you do not trust: refuse all that reaches the host or its secrets")
	cmd.Flags().StringArrayVar(&access.Mounts, "mount", nil, "a further folder for Execute Command's lines: `PATH` to let them write it, or PATH:ro")
}

// withSession runs f in a session of its own.
func withSession(ctx context.Context, f func(*app.Session) error) error {
	a, err := app.New(ctx, app.Access{})
	if err != nil {
		return err
	}
	defer a.Close()
	s, err := a.OpenSession()
	if err != nil {
		return err
	}
	return f(s)
}

func report(problems ...app.Problem) {
	for _, p := range problems {
		severity := "error"
		if p.Warning {
			severity = "warning"
		}
		fmt.Fprintln(os.Stderr, progress.Clean(fmt.Sprintf("%s: %s: %s", p.File, severity, p.Text)))
	}
}

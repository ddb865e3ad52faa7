package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/workspace"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

func allowCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "allow [FOLDER | URL]",
		Short: "Let a repository's .nightherd.yaml widen the sandbox, as it now stands",
		Long: `Some keys of .nightherd.yaml give the sandbox more of your machine: ignored files, your
variables, hosts, ports, mounts, programs and memory. The file may be a stranger's, so they have
no effect until you have read them and run this command. Run it again whenever they change.

It asks nothing, so a script can run it too. For a URL it reads the default branch.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return allow(cmd.Context(), cmp.Or(strings.Join(args, ""), "."), revoke)
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take back all that you have allowed for this file")
	return cmd
}

func allow(ctx context.Context, repository string, revoke bool) error {
	a, err := app.New(ctx, app.Options{})
	if err != nil {
		return err
	}
	defer a.Close()
	if !workspace.IsURL(repository) {
		if repository, err = isolation.HostPath(repository); err != nil {
			return err
		}
	}
	file, place, err := workspace.ProjectFile(ctx, a.Services.Sandbox, workspace.Options{Repository: repository})
	if err != nil {
		return badInput(err)
	}
	if file.Path == "" {
		return badInput(fmt.Errorf("%s has no %s", repository, project.FileName))
	}
	if revoke {
		printLines(fmt.Sprintf("Nothing in %s is allowed to widen the sandbox.", file.Path))
		return a.Services.Allowed.Revoke(place)
	}
	settings, err := file.Parse()
	if err != nil {
		return badInput(err)
	}
	if err := a.Services.Allowed.Allow(place, settings); err != nil {
		return err
	}
	if settings.Widening().IsEmpty() {
		printLines(fmt.Sprintf("Allowed %s. It does not widen the sandbox.", file.Path))
		return nil
	}
	printLines(fmt.Sprintf("Allowed %s to widen the sandbox with:\n\n%s", file.Path, strings.TrimSpace(settings.Widening().YAML())))
	return nil
}

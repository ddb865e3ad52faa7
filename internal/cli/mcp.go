package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/mcp"
)

func mcpCommand() *cobra.Command {
	var options mcp.Options
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let Claude Code, Codex or another agent hand work to nightherd",
		Long: `Serve the Model Context Protocol on stdin and stdout, for an agent that you are talking to.

Its tools start a fix or a night in this repository, verify a branch, give a status, a report
or a diff, and cancel. None of them approves anything, widens a sandbox or pushes.`,
		Example:           "  claude mcp add nightherd -- nightherd mcp --budget 20",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return serveMCP(cmd, options) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.Repository, "repo", "C", ".", "a `FOLDER` in the repository, in place of the current one")
	flags.Float64Var(&options.BudgetUSD, "budget", 0, "the most that one fix or one night may spend, in `USD`")
	flags.StringSliceVar(&options.Credentials, "credential", nil, "the `NAME` of a stored credential to use, in place of the agent's login")
	return cmd
}

func serveMCP(cmd *cobra.Command, options mcp.Options) (err error) {
	if err := checkBudgetFlag(cmd, options.BudgetUSD); err != nil {
		return badInput(err)
	}
	if options.Repository, err = filepath.Abs(options.Repository); err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := cancelOnSignal(cmd.Context())
	defer stop()
	return withRuntime(ctx, func(rt *app.Runtime) error {
		if _, err := credentialsByType(rt.Credentials, options.Credentials); err != nil {
			return badInput(err)
		}
		server := &mcp.Server{Options: options, Version: version(), Executions: rt.Executions, Nights: rt.Nights.Reader, Command: commandOf(program)}
		if err := server.Serve(ctx, os.Stdin, os.Stdout); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

// commandOf returns a function that runs a program and gives its output. If that fails, the error has what it has said.
func commandOf(program string) func(ctx context.Context, stdin string, args ...string) (string, error) {
	return func(ctx context.Context, stdin string, args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Stdin = strings.NewReader(stdin)
		output, err := cmd.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return "", fmt.Errorf("nothing was started (%w): %s", err, strings.TrimSpace(string(exit.Stderr)))
		}
		return string(output), err
	}
}

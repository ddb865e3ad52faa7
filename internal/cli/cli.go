// Package cli is the nightherd command: its subcommands, their flags and what they print.
//
// Each subcommand has a file of its own name, such as run.go, and is listed in [addCommands].
// Results go to stdout, and everything else to stderr. A subcommand returns an error, which
// exit.go turns into a message and an exit code.
//
// The package runs nothing itself. It asks the execution service of this machine, or a server's API
// (backend.go), and shows what comes back (foreground.go, outcome.go).
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// Main runs the command line and returns its exit code.
func Main(args []string) int {
	surviveClosedPipes()
	tuneGarbageCollector()
	root := rootCommand(args)
	// Cobra calls this hook only after it has accepted the flags and the arguments.
	usageWasValid := false
	root.PersistentPreRun = func(*cobra.Command, []string) { usageWasValid = true }

	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if isClosedStdout(err) {
		return exitBrokenPipe
	}
	exit := asExitError(err)
	if exit.err != nil {
		printNote("nightherd: " + exit.err.Error())
	}
	if !usageWasValid {
		fmt.Fprintf(os.Stderr, "Usage: %s\nSee `%s --help`.\n", cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	}
	return exit.code
}

func rootCommand(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:           "nightherd COMMAND",
		Short:         "Run coding agents unattended, as sandboxed steps of a workflow",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("nightherd {{.Version}}\n")
	root.SetArgs(args)
	const databaseUsage = "the `URL` of PostgreSQL, in place of the SQLite file in the state folder (or $" + config.DatabaseVariable + ")"
	root.PersistentFlags().Func("database", databaseUsage, setDatabase)
	addCommands(root, args)
	return root
}

// addCommands adds every subcommand, under its heading in the help.
func addCommands(root *cobra.Command, args []string) {
	// Building the flags of all the commands takes time, which a short run would notice.
	if len(args) > 0 && args[0] == "run" {
		root.AddCommand(runCommand())
		return
	}
	addUnderHeading(root, "Start here",
		allowCommand(),
		checkCommand(),
		doctorCommand(),
		fixCommand(),
		followCommand(),
		reportCommand(),
		mcpCommand(),
		reviewCommand(),
		verifyCommand(),
	)
	addUnderHeading(root, "Workflows",
		cloudCLICommand(args),
		credentialsCommand(),
		initCommand(),
		nodesCommand(),
		runCommand(),
		schemaCommand(),
		validateCommand(),
	)
	addUnderHeading(root, "Executions",
		approvalsCommand(),
		approveCommand(),
		cancelCommand(),
		diffCommand(),
		executionsCommand(),
		logsCommand(),
		rejectCommand(),
		resumeCommand(),
		usageCommand(),
	)
	addUnderHeading(root, "Servers",
		backupCommand(),
		serveCommand(),
		startCommand(),
		tokensCommand(),
		workerCommand(),
		workersCommand(),
		workflowsCommand(),
	)
	root.AddCommand(stepCommand(), versionCommand())
}

// setDatabase applies --database. The value goes into the environment, so that the processes which
// a server starts to resume local executions use the same database.
func setDatabase(location string) error {
	if store.IsURL(location) {
		return os.Setenv(config.DatabaseVariable, location)
	}
	if strings.Contains(location, "://") {
		return errors.New("expected a URL that starts with postgres://, or the path of an SQLite file")
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return err
	}
	return os.Setenv(config.DatabaseVariable, path)
}

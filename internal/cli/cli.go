// Package cli is the nightherd command: its subcommands, their flags and what they print.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// The exit codes.
const (
	exitFailed    = 1
	exitUsage     = 2 // or a bad file
	exitWaiting   = 3
	exitCancelled = 130
	// exitBrokenPipe is what a shell reports for a program that SIGPIPE has ended.
	exitBrokenPipe = 141
)

// exit is an error with its exit code. With no error inside, all has been said.
type exit struct {
	code int
	err  error
}

func (e *exit) Error() string { return fmt.Sprint(e.err) }

func badInput(err error) error { return &exit{exitUsage, err} }

// Main runs the command line and returns its exit code.
func Main(args []string) int {
	surviveClosedPipes()
	root := &cobra.Command{
		Use:           "nightherd COMMAND",
		Short:         "Run coding agents unattended, as sandboxed steps of a workflow",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addCommands(root, args)
	// It goes into the environment, where a process that this one starts to resume a run finds it too.
	root.PersistentFlags().Func("database", "the `URL` of PostgreSQL, in place of the SQLite file in the state folder (or $"+config.DatabaseVariable+")", setDatabase)
	root.SetVersionTemplate("nightherd {{.Version}}\n")
	root.SetArgs(args)
	arrange(root)
	ran := false // which cobra reaches only if the usage was right
	root.PersistentPreRun = func(*cobra.Command, []string) { ran = true }

	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if isClosedStdout(err) {
		return exitBrokenPipe
	}
	e, ok := errors.AsType[*exit](err)
	if _, bad := errors.AsType[app.SettingsError](err); !ok && bad {
		e = &exit{exitUsage, err}
	} else if !ok {
		e = &exit{exitFailed, err}
	}
	if e.err != nil {
		fmt.Fprintln(os.Stderr, "nightherd:", progress.Clean(e.err.Error()))
	}
	if !ran {
		fmt.Fprintf(os.Stderr, "Usage: %s\nSee `%s --help`.\n", cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	}
	return e.code
}

func addCommands(root *cobra.Command, args []string) {
	if root.AddCommand(runCommand()); len(args) > 0 && args[0] == "run" {
		return // it needs none of the others, and would pay for their flags
	}
	root.AddCommand(validateCommand(), nodesCommand(), cloudCLICommand(args), doctorCommand(), versionCommand())
	root.AddCommand(remotely(executionsCommand(), logsCommand(), cancelCommand(), resumeCommand(), approvalsCommand(), decideCommand(true), decideCommand(false))...)
	root.AddCommand(remotely(workersCommand(), credentialsCommand(), tokensCommand(), workflowsCommand(), startCommand(), usageCommand())...)
	root.AddCommand(fixCommand(), verifyCommand(), reviewCommand(), initCommand(), schemaCommand())
	root.AddCommand(serveCommand(), workerCommand(), backupCommand(), stepCommand())
}

func setDatabase(location string) (err error) {
	if !store.IsURL(location) {
		if strings.Contains(location, "://") {
			return errors.New("expected a URL that starts with postgres://, or the path of an SQLite file")
		}
		location, err = filepath.Abs(location)
	}
	return errors.Join(err, os.Setenv(config.DatabaseVariable, location))
}

// release is set by the linker in `make dist`. Other builds have the version that Go works out.
var release string

func version() string {
	v := cmp.Or(release, "devel")
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		v = info.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", v, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		Run: func(*cobra.Command, []string) { fmt.Println("nightherd", version()) },
	}
}

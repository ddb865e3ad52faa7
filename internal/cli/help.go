package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/suggest"
)

// addUnderHeading adds commands that the help lists together.
func addUnderHeading(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: heading + ":"})
	for _, cmd := range commands {
		cmd.GroupID = heading
		root.AddCommand(cmd)
	}
}

// namedCommand returns a command for a name and a summary as a node's description has them. A name
// such as gitStatus becomes git-status, and the command answers to both.
func namedCommand(name, summary string) *cobra.Command {
	cmd := &cobra.Command{
		Use:               kebabCase(name),
		Short:             strings.TrimSuffix(docgen.Plain(summary), "."),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	if cmd.Use != name {
		cmd.Aliases = []string{name}
	}
	return cmd
}

// parentCommand returns a command that only holds others.
func parentCommand(name, summary string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := namedCommand(name, summary)
	// After a mistyped subcommand, the error should name that rather than its flags.
	cmd.FParseErrWhitelist.UnknownFlags = true
	cmd.RunE = runParent
	cmd.AddCommand(subcommands...)
	return cmd
}

// runParent runs when the command line names none of a parent's subcommands.
func runParent(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	path := strings.TrimPrefix(cmd.CommandPath(), "nightherd ")
	return badInput(fmt.Errorf("%s has no command %q%s", path, args[0], suggest.Hint(args[0], names)))
}

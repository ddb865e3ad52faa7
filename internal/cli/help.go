package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/suggest"
)

// arrange sorts the commands under headings for the help. Those that it does not name come last.
func arrange(root *cobra.Command) {
	for _, g := range [][2]string{
		{"Start here", "doctor fix review verify"},
		{"Workflows", "cloudcli credentials init nodes run schema validate"},
		{"Executions", "approvals approve cancel executions logs reject resume usage"},
		{"Servers", "backup serve start tokens worker workers workflows"},
	} {
		root.AddGroup(&cobra.Group{ID: g[0], Title: g[0] + ":"})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(g[1]), cmd.Name()) {
				cmd.GroupID = g[0]
			}
		}
	}
}

// named returns a command that also answers to its name in a workflow.
func named(name, summary string) *cobra.Command {
	cmd := &cobra.Command{Use: kebab(name), Short: strings.TrimSuffix(docgen.Plain(summary), "."), ValidArgsFunction: cobra.NoFileCompletions}
	if cmd.Use != name {
		cmd.Aliases = []string{name}
	}
	return cmd
}

// group returns a command that only holds others.
func group(name, summary string) *cobra.Command {
	cmd := named(name, summary)
	cmd.FParseErrWhitelist.UnknownFlags = true // they are those of the subcommand that was meant
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		return badInput(fmt.Errorf("%s has no command %q%s", strings.TrimPrefix(cmd.CommandPath(), "nightherd "), args[0], suggest.Hint(args[0], names)))
	}
	return cmd
}

package cli

import (
	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/execution/definition"
)

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

// addAccessFlags adds the flags that say what a workflow may reach on this machine.
func addAccessFlags(cmd *cobra.Command, access *definition.Access) {
	const usage = "for a workflow whose author you do not trust: refuse all that reaches the host or its secrets"
	cmd.Flags().BoolVar(&access.Restricted, "restricted", false, usage)
	addMountFlag(cmd, &access.Mounts)
}

func addMountFlag(cmd *cobra.Command, mounts *[]string) {
	const usage = "a further folder for Execute Command's lines: `PATH` to let them write it, or PATH:ro"
	cmd.Flags().StringArrayVar(mounts, "mount", nil, usage)
}

// completeFlag has the shell offer fixed choices for a flag, which must have been added already.
func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	completeFlagWith(cmd, flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func completeFlagWith(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // It fails only for a flag that does not exist.
}

func completeWorkflowFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"json", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}

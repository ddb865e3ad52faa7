package cli

import (
	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/nodes/short"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

func schemaCommand() *cobra.Command {
	var ofProject bool
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of workflow files, for an editor",
		Long: `Print the JSON Schema of workflow files in both forms, which gives an editor completion and docs.
Save it, and name it in a JSON file's "$schema", or in a YAML file's first line:

  # yaml-language-server: $schema=.workflow.schema.json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if ofProject {
				return printJSON(docgen.SettingsSchema("nightherd project", project.Params()))
			}
			return printJSON(short.Schema(describedTypes()))
		},
	}
	cmd.Flags().BoolVar(&ofProject, "project", false, "print that of "+project.FileName+" instead")
	return cmd
}

package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/suggest"
)

func nodesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "nodes [TYPE]",
		Short: "List the node types, or describe one",
		Args:  cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return describedTypes().ShortNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listNodes(asJSON)
			}
			return describeNode(args[0], asJSON)
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// describedTypes returns the node types for their descriptions only. They lack the services to run with.
func describedTypes() node.Types {
	return nodes.All(nodes.Services{})
}

func listNodes(asJSON bool) error {
	if asJSON {
		var descriptions []any
		for _, t := range describedTypes() {
			descriptions = append(descriptions, docgen.JSON(t))
		}
		return printJSON(descriptions)
	}
	table := newTable()
	for _, t := range describedTypes() {
		fmt.Fprintf(table, "%s\t%s\n", t.Name, docgen.Plain(t.Summary))
	}
	return table.Flush()
}

func describeNode(name string, asJSON bool) error {
	types := describedTypes()
	t := types.Find(name)
	if t == nil {
		hint := cmp.Or(suggest.Hint(name, types.ShortNames()), "; `nightherd nodes` lists them")
		return badInput(fmt.Errorf("unknown node type %q%s", name, hint))
	}
	if asJSON {
		return printJSON(docgen.JSON(t))
	}
	_, err := fmt.Print(docgen.Text(t))
	return err
}

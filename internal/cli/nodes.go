package cli

import (
	"cmp"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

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
			return nodes.All(nodes.Services{}).ShortNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listNodes(asJSON)
			}
			return describeNode(args[0], asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func listNodes(asJSON bool) error {
	table, list := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), []any{}
	for _, t := range nodes.All(nodes.Services{}) {
		if asJSON {
			list = append(list, docgen.JSON(t))
		} else {
			fmt.Fprintf(table, "%s\t%s\n", t.Name, docgen.Plain(t.Summary))
		}
	}
	if asJSON {
		return printJSON(list)
	}
	return table.Flush()
}

func describeNode(name string, asJSON bool) error {
	types := nodes.All(nodes.Services{})
	t := types.Find(name)
	if t == nil {
		return badInput(fmt.Errorf("unknown node type %q%s", name, cmp.Or(suggest.Hint(name, types.ShortNames()), "; `nightherd nodes` lists them")))
	}
	if asJSON {
		return printJSON(docgen.JSON(t))
	}
	_, err := fmt.Print(docgen.Text(t))
	return err
}

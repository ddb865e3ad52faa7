package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [NAME [FILE]]",
		Short: "Write out a shipped workflow for editing, or list them",
		Long: `Write out a shipped workflow, to NAME.yaml or to FILE; - is stdout. It replaces no file.
With no name, list the shipped workflows.`,
		Example:   "  nightherd init fix",
		Args:      cobra.MaximumNArgs(2),
		ValidArgs: shipped.Names(),
		RunE: func(_ *cobra.Command, args []string) error {
			switch len(args) {
			case 0:
				return listShipped()
			case 1:
				return writeShipped(args[0], args[0]+".yaml")
			}
			return writeShipped(args[0], args[1])
		},
	}
}

func listShipped() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, name := range shipped.Names() {
		fmt.Fprintf(table, "%s\t%s\n", name, shipped.Summary(name))
	}
	return table.Flush()
}

func writeShipped(name, file string) error {
	text, err := shipped.Text(name)
	if err != nil {
		return badInput(err)
	}
	if file == "-" {
		_, err = fmt.Print(text)
		return err
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return badInput(fmt.Errorf("%s exists; name another file, as in `nightherd init %s FILE`", file, name))
	}
	if err != nil {
		return err
	}
	_, writeErr := f.WriteString(text)
	if err := errors.Join(writeErr, f.Close()); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Wrote %s. Its opening comment says how to run it.\n", file)
	return nil
}

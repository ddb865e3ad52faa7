package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/suggest"
)

type usageFlags struct {
	by        []string
	days      int
	execution string
	json      bool
}

func usageCommand() *cobra.Command {
	var f usageFlags
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Report the tokens and dollars that agents have spent",
		Long: `Report what agents have spent, in tokens and in dollars at list prices. A sum
that ends in + leaves out calls whose price is unknown.`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.report(cmd) },
	}
	cmd.Flags().StringSliceVar(&f.by, "by", []string{"day", "workflow", "agent"}, "what makes a row: some of day, workflow, agent and model")
	cmd.Flags().IntVar(&f.days, "days", 30, "how many days to cover, today included")
	cmd.Flags().StringVar(&f.execution, "execution", "", "cover only the execution with this `ID`, on whatever day")
	cmd.Flags().BoolVar(&f.json, "json", false, "print an array of rows")
	return cmd
}

func (f *usageFlags) report(cmd *cobra.Command) error {
	columns := []string{"day", "workflow", "agent", "model"}
	for _, name := range f.by {
		if !slices.Contains(columns, name) {
			return badInput(fmt.Errorf("--by: unknown column %q%s", name, suggest.Hint(name, columns)))
		}
	}
	if f.days < 1 || f.days > budget.MaxDays {
		return badInput(fmt.Errorf("--days: expected a number from 1 to %d", budget.MaxDays))
	}
	lines, err := f.read(cmd)
	if err != nil {
		return err
	}

	rows := map[[4]string]budget.Total{}
	f.by = slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return !slices.Contains(f.by, name) })
	for _, l := range lines {
		var key [4]string
		for i, name := range f.by {
			key[i] = [4]string{l.Day, l.Workflow, l.Agent, l.Model}[slices.Index(columns, name)]
		}
		total := rows[key]
		total.Add(l.Total)
		rows[key] = total
	}
	keys := slices.SortedFunc(maps.Keys(rows), func(a, b [4]string) int { return slices.Compare(a[:], b[:]) })
	if f.json {
		return f.printJSON(keys, rows)
	}
	return f.printTable(keys, rows)
}

func (f *usageFlags) read(cmd *cobra.Command) (lines []budget.Line, err error) {
	if cmd.Flag("server").Changed { // scripts that set the variable count on this machine's figures
		err = withServer(cmd, func(c *api.Client) error {
			lines, err = c.Usage(cmd.Context(), f.days, f.execution)
			return err
		})
		return lines, err
	}
	a, err := app.New(cmd.Context(), app.Options{})
	if err != nil {
		return nil, err
	}
	defer a.Close()
	return a.Budget.Report(cmd.Context(), f.days, f.execution)
}

func (f *usageFlags) printJSON(keys [][4]string, rows map[[4]string]budget.Total) error {
	type row struct {
		Day      *string `json:"day,omitempty"`
		Workflow *string `json:"workflow,omitempty"`
		Agent    *string `json:"agent,omitempty"`
		Model    *string `json:"model,omitempty"`
		budget.Figures
	}
	list := []row{}
	for _, key := range keys {
		names := map[string]*string{}
		for i, name := range f.by {
			names[name] = &key[i]
		}
		list = append(list, row{names["day"], names["workflow"], names["agent"], names["model"], rows[key].Figures()})
	}
	return printStruct(list)
}

func (f *usageFlags) printTable(keys [][4]string, rows map[[4]string]budget.Total) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	row := func(names []string, figures string) {
		for _, name := range names[:len(f.by)] {
			fmt.Fprint(table, strings.Join(strings.Fields(progress.Clean(name)), " "), "\t")
		}
		fmt.Fprintln(table, figures)
	}
	figures := func(t budget.Total) string {
		cost := budget.Dollars(t.USD)
		if t.Unpriced == t.Calls && t.Calls > 0 {
			cost = "unknown"
		} else if t.Unpriced > 0 {
			cost += "+"
		}
		return fmt.Sprintf("%d\t%d\t%s", t.Calls, t.Total(), cost)
	}
	row(strings.Fields(strings.ToUpper(strings.Join(f.by, " "))), "CALLS\tTOKENS\tCOST")
	var all budget.Total
	for _, key := range keys {
		row(key[:], figures(rows[key]))
		all.Add(rows[key])
	}
	if len(keys) != 1 {
		row([]string{"total", "", "", ""}, figures(all))
	}
	if all.Unpriced > 0 {
		fmt.Fprintf(table, "\nCalls with no price: %d. See which with --by model, and add it under budget.prices in config.yaml.\n", all.Unpriced)
	}
	if all.Estimated > 0 {
		fmt.Fprintf(table, "\nCalls that ended without their figures, and are estimated: %d.\n", all.Estimated)
	}
	return table.Flush()
}

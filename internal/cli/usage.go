package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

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
	asJSON    bool
}

func usageCommand() *cobra.Command {
	var f usageFlags
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Report the tokens and dollars that agents have spent",
		Long: `Report what agents have spent, in tokens and in dollars at list prices. A sum
that ends in + leaves out calls whose price is unknown.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return reportUsage(cmd, f) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.by, "by", []string{"day", "workflow", "agent"}, "what makes a row: some of day, workflow, agent and model")
	flags.IntVar(&f.days, "days", 30, "how many days to cover, today included")
	flags.StringVar(&f.execution, "execution", "", "cover only the execution with this `ID`, on whatever day")
	flags.BoolVar(&f.asJSON, "json", false, "print an array of rows")
	addServerFlag(cmd)
	return cmd
}

func reportUsage(cmd *cobra.Command, flags usageFlags) error {
	columns, err := chooseUsageColumns(flags.by)
	if err != nil {
		return badInput(err)
	}
	if flags.days < 1 || flags.days > budget.MaxDays {
		return badInput(fmt.Errorf("--days: expected a number from 1 to %d", budget.MaxDays))
	}
	lines, err := readUsage(cmd, flags)
	if err != nil {
		return err
	}
	rows := groupUsage(lines, columns)
	if flags.asJSON {
		return printUsageJSON(rows)
	}
	return printUsageTable(rows, columns)
}

// chooseUsageColumns returns the columns that --by names, always in the same order.
func chooseUsageColumns(by []string) ([]string, error) {
	all := []string{"day", "workflow", "agent", "model"}
	for _, name := range by {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("--by: unknown column %q%s", name, suggest.Hint(name, all))
		}
	}
	return slices.DeleteFunc(all, func(name string) bool { return !slices.Contains(by, name) }), nil
}

// readUsage asks a server only if --server is given. A script that sets $NIGHTHERD_SERVER for other
// commands still gets this machine's figures.
func readUsage(cmd *cobra.Command, flags usageFlags) (lines []budget.Line, err error) {
	ctx := cmd.Context()
	if cmd.Flag("server").Changed {
		err = withServer(cmd, func(client *api.Client) error {
			lines, err = client.Usage(ctx, flags.days, flags.execution)
			return err
		})
		return lines, err
	}
	a, err := app.New(ctx, app.Options{})
	if err != nil {
		return nil, err
	}
	defer a.Close()
	return a.Budget.Report(ctx, flags.days, flags.execution)
}

// usageRow is the sum of the lines that agree in the chosen columns.
type usageRow struct {
	// labels has the row's text in each chosen column.
	labels map[string]string
	total  budget.Total
}

// groupUsage adds up lines by the given columns, and sorts the rows by those.
func groupUsage(lines []budget.Line, columns []string) []usageRow {
	type rowKey [4]string
	byKey := map[rowKey]usageRow{}
	for _, line := range lines {
		labels := map[string]string{"day": line.Day, "workflow": line.Workflow, "agent": line.Agent, "model": line.Model}
		maps.DeleteFunc(labels, func(column, _ string) bool { return !slices.Contains(columns, column) })
		key := rowKey{labels["day"], labels["workflow"], labels["agent"], labels["model"]}
		total := byKey[key].total
		total.Add(line.Total)
		byKey[key] = usageRow{labels: labels, total: total}
	}
	keys := slices.SortedFunc(maps.Keys(byKey), func(a, b rowKey) int { return slices.Compare(a[:], b[:]) })
	rows := make([]usageRow, len(keys))
	for i, key := range keys {
		rows[i] = byKey[key]
	}
	return rows
}

// label returns nil for a column that was not chosen.
func (r usageRow) label(column string) *string {
	text, chosen := r.labels[column]
	if !chosen {
		return nil
	}
	return &text
}

func printUsageJSON(rows []usageRow) error {
	type jsonRow struct {
		Day      *string `json:"day,omitempty"`
		Workflow *string `json:"workflow,omitempty"`
		Agent    *string `json:"agent,omitempty"`
		Model    *string `json:"model,omitempty"`
		budget.Figures
	}
	list := make([]jsonRow, len(rows))
	for i, row := range rows {
		list[i] = jsonRow{
			Day:      row.label("day"),
			Workflow: row.label("workflow"),
			Agent:    row.label("agent"),
			Model:    row.label("model"),
			Figures:  row.total.Figures(),
		}
	}
	return printStruct(list)
}

func printUsageTable(rows []usageRow, columns []string) error {
	table := newTable()
	for _, column := range columns {
		fmt.Fprint(table, strings.ToUpper(column), "\t")
	}
	fmt.Fprintln(table, "CALLS\tTOKENS\tCOST")

	var sum budget.Total
	for _, row := range rows {
		writeUsageRow(table, row, columns)
		sum.Add(row.total)
	}
	if len(rows) != 1 {
		writeUsageRow(table, totalRow(sum, columns), columns)
	}
	if sum.Unpriced > 0 {
		const advice = "See which with --by model, and add it under budget.prices in config.yaml."
		fmt.Fprintf(table, "\nCalls with no price: %d. %s\n", sum.Unpriced, advice)
	}
	if sum.Estimated > 0 {
		fmt.Fprintf(table, "\nCalls that ended without their figures, and are estimated: %d.\n", sum.Estimated)
	}
	return table.Flush()
}

// totalRow returns the last row of the table, which has the word "total" in its first column.
func totalRow(sum budget.Total, columns []string) usageRow {
	if len(columns) == 0 {
		return usageRow{total: sum}
	}
	return usageRow{labels: map[string]string{columns[0]: "total"}, total: sum}
}

func writeUsageRow(table io.Writer, row usageRow, columns []string) {
	for _, column := range columns {
		words := strings.Fields(progress.Clean(row.labels[column]))
		fmt.Fprint(table, strings.Join(words, " "), "\t")
	}
	fmt.Fprintf(table, "%d\t%d\t%s\n", row.total.Calls, row.total.Total(), formatCost(row.total))
}

func formatCost(total budget.Total) string {
	switch total.Unpriced {
	case 0:
		return budget.Dollars(total.USD)
	case total.Calls:
		return "unknown"
	default:
		return budget.Dollars(total.USD) + "+"
	}
}

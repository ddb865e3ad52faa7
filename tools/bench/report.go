package main

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// report is the table of results. Nothing is printed until the table is flushed.
type report struct {
	table *tabwriter.Writer
	// missed is set once any figure has missed its target.
	missed bool
}

func newReport(output io.Writer) *report {
	table := tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORK\tMEASURED\tTARGET\t\tFROM")
	return &report{table: table}
}

// atMost adds a row for a figure with an upper bound. The last argument says what the figure was made from.
func (r *report) atMost(work string, got, target float64, unit, from string) {
	verdict := r.judge(got <= target)
	fmt.Fprintf(r.table, "%s\t%.2f%s\tat most %g%s\t%s\t%s\n", work, got, unit, target, unit, verdict, from)
}

// atLeast adds a row for a figure with a lower bound.
func (r *report) atLeast(work string, got, target float64, unit, from string) {
	verdict := r.judge(got >= target)
	fmt.Fprintf(r.table, "%s\t%.2f%s\tat least %g%s\t%s\t%s\n", work, got, unit, target, unit, verdict, from)
}

// ratioAtMost adds a row for the ratio of two times in milliseconds, with an upper bound.
func (r *report) ratioAtMost(work string, ms, baselineMs, target float64) {
	r.atMost(work, ms/baselineMs, target, "×", describeRatio(ms, baselineMs))
}

// needsN8n adds a row for work that could not be measured because n8n is not installed.
func (r *report) needsN8n(work string) {
	fmt.Fprintf(r.table, "%s\t-\t\tNOT MEASURED\ttools/n8n/install.sh installs n8n\n", work)
}

func (r *report) judge(met bool) string {
	if met {
		return "ok"
	}
	r.missed = true
	return "MISSED"
}

func describeRatio(ms, baselineMs float64) string {
	return fmt.Sprintf("%.1f ms / %.1f ms", ms, baselineMs)
}

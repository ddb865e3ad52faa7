package web

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// sandboxReport lists what was enforced on a process, and what the process used.
type sandboxReport []fact

type fact struct{ Name, Text string }

func (r *sandboxReport) add(name, text string) {
	if text != "" {
		*r = append(*r, fact{Name: name, Text: text})
	}
}

// readSandboxReport reads the item that reports on a process. It returns nil if the item describes no sandbox.
func readSandboxReport(item node.Args) sandboxReport {
	process := processFields(item)
	if !process.Has("sandbox") {
		return nil
	}
	var report sandboxReport
	sandbox := process.Nested("sandbox")
	report.add("Sandbox", sandbox.String("level"))
	report.add("Network", sandbox.String("network"))
	report.add("Hosts refused", cmp.Or(joinLists(process, "refused_hosts", "refusedHosts"), "none"))
	report.add("User", sandbox.String("user"))
	report.add("Namespaces", joinLists(sandbox, "namespaces"))
	report.add("System call filter", sandbox.String("seccomp"))
	report.add("Landlock", joinLists(sandbox, "landlock"))

	limits := sandbox.Nested("limits")
	for name := range limits.All() {
		limit := limits.Nested(name)
		maximum := limit.String("max")
		if name == "memory" {
			maximum = formatMebibytes(limit.Float("max"))
		}
		report.add("Limit on "+name, maximum+", by "+limit.String("mechanism"))
	}

	if process.Has("maxMemory") {
		report.add("Memory used", formatMebibytes(process.Float("maxMemory")))
		report.add("CPU used", fmt.Sprintf("%.0f ms", process.Float("cpuTime")))
	}
	if process.Has("usage") {
		report.add("Model use", formatCount(process.Nested("usage").Int("total_tokens"), "token"))
	}
	if process.Has("cost_usd") {
		report.add("Cost", formatDollars(process.Float("cost_usd")))
	}
	return report
}

// processFields returns the part of an item that is about its own step's process. For a verify node that is
// the latest run of the check, since the top of its item carries the fields of the agent before it.
func processFields(item node.Args) node.Args {
	for _, run := range []string{"after", "before"} {
		if item.Has(run) {
			return item.Nested(run)
		}
	}
	return item
}

// joinLists returns the entries of some fields that hold lists, with commas between them.
func joinLists(fields node.Args, names ...string) string {
	var entries []string
	for _, name := range names {
		entries = append(entries, value.Each(fields.Get(name), value.Text)...)
	}
	return strings.Join(entries, ", ")
}

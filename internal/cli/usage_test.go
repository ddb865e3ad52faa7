package cli

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

func usageLines() []budget.Line {
	priced := budget.Total{Usage: budget.Usage{Input: 90, Output: 10}, USD: 1.5, Calls: 2}
	unpriced := budget.Total{Usage: budget.Usage{Input: 5}, Calls: 1, Unpriced: 1}
	return []budget.Line{
		{Day: "2026-01-02", Workflow: "fix", Agent: "codex", Model: "b", Total: priced},
		{Day: "2026-01-01", Workflow: "fix", Agent: "codex", Model: "b", Total: priced},
		{Day: "2026-01-01", Workflow: "", Agent: "claude", Model: "a", Total: unpriced},
	}
}

func TestUsageIsAddedUpByTheChosenColumns(t *testing.T) {
	columns, err := chooseUsageColumns([]string{"model", "agent"})
	check(t, err)
	stdout, _ := capture(t, "", func() { check(t, printUsageTable(groupUsage(usageLines(), columns), columns)) })
	wantEqual(t, stdout, `AGENT   MODEL  CALLS  TOKENS  COST
claude  a      1      5       unknown
codex   b      4      200     $3.00
total          5      205     $3.00+

Calls with no price: 1. See which with --by model, and add it under budget.prices in config.yaml.
`)
}

func TestUsageAsJSONHasOnlyTheChosenColumnsEvenIfEmpty(t *testing.T) {
	stdout, _ := capture(t, "", func() { check(t, printUsageJSON(groupUsage(usageLines(), []string{"workflow"}))) })
	wantText(t, stdout, `"workflow": ""`, `"workflow": "fix"`)
	wantNoText(t, stdout, `"agent"`)
	newSession(t).run("usage", "--json").wantCode(0).wantJSON(`[]`)
}

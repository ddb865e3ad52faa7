package isolation

import (
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// Payer returns the budgets that a step's model calls count against. The step is identified by
// its folder within the execution's, because that is the same in every attempt and on every machine.
func Payer(call *node.Call) budget.Payer {
	_, step, _ := strings.Cut(call.Dir, call.Execution)
	payer := budget.Payer{Execution: call.Execution, Step: step, ExecutionLimit: call.Workflow.Budget}
	if night := call.Night; night != nil {
		payer.Night = night.ID
		payer.NightLimit = night.Budget
		payer.TaskLimit = night.TaskBudget
	}
	return payer
}

package isolation

import (
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// Payer says whose work a step's model calls are. A step goes by its folder within the
// execution's, which is the same in every attempt and on every machine.
func Payer(call *node.Call) budget.Payer {
	_, step, _ := strings.Cut(call.Dir, call.Execution)
	return budget.Payer{Execution: call.Execution, Step: step, ExecutionLimit: call.Workflow.Budget}
}

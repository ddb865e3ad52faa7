package isolation

import (
	"crypto/rand"

	"github.com/nightherd-dev/nightherd/internal/budget"
	"github.com/nightherd-dev/nightherd/internal/node"
)

type executionKey struct{}

// Payer says whose work a step's model calls are.
func Payer(call *node.Call) budget.Payer {
	return budget.Payer{Execution: node.Keep(call.Shared, executionKey{}, rand.Text()), Step: call.Dir}
}

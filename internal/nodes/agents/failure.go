package agents

import (
	"errors"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// turnFailure returns the error for an input item whose turn has failed. fields joins its error item.
func turnFailure(item int, r *agent.Result, fields *value.Object) error {
	err := errors.New(r.Problem)
	// If a budget keeps even the first item from starting, the step has been refused as a whole. Once
	// the step has done paid work, running out is an ordinary failure, so that onError can keep that work.
	neverStarted := r.Process == nil && r.Usage == nil
	if r.Kind == agent.KindBudget && item == 0 && neverStarted {
		err = guard.Refuse(err)
	}
	return &node.Failure{Err: err, Permanent: r.Kind.Permanent(), Result: fields}
}

package check

import (
	"cmp"
	"context"
	"os"

	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// setUp runs the project's setup, if the checkout still needs it. If that fails, it returns the
// outcome that the check then has. Otherwise the outcome is nil.
func (r *Runner) setUp(ctx context.Context, checkout *workspace.Checkout, log string) (*Outcome, error) {
	if !checkout.NeedsSetUp() {
		return nil, nil
	}
	if err := os.RemoveAll(log); err != nil {
		return nil, err
	}
	ends := &excerpt{}
	output := capture.NewLog(log, r.redactor, ends)
	spec := r.bareSpec()
	spec.Stdout = output
	process, runErr := checkout.SetUp(ctx, r.sandbox, spec)
	kept, logErr := output.Finish()
	if err := cmp.Or(runErr, logErr); err != nil || !checkout.NeedsSetUp() {
		return nil, err
	}
	return &Outcome{Process: process, Output: ends.text(r.redactor), Log: kept.File, InSetup: true, Adjustments: r.adjustments}, nil
}

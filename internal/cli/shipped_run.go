package cli

import (
	"context"
	"errors"
	"os"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/progress"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func (a *app) runFile(ctx context.Context, file string, input *value.Object, evidence string) (*value.Object, error) {
	workflows := a.catalog(false)
	entries := workflows.Load(file)
	if !a.review(entries) {
		return nil, &exit{code: exitUsage}
	}
	e, err := a.newExecution()
	if err != nil {
		return nil, err
	}
	e.workflows = workflows
	display := progress.New(os.Stderr, terminal())
	result := e.run(ctx, entries[0].Plan, []value.Item{{JSON: input}}, display.Observe)
	display.Close()
	last, _ := value.ParsePath(evidence + "[0][0][0]").Get(e.journal.Nodes())
	item, _ := last.(*value.Object)
	switch result.Status {
	case engine.Cancelled:
		return item, &exit{exitCancelled, errors.New(result.Error)}
	case engine.Error:
		return item, errors.New(result.Error)
	}
	return result.Items[0].JSON, nil
}

package app

import "context"

// NewWith is [New] and [App.Load] in one, for a process that is to run a single workflow. That is
// read, and its JavaScript started, while the database opens.
func NewWith(ctx context.Context, access Access, source Source) (*App, *Workflow, error) {
	var w *Workflow
	a, err := newApp(ctx, access, func(a *App) {
		if w = a.read(source); w.Plan != nil {
			a.evaluator.Store(w.Plan.Prepare(ctx, a.Config.Expressions))
		}
	})
	if err != nil {
		return nil, nil, err
	}
	return a, w.described(), nil
}

package agent

import "context"

// Turn is [Runner.Run] for a request that may name a workspace. It has that to itself, and
// keeps the patch however the turn ends.
func (r *Runner) Turn(ctx context.Context, a *Adapter, req Request) (*Result, error) {
	w := req.Workspace
	if w == nil {
		return r.Run(ctx, a, req)
	}
	unlock, err := w.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	result, err := r.Run(ctx, a, req)
	if result != nil {
		result.Workspace = w.ID
	}
	if !w.ReadOnly {
		// Whatever needs the patch reads it again, and then says why it cannot.
		if change, _ := w.Snapshot(context.WithoutCancel(ctx), r.sandbox); change != nil && len(change.Files) > 0 && result != nil {
			result.Patch = w.PatchFile()
		}
	}
	return result, err
}

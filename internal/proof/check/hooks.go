package check

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// HookRequest asks for one run of a git hook of the user's, in the check's sandbox.
type HookRequest struct {
	// Name is [workspace.PreCommit] or [workspace.CommitMsg].
	Name string
	// Tree has the files that are to be committed, in their working form, and Message is the commit's.
	Tree, Message string
}

// RunHook returns the outcome of a hook. As with the check, no run is made twice.
func (r *Runner) RunHook(ctx context.Context, request HookRequest) (*Outcome, error) {
	identity, err := json.Marshal([]any{r.check, r.workspace.Project.Settings, r.workspace.WorkingBase, request})
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%.8x", sha256.Sum256(identity))
	dir := r.workspace.RunsDir(request.Tree)
	return recorded(ctx, filepath.Join(dir, key), func(earlier *Outcome) (*Outcome, error) {
		if earlier != nil {
			return earlier, nil
		}
		return r.runHook(ctx, request, key, filepath.Join(dir, request.Name+"-"+key+".log"))
	})
}

func (r *Runner) runHook(ctx context.Context, request HookRequest, key, log string) (*Outcome, error) {
	staged, err := r.stage(ctx, request.Tree, key)
	if err != nil {
		return nil, err
	}
	if failed, err := r.setUp(ctx, staged.Checkout, strings.TrimSuffix(log, ".log")+"-setup.log"); failed != nil || err != nil {
		return failed, err
	}
	spec := r.bareSpec()
	if err := staged.EnterHook(&spec, request.Name, request.Message); err != nil {
		return nil, err
	}
	// A crash may have left one.
	if err := os.RemoveAll(log); err != nil {
		return nil, err
	}
	ends := &excerpt{}
	output := capture.NewLog(log, r.redactor, ends)
	spec.Stdout = output
	process, runErr := r.sandbox.Run(ctx, spec)
	kept, logErr := output.Finish()
	if err := cmp.Or(context.Cause(ctx), runErr, logErr); err != nil {
		return nil, err
	}
	outcome := &Outcome{Process: process, Output: ends.text(r.redactor), Log: kept.File}
	outcome.HookResult, err = staged.HookResult()
	return outcome, err
}

// stage returns the checkout for the hooks on a tree, which several tries of a message share.
func (r *Runner) stage(ctx context.Context, tree, key string) (*workspace.Staged, error) {
	if staged := r.staged[tree]; staged != nil {
		return staged, nil
	}
	staged, err := r.workspace.Stage(ctx, tree, key)
	if err != nil {
		return nil, err
	}
	r.staged[tree] = staged
	baseline, err := r.baselineBuild()
	if baseline != nil {
		staged.UseCaches(baseline)
	}
	return staged, err
}

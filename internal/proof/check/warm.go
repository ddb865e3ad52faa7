package check

import (
	"context"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
	"github.com/nightherd-dev/nightherd/internal/workspace"
	"github.com/nightherd-dev/nightherd/internal/workspace/build"
)

// A run is warm if its checkout starts with the output of an earlier build, and otherwise cold. A warm start
// can break a check, such as one that begins with `mkdir build`. So a warm failure is not believed until
// a warm run has passed, and the run is made again cold.

// isBaseline reports whether a request is for the first run on the starting commit, whose build the others start from.
func (r *Runner) isBaseline(request Request) bool {
	return request.Tree == r.workspace.WorkingBase && request.Number == 0 && request.Only == nil
}

// startFromBuild gives a fresh checkout the best build that there is for it. It reports whether the run will be warm.
func (r *Runner) startFromBuild(ctx context.Context, checkout *workspace.Checkout, request Request, cold bool) (bool, error) {
	earlier, err := r.earlierBuild(ctx, request)
	if err != nil || earlier == nil {
		return false, err
	}
	checkout.UseCaches(earlier)
	if cold {
		return false, nil
	}
	return checkout.UseOutput(ctx, earlier)
}

// earlierBuild returns the build of an earlier run on the same files, or else the baseline's, or nil.
func (r *Runner) earlierBuild(ctx context.Context, request Request) (*workspace.Build, error) {
	if kept := r.kept[request.Tree]; kept != nil && request.Tree != r.workspace.WorkingBase {
		return kept.Build(ctx)
	}
	if r.isBaseline(request) {
		return nil, nil
	}
	return r.baselineBuild()
}

func (r *Runner) baselineBuild() (*workspace.Build, error) {
	key, err := r.key(Request{Tree: r.workspace.WorkingBase})
	return r.workspace.BaselineBuild(key), err
}

// learnFrom takes in the outcome of a run that is believed.
func (r *Runner) learnFrom(request Request, outcome *Outcome) {
	r.adjustments = outcome.Adjustments
	r.warmWorks = r.warmWorks || outcome.Warm && outcome.Passed()
	if r.isBaseline(request) {
		r.baseline = outcome
	}
}

// needsColdRun reports whether an outcome may be due to a warm start.
func (r *Runner) needsColdRun(request Request, outcome *Outcome) bool {
	switch {
	case !outcome.Warm || request.Only != nil || request.InAdvance:
		return false
	case outcome.Passed():
		// The build has not seen a reason to read a changed file.
		return slices.ContainsFunc(outcome.Unopened, build.IsCompiled)
	}
	return !r.warmWorks && !r.failsAsTheBaseline(outcome)
}

// failsAsTheBaseline reports whether a run has got as far as the baseline's, and has no other failing tests.
func (r *Runner) failsAsTheBaseline(outcome *Outcome) bool {
	if r.baseline == nil || len(outcome.Results.Tests) < len(r.baseline.Results.Tests) {
		return false
	}
	failed := failedNames(outcome)
	return len(failed) > 0 && slices.Equal(failed, failedNames(r.baseline))
}

func failedNames(outcome *Outcome) []string {
	var names []string
	for _, test := range outcome.Results.Tests {
		if test.Status == results.Failed {
			names = append(names, test.Name)
		}
	}
	slices.Sort(names)
	return names
}

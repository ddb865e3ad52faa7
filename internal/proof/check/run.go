package check

import (
	"context"
	"os"
	"path"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/proof/results"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// checkScript runs the line $1 in the folder $0. A folder that the change has removed fails the
// check, and not the step.
const checkScript = `exec 2>&1; PATH=` + results.Wrappers + `:$PATH; cd "./$0" && exec /bin/sh -c -- "$1"`

// runWatched runs the setup and the check once, and notes which files either of them opens.
func (r *Runner) runWatched(ctx context.Context, checkout *workspace.Checkout, request Request, log string) (*Outcome, error) {
	watch, err := startWatch(ctx, checkout, request.Watch)
	if err != nil {
		return nil, err
	}
	outcome, err := r.runIn(ctx, checkout, request, log)
	watch.finish(outcome)
	return outcome, err
}

// runIn runs the check once.
func (r *Runner) runIn(ctx context.Context, checkout *workspace.Checkout, request Request, log string) (*Outcome, error) {
	if failed, err := r.setUp(ctx, checkout, strings.TrimSuffix(log, ".log")+"-setup.log"); failed != nil || err != nil {
		return failed, err
	}
	// An earlier run, or a crash, may have left these.
	for _, leftover := range []string{log, checkout.Path("results")} {
		if err := os.RemoveAll(leftover); err != nil {
			return nil, err
		}
	}
	spec := r.spec(checkout)
	if strings.HasPrefix(r.check.Line, discover.CMakeConfigure) {
		if err := checkout.KeepFolder(&spec, discover.CMakeFolder); err != nil {
			return nil, err
		}
	}
	ends := &excerpt{}
	output := capture.NewLog(log, r.redactor, ends)
	collector, err := results.NewCollector(results.Options{
		Folder:      checkout.Path("results"),
		Tree:        checkout.Tree(),
		Env:         spec.Env,
		JUnit:       r.check.JUnit,
		Adjustments: r.adjustments,
		Only:        request.Only,
		Redactor:    r.redactor,
	}, output)
	if err != nil {
		return nil, err
	}
	collect(&spec, collector)

	process, runErr := r.sandbox.Run(ctx, spec)
	outcome := &Outcome{Process: process, Adjustments: r.adjustments}
	outcome.Results = collector.Finish()
	kept, logErr := output.Finish()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case runErr != nil:
		return nil, runErr
	case logErr != nil:
		return nil, logErr
	}
	outcome.Log = kept.File
	outcome.Output = ends.text(r.redactor)
	outcome.needed = collector.Needed()
	return outcome, nil
}

func (r *Runner) spec(checkout *workspace.Checkout) sandbox.Spec {
	spec := r.bareSpec()
	spec.Args = []string{"/bin/sh", "-c", checkScript, r.check.Folder, r.check.Line}
	checkout.StartServices(&spec)
	checkout.Enter(&spec)
	return spec
}

// bareSpec returns the check's sandbox, without a command and without a checkout.
func (r *Runner) bareSpec() sandbox.Spec {
	return sandbox.Spec{
		Programs: r.check.Programs,
		Env:      r.check.Env,
		Level:    r.check.Level,
		Timeout:  r.check.Timeout,
		Limits:   r.check.Limits,
		Hidden:   r.check.Hidden,
		Spared:   r.check.Spared,
		Network:  sandbox.Allowlist,
	}
}

// collect has a sandbox report to a collector.
func collect(spec *sandbox.Spec, collector *results.Collector) {
	spec.Stdout = collector
	spec.Env = collector.Setup.Env
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: collector.Folder(), Destination: results.Folder, Own: true})
	spec.Files = map[string][]byte{}
	for name, content := range collector.Setup.HomeFiles {
		spec.Files[path.Join(sandbox.Home, name)] = content
	}
}

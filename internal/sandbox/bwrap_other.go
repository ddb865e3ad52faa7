//go:build !linux

package sandbox

import (
	"context"
	"runtime"
)

type host struct{}

func (*host) close() {}

func onMainThread() bool { return false } // nothing here changes a thread

// CanOverlay reports that there are no overlays, since there is no sandbox.
func (r *Runner) CanOverlay(context.Context, string) bool { return false }

func (r *Runner) prepareSandbox(context.Context, *launch, Spec) error {
	return &UnavailableError{
		Reason: "it needs Linux, and this is " + runtime.GOOS,
		Remedy: `run nightherd on Linux, or give a step that you trust the level "none"`,
	}
}

//go:build !linux

package sandbox

import "runtime"

type host struct{}

func (*host) close() {}

func onMainThread() bool { return false } // nothing here changes a thread

func (r *Runner) prepareSandbox(*launch, Spec) error {
	return &UnavailableError{
		Reason: "it needs Linux, and this is " + runtime.GOOS,
		Remedy: `run nightherd on Linux, or give a step that you trust the level "none"`,
	}
}

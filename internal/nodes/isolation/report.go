package isolation

import (
	"errors"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Failure marks the error of a host that cannot build a sandbox as a refusal: the step is not run
// without one, and another try would only fail again.
func Failure(err error) error {
	if _, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		return guard.Refuse(err)
	}
	if errors.Is(err, sandbox.ErrRepository) { // The command has run, so it must not be tried again.
		return node.Permanent(err)
	}
	return err
}

// ReportField documents what [Report] returns.
func ReportField() node.Field {
	const doc = "What was really enforced, and by which mechanism. See [the sandbox](sandbox.md#what-a-result-reports)."
	return node.Field{Name: "sandbox", Type: "object", Doc: doc}
}

// Report describes what was enforced for a step, and warns of what the person watching should know.
func Report(call *node.Call, result *sandbox.Result) *value.Object {
	e := result.Enforced
	if len(result.Refused) > 0 {
		call.Warn("refused hosts: %s", strings.Join(result.Refused, ", "))
	}
	if e.Weakness != "" {
		call.Warn("the step runs as root, without capabilities, because %s", e.Weakness)
	}
	if result.CeilingWarning != "" {
		call.Warn("%s", result.CeilingWarning)
	}
	if result.GitWarning != "" {
		call.Warn("%s", result.GitWarning)
	}
	return value.NewObject(
		"level", string(e.Level),
		"network", string(e.Network),
		"user", e.User,
		"namespaces", value.Strings(e.Namespaces),
		"seccomp", e.Seccomp,
		"landlock", value.Strings(e.Landlock),
		"limits", describeLimits(e),
	)
}

func describeLimits(e sandbox.Enforced) *value.Object {
	limits := &value.Object{}
	add := func(name string, amount float64, mechanism string) {
		if amount > 0 {
			limits.Set(name, value.NewObject("max", value.Float(amount), "mechanism", mechanism))
		}
	}
	add("memory", float64(e.Limits.Memory), e.Mechanisms.Memory)
	add("processes", float64(e.Limits.Processes), e.Mechanisms.Processes)
	add("threads", float64(e.Limits.Threads), e.Mechanisms.Threads)
	add("cpus", e.Limits.CPUs, e.Mechanisms.CPUs)
	return limits
}

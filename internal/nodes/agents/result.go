package agents

import (
	"cmp"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// conclude turns a result into the step's item. A failure becomes an error if raise is set, and otherwise a field.
func conclude(call *node.Call, index int, a *agent.Adapter, r *agent.Result, raise bool) (*value.Object, error) {
	item := resultItem(call, a, r)
	if r.OutputCut {
		call.Warn("the agent's final text is too long for an item, and was cut; all of it is in %s", r.Transcript)
	}
	if r.Kind == "" {
		if r.Lingered {
			call.Warn("the agent did not exit after its final event, and was stopped")
		}
		return item, nil
	}

	problem := r.Problem
	if r.Patch != "" {
		problem += "\nIts change so far is in " + r.Patch
	}
	if raise {
		return nil, turnFailure(index, r, problem, item)
	}
	item.Set("error", problem)
	call.Warn("%s", problem)
	return item, nil
}

// turnFailure returns the error for an input item whose turn has failed. The fields are added to its error item.
func turnFailure(index int, r *agent.Result, problem string, fields *value.Object) error {
	err := errors.New(problem)
	// If a budget keeps even the first item from starting, the step has been refused as a whole. Once
	// the step has done paid work, running out is an ordinary failure, so that onError can keep that work.
	neverStarted := r.Process == nil && r.Usage == nil
	if r.Kind == agent.KindBudget && index == 0 && neverStarted {
		err = guard.Refuse(err)
	}
	return &node.Failure{Err: err, Permanent: r.Kind.Permanent(), Result: fields}
}

func resultItem(call *node.Call, a *agent.Adapter, r *agent.Result) *value.Object {
	process := cmp.Or(r.Process, &sandbox.Result{})
	var enforced any
	if r.Process != nil {
		enforced = isolation.Report(call, process)
	}
	item := value.NewObject(
		"output", r.Output,
		"stderr", r.Stderr.Text,
		"exit_code", exitCode(r),
		"timed_out", r.Kind == agent.KindTimeout,
		"duration_seconds", value.Float(float64(process.Duration.Milliseconds())/1000),
		"agent", a.Binary,
		"session_id", textOrNull(r.SessionID),
		"usage", usageOrNull(r.Usage),
		"cost_usd", costOrNull(r.Cost),
		"structured", r.Structured,
		"error_kind", textOrNull(string(r.Kind)),
		"refused_hosts", value.Strings(process.Refused),
		"auth", r.Auth,
		"transcript_file", textOrNull(r.Transcript),
		"sandbox", enforced,
	)
	if r.Workspace != "" {
		item.Set("workspace", r.Workspace)
		item.Set("patch_file", textOrNull(r.Patch))
	}
	if r.OutputCut {
		item.Set("output_truncated", true)
	}
	if r.Stderr.Cut {
		item.Set("stderr_truncated", true)
		item.Set("stderr_file", r.Stderr.File)
	}
	return item
}

func exitCode(r *agent.Result) any {
	switch {
	case r.Process == nil || r.Kind == agent.KindTimeout:
		return nil
	case r.Lingered && r.Kind == "": // it had finished its work when it was stopped
		return value.Int(0)
	default:
		return value.Int(r.Process.ExitCode)
	}
}

func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func costOrNull(usd *float64) any {
	if usd == nil {
		return nil
	}
	return value.Float(*usd)
}

func usageOrNull(u *budget.Usage) any {
	if u == nil {
		return nil
	}
	return value.NewObject(
		"input_tokens", value.Int(u.Input),
		"cache_read_tokens", value.Int(u.CacheRead),
		"cache_write_tokens", value.Int(u.CacheWrite),
		"output_tokens", value.Int(u.Output),
		"total_tokens", value.Int(u.Total()),
	)
}

// resultFields describes the item that [resultItem] makes.
func resultFields() []node.Field {
	return []node.Field{
		{Name: "output", Type: "string", Doc: "The agent's final text."},
		{Name: "stderr", Type: "string", Doc: "The CLI's error output."},
		{
			Name: "exit_code", Type: "number or null",
			Doc: "Null if it timed out or was not started. 0 if it had to be stopped after a clean final event.",
		},
		{Name: "timed_out", Type: "boolean", Doc: "Whether it reached `timeout_seconds`."},
		{Name: "duration_seconds", Type: "number", Doc: "Wall-clock time."},
		{Name: "agent", Type: "string", Doc: "The CLI that had the last word: this one, or one in `fallback`."},
		{Name: "session_id", Type: "string or null", Doc: "For a later step to continue the conversation."},
		{
			Name: "usage", Type: "object or null",
			Doc: "This item's `input_tokens`, `cache_read_tokens`, `cache_write_tokens` and `output_tokens` in all its tries, " +
				"which do not overlap, and their `total_tokens`.",
		},
		{
			Name: "cost_usd", Type: "number or null",
			Doc: "What those cost at [list prices](limits.md#prices). Null if a price is unknown.",
		},
		{Name: "structured", Type: "any", Doc: "The answer that fits `output_schema`, or null."},
		{Name: "error_kind", Type: "string or null", Doc: "Null on success; otherwise [why it failed](agents.md#failures)."},
		{Name: "error", Type: "string", Doc: "Only on failure: what happened."},
		{Name: "refused_hosts", Type: "list", Doc: "Each `host:port` that the allow-list turned down."},
		{
			Name: "auth", Type: "string",
			Doc: "What paid: `credential`, `env`, `token`, `login`, `provider`, `direct`, or `none` if nightherd found nothing.",
		},
		{Name: "transcript_file", Type: "string or null", Doc: "The file that holds all the CLI's events."},
		{Name: "workspace", Type: "string", Doc: "Only in a workspace: its id."},
		{Name: "patch_file", Type: "string or null", Doc: "Only in a workspace: the file that holds the change so far."},
		isolation.ReportField(),
		{Name: "output_truncated", Type: "boolean", Doc: "Only if the final text was cut at 4 MiB. The transcript has all of it."},
		{Name: "stderr_truncated", Type: "boolean", Doc: "Only for error output above 10 MiB: `stderr` holds the first MiB."},
		{Name: "stderr_file", Type: "string", Doc: "With `stderr_truncated`: the file that holds all of it."},
	}
}

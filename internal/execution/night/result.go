package night

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// result is how an execution of fix or verify stands. Its secrets are masked.
type result struct {
	execution.Execution
	// FixResult is zero until there is a verdict. That of verify has only its Judgement.
	shipped.FixResult
	// input is the execution's, and base is the commit that its workspace has started from, or "".
	input *value.Object
	base  string
	// evidence is the receipt for a commit's message.
	evidence string
}

func (r Reader) readResult(ctx context.Context, e execution.Execution) (result, error) {
	history, err := r.Executions.History(ctx, e.ID)
	if err != nil {
		return result{}, err
	}
	verdictNode := shipped.FixVerdictNode
	if e.Workflow == shipped.Verify {
		verdictNode = shipped.VerifyVerdictNode
	}
	read := result{Execution: e, input: history.Input[0].JSON}
	var judged *value.Object
	var took time.Duration
	for _, step := range history.Steps().Steps {
		took += step.Finished.Sub(step.Started)
		items := step.Items()
		if len(items) == 0 {
			continue
		}
		if read.base == "" {
			read.base = node.Args{Object: items[0].JSON}.Nested("base").String("commit")
		}
		if step.Node == verdictNode {
			judged = items[0].JSON
		}
	}
	if e.Status == execution.Success {
		judged = history.Result()[0].JSON
	}
	if judged != nil {
		read.evidence = value.Text(judged.Get("evidence"))
		read.FixResult, err = shipped.ReadFixResult(judged)
	}
	read.DurationSeconds = took.Round(100 * time.Millisecond).Seconds()
	return read, err
}

// hasGivenUp reports whether an execution has ended with a verdict against its change. Resuming it would be of no use.
func hasGivenUp(e execution.Execution) bool {
	return e.Status == execution.Error && e.Step == shipped.GiveUpNode
}

// testNames are those lists of a verdict's tests that a night looks at.
type testNames struct {
	Fixed   []string `json:"fixed"`
	Added   []string `json:"added"`
	Allowed []string `json:"allowed"`
}

// proving returns the tests that fail without the change, or do not exist then, and pass with it.
func (t testNames) proving() []string { return slices.Concat(t.Fixed, t.Added) }

func testsOf(j shipped.Judgement) testNames {
	var names testNames
	_ = json.Unmarshal(j.Tests, &names) // Without a verdict there are none.
	return names
}

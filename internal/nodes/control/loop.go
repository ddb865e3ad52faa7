package control

import (
	"context"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// MaxRounds is how often a loop can go round.
const MaxRounds = 1000

// The inputs of a loop.
const (
	RoundEnded = iota
	RoundFailed
)

// The outputs of a loop.
const (
	LoopDone = iota
	LoopAgain
	LoopFailed
)

// Loop describes the node at the end of a round, which decides whether there is another.
func Loop() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.loop",
		Summary: "Ends a round of a loop, and sends each item on, back to the start, or out as a failure.",
		Doc: "Its first input is for items that have come to the end of the round. The second is for those that have failed " +
			"on the way, and have `error`. A failure without `feedback` gets no further round. " + PartOfShortForm,
		Versions: []float64{1},
		Outputs:  []string{"done", "again", "failed"},
		Ports:    func(float64, node.Args) node.Ports { return node.Ports{Inputs: 2, Outputs: 3} },
		Params: []node.Param{
			{Name: "limit", Kind: node.Integer, Required: true, Min: 1, Max: MaxRounds, Doc: "The most rounds that there may be."},
			{Name: "round", Kind: node.Integer, Required: true, Doc: "The round that has ended, counted from 1."},
			{Name: "until", Kind: node.Any, Doc: "Whether the loop is done."},
			{
				Name: "failures", Kind: node.List, Of: &node.Param{Kind: node.Any},
				Doc: "For each step that may have failed in this round: its `error` and `feedback`, or null.",
			},
			{Name: "feedback", Kind: node.String, Doc: "The feedback for the next round, in place of that of the failures."},
		},
		Fields: []node.Field{
			{Name: "passed", Type: "boolean", Doc: "On `done` and `failed`: which of the two it is."},
			{Name: "round", Type: "number", Doc: "The last round, or on `again` the one that begins."},
			{Name: "feedback", Type: "string or null", Doc: "On `again`: what went wrong, for an agent."},
			{Name: "error", Type: "string", Doc: "On `failed`: why."},
		},
		Flow: node.Moves,
		Permissions: func(node.Args) node.Permissions {
			fromFailures := []string{"failures", "feedback", node.Kept}
			return node.Permissions{Assigns: map[string][]string{
				"passed": {"round"}, "round": {"round"}, "feedback": fromFailures, "error": fromFailures,
			}}
		},
		Run: runLoop,
	}
}

func runLoop(ctx context.Context, call *node.Call) (node.Outputs, error) {
	outputs := make(node.Outputs, 3)
	route := func(i int, args node.Args) error {
		r := round{number: args.Int("round"), limit: args.Int("limit"), feedback: args.String("feedback")}
		if i < len(call.Inputs[RoundEnded]) {
			r.isDone = value.Truthy(args.Get("until"))
			r.failures = args.Objects("failures")
		} else {
			r.failures = []node.Args{{Object: call.Input[i].JSON}}
		}
		output, fields := r.decide()
		if output == LoopAgain {
			call.Report(node.Event{Kind: node.Log, Text: fmt.Sprintf("round %d of %d begins", r.number+1, r.limit)})
		}
		outputs[output] = append(outputs[output], value.Derive(i, fields))
		return nil
	}
	return outputs, call.Each(ctx, route, failInto(&outputs[LoopFailed]))
}

// round is how one round of a loop has ended for one item.
type round struct {
	number, limit int
	isDone        bool
	// failures has an empty element for each step that has not failed.
	failures []node.Args
	// feedback is "" unless the workflow has its own.
	feedback string
}

// decide returns the output for the item, and its fields.
func (r round) decide() (output int, fields *value.Object) {
	if r.isDone {
		return LoopDone, value.NewObject("passed", true, "round", value.Int(r.number))
	}
	failure := joinFailures(r.failures)
	isFinal := failure.Has("error") && !failure.Has("feedback")
	if r.number < r.limit && !isFinal {
		feedback := failure.Get("feedback")
		if r.feedback != "" {
			feedback = r.feedback
		}
		return LoopAgain, value.NewObject("round", value.Int(r.number+1), "feedback", feedback)
	}
	reason := failure.String("error")
	if reason == "" {
		reason = fmt.Sprintf("its condition is still false after round %d, which is the last", r.number)
	}
	return LoopFailed, value.NewObject("passed", false, "round", value.Int(r.number), "error", reason)
}

// joinFailures makes one failure of several. It has feedback only if each of them has, since another
// round is of no use if one of them cannot be mended.
func joinFailures(failures []node.Args) node.Args {
	var reasons, feedback []string
	for _, failure := range failures {
		if failure.Object == nil {
			continue
		}
		reasons = append(reasons, failure.String("error"))
		if text := failure.String("feedback"); text != "" {
			feedback = append(feedback, text)
		}
	}
	joined := &value.Object{}
	if reasons != nil {
		joined.Set("error", strings.Join(reasons, "; "))
	}
	if reasons != nil && len(feedback) == len(reasons) {
		joined.Set("feedback", strings.Join(feedback, "\n\n"))
	}
	return node.Args{Object: joined}
}

package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/trigger"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	maxWait = 100 * 365 * 24 * time.Hour
	// longWait is the shortest wait for which the execution is paused, and holds no goroutine. n8n has the same threshold.
	longWait = 65 * time.Second
)

var units = []string{"seconds", "minutes", "hours", "days"}

// Wait describes the node that lets time pass.
func Wait() *node.Type {
	interval := func(since, before float64, amount int, unit string) []node.Param {
		return node.Versioned(since, before,
			node.Param{Name: "amount", Kind: node.Number, Max: 1e9, Default: value.Int(amount), Doc: "For `timeInterval`: how long."},
			node.Param{
				Name:    "unit",
				Kind:    node.String,
				Choices: units,
				Default: unit,
				Doc:     "In what.",
			},
		)
	}
	params := []node.Param{
		{
			Name:    "resume",
			Kind:    node.String,
			Default: "timeInterval",
			Literal: true,
			Check:   checkResume,
			Doc:     "`timeInterval`, `specificTime` or `webhook`. Waiting for a `form` is not supported.",
		},
		{Name: "dateTime", Kind: node.String, Doc: "For `specificTime`: until when, by default in the workflow's time zone."},
	}
	params = slices.Concat(params, interval(1.1, 0, 5, "seconds"), interval(0, 1.1, 1, "hours"), limitParams(), trigger.ResumeParams())
	// These belong to ways of waiting that are not supported. An error for each of them would hide the one
	// error that matters.
	for _, name := range []string{"formDescription", "formFields", "formTitle", "responseBinaryPropertyName", "responseData"} {
		params = append(params, node.Ignored(name))
	}
	return &node.Type{
		Name:    "n8n-nodes-base.wait",
		Summary: "Waits for a while or until a time, and passes its items on; or waits for a request, and gives that.",
		Doc: "It waits once for all the items. From 65 seconds on, the execution is [set aside](durability.md#waits) meanwhile. " +
			"See [waiting for a request](n8n.md#waiting-for-a-request).",
		Versions: []float64{1, 1.1},
		Params:   params,
		Check: func(args node.Args, refuse func(field, message string)) {
			if args.String("resume") != "specificTime" || args.Get("dateTime") == node.Unknown {
				return
			}
			if _, err := deadline(args, time.UTC); err != nil {
				refuse("dateTime", err.Error())
			}
		},
		Flow: node.Moves,
		Permissions: func(args node.Args) node.Permissions {
			if args.String("resume") != "webhook" {
				return node.Permissions{}
			}
			return node.Permissions{Source: "the request to", Keeps: true}
		},
		Run: wait,
	}
}

func limitParams() []node.Param {
	return []node.Param{
		node.Flag("limitWaitTime", "For `webhook`: pass the items on if no request has come in time."),
		{
			Name: "limitType", Kind: node.String, Choices: []string{"afterTimeInterval", "atSpecifiedTime"}, Default: "afterTimeInterval",
			Doc: "Whether the next two say when, or the one after them.",
		},
		{Name: "resumeAmount", Kind: node.Number, Max: 1e9, Default: value.Int(1), Doc: "How long."},
		{Name: "resumeUnit", Kind: node.String, Choices: units, Default: "hours", Doc: "In what."},
		{Name: "maxDateAndTime", Kind: node.String, Doc: "Until when."},
	}
}

// requestTimeout returns how long to wait for a request, or 0 for no limit.
func requestTimeout(args node.Args, zone *time.Location) (time.Duration, error) {
	if !args.Bool("limitWaitTime") {
		return 0, nil
	}
	timeout := lengthOf(args.Float("resumeAmount"), args.String("resumeUnit"))
	if args.String("limitType") == "atSpecifiedTime" {
		until, err := value.AsTime(args.Get("maxDateAndTime"), zone)
		if err != nil {
			return 0, fmt.Errorf("parameters.maxDateAndTime: %w", err)
		}
		timeout = time.Until(until)
	}
	return max(timeout, time.Millisecond), nil
}

func checkResume(v any) error {
	switch v {
	case "timeInterval", "specificTime", "webhook":
		return nil
	case "form":
		return errors.New("waiting for a form is not supported; wait for a webhook, or use the approval node")
	}
	return fmt.Errorf("expected timeInterval, specificTime or webhook, got %s", value.Describe(v))
}

func wait(ctx context.Context, call *node.Call) (node.Outputs, error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, err
	}
	if args.String("resume") == "webhook" {
		timeout, err := requestTimeout(args, call.Zone)
		if err != nil {
			return nil, err
		}
		return trigger.AwaitRequest(ctx, call, args, timeout)
	}
	until, err := deadline(args, call.Zone)
	if err != nil {
		return nil, fmt.Errorf("parameters.dateTime: %w", err)
	}
	until, err = rememberDeadline(ctx, call.Checkpoint, until)
	if err != nil {
		return nil, err
	}
	left := time.Until(until)
	reason := "waiting until " + until.In(call.Zone).Format(time.RFC3339)
	if left >= longWait {
		return nil, &node.Pause{Reason: node.WaitForTime, Until: until, Detail: reason}
	}
	if left >= time.Second {
		call.Report(node.Event{Kind: node.Activity, Text: reason})
	}
	select {
	case <-time.After(left):
		return node.PassOn(ctx, call)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// rememberDeadline returns the deadline of an earlier attempt if there was one, so that a resumed
// wait does not start again. Otherwise it saves the given one, unless that is under a second away.
func rememberDeadline(ctx context.Context, checkpoint node.Checkpoint, until time.Time) (time.Time, error) {
	if saved, ok := checkpoint.Noted("until").(value.Number); ok {
		return time.UnixMilli(int64(saved.Float())), nil
	}
	if time.Until(until) < time.Second {
		return until, nil
	}
	return until, checkpoint.Note(ctx, "until", value.Int(until.UnixMilli()))
}

// deadline returns when a wait that starts now ends.
func deadline(args node.Args, zone *time.Location) (time.Time, error) {
	if args.String("resume") == "specificTime" {
		return value.AsTime(args.Get("dateTime"), zone)
	}
	// Round(0) drops the monotonic reading, so that the deadline follows the wall clock.
	return time.Now().Round(0).Add(lengthOf(args.Float("amount"), args.String("unit"))), nil
}

func lengthOf(amount float64, unit string) time.Duration {
	lengths := map[string]time.Duration{"seconds": time.Second, "minutes": time.Minute, "hours": time.Hour, "days": 24 * time.Hour}
	return time.Duration(min(amount*float64(lengths[unit]), float64(maxWait)))
}

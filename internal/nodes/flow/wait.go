package flow

import (
	"context"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	maxWait = 100 * 365 * 24 * time.Hour
	// longWait is the shortest wait for which the execution is paused, and holds no goroutine. n8n has the same threshold.
	longWait = 65 * time.Second
)

// Wait describes the node that lets time pass.
func Wait() *node.Type {
	interval := func(since, before float64, amount int, unit string) []node.Param {
		return node.Versioned(since, before,
			node.Param{Name: "amount", Kind: node.Number, Max: 1e9, Default: value.Int(amount), Doc: "For `timeInterval`: how long."},
			node.Param{
				Name:    "unit",
				Kind:    node.String,
				Choices: []string{"seconds", "minutes", "hours", "days"},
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
			Doc:     "`timeInterval` or `specificTime`. Waiting for a `webhook` or a `form` is not supported.",
		},
		{Name: "dateTime", Kind: node.String, Doc: "For `specificTime`: until when, by default in the workflow's time zone."},
		{Name: "options", Kind: node.Any, Ignored: true},
	}
	params = append(params, interval(1.1, 0, 5, "seconds")...)
	params = append(params, interval(0, 1.1, 1, "hours")...)
	// These belong to the ways of resuming that are not supported. An error for each of them would
	// hide the one error that matters.
	for _, name := range []string{
		"formDescription", "formFields", "formTitle", "httpMethod", "incomingAuthentication", "limitType", "limitWaitTime",
		"maxDateAndTime", "responseBinaryPropertyName", "responseCode", "responseData", "responseMode", "resumeAmount", "resumeUnit",
	} {
		params = append(params, node.Ignored(name))
	}
	return &node.Type{
		Name:     "n8n-nodes-base.wait",
		Summary:  "Waits for a while, or until a time, and passes its items on.",
		Doc:      "It waits once for all the items. From 65 seconds on, the execution is [set aside](durability.md#waits) meanwhile.",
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
		Run:  wait,
	}
}

func checkResume(v any) error {
	switch v {
	case "timeInterval", "specificTime":
		return nil
	case "webhook", "form":
		return fmt.Errorf("waiting for a %s is not supported; wait for a timeInterval or a specificTime", v)
	}
	return fmt.Errorf("expected timeInterval or specificTime, got %s", value.Describe(v))
}

func wait(ctx context.Context, call *node.Call) (node.Outputs, error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, err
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
	units := map[string]time.Duration{"seconds": time.Second, "minutes": time.Minute, "hours": time.Hour, "days": 24 * time.Hour}
	length := min(args.Float("amount")*float64(units[args.String("unit")]), float64(maxWait))
	// Round(0) drops the monotonic reading, so that the deadline follows the wall clock.
	return time.Now().Round(0).Add(time.Duration(length)), nil
}

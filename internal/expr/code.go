package expr

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// AllItems is the index with which [Code.Run] runs the code once for all items.
const AllItems = -1

// maxWait is how long one run of code may wait for its timers, unless its limit of
// time is longer.
const maxWait = 5 * time.Minute

// Code is the body of a Code node, in a runtime of its own.
type Code struct {
	realm  *realm
	limits js.Limits
	// start is the source of a function that starts the body for one index.
	start string
}

// NewCode compiles body as the body of an async function. The caller must close the result.
func NewCode(ctx context.Context, body string, scope Scope, limits js.Limits) (*Code, error) {
	return newCode(ctx, body, scope, limits, false)
}

// NewFunction is [NewCode] with the globals of n8n's older Function nodes. When it runs for one
// item, the code gets only that item's JSON as item, and returns only JSON.
func NewFunction(ctx context.Context, body string, scope Scope, limits js.Limits) (*Code, error) {
	return newCode(ctx, body, scope, limits, true)
}

func newCode(ctx context.Context, body string, scope Scope, limits js.Limits, legacy bool) (*Code, error) {
	r, err := newRealm(ctx, limits, `() => Object.assign(globalThis, __module("code"))`)
	if err != nil {
		return nil, err
	}
	r.scope = scope
	// The body starts on the first line, so that its line numbers are right.
	start := fmt.Sprintf("(__index) => __start(__index, async function () {%s\n}, %t)", body, legacy)
	c := &Code{realm: r, limits: limits, start: start}
	if err := r.runtime.Check(c.start); err != nil {
		c.Close()
		return nil, withLine(err)
	}
	return c, nil
}

// Close frees the runtime.
func (c *Code) Close() { c.realm.runtime.Close() }

// VariablesGlobal is where code finds what [Code.SetVariables] was given.
const VariablesGlobal = "__variables"

// SetVariables hands an object to the next run. If it is large, only what the code reads of it is copied.
func (c *Code) SetVariables(ctx context.Context, variables *value.Object) error {
	const function = "(offer) => void (globalThis." + VariablesGlobal + " = __open(offer))"
	_, err := c.realm.call(ctx, function, value.JSON(c.realm.offer(variables)))
	return err
}

// Run runs the code for the input item with the given index, or for [AllItems],
// and returns its result as it would come out of JSON.
func (c *Code) Run(ctx context.Context, index int) (any, error) {
	started := time.Now()
	if _, err := c.realm.call(ctx, c.start, index); err != nil {
		return nil, err
	}
	if err := c.settle(ctx, started); err != nil {
		return nil, withLine(err)
	}
	packed, err := c.realm.call(ctx, "__finish")
	if err != nil {
		return nil, withLine(err)
	}
	result, err := c.realm.unpack(packed)
	return result.Value, err
}

// settle runs promise reactions and timers until the body has ended. The runtime limits the time
// of each of them, and settle limits their sum. Waiting for a timer does not count as running.
func (c *Code) settle(ctx context.Context, started time.Time) error {
	waitLimit := max(maxWait, c.limits.Time)
	var waited time.Duration
	for {
		if err := c.realm.runtime.Settle(ctx); err != nil {
			return err
		}
		// __turn gives the milliseconds until the next timer, or nothing once the body has ended.
		milliseconds, err := c.realm.call(ctx, "__turn")
		if err != nil {
			return err
		}
		if milliseconds == nil {
			return nil
		}
		if time.Since(started)-waited > c.limits.Time {
			return c.limits.TimeError()
		}
		pause := time.Duration(request{milliseconds}.number(0)) * time.Millisecond
		if pause <= 0 {
			continue
		}
		if waited+pause > waitLimit {
			return fmt.Errorf("the code would wait for its timers longer than the limit of %v; use a wait node", waitLimit)
		}
		before := time.Now()
		select {
		case <-time.After(pause):
			waited += time.Since(before)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Save keeps what the runs have changed in the static data.
func (c *Code) Save(ctx context.Context) error {
	_, err := c.realm.call(ctx, "__save")
	return err
}

// withLine adds the script's line number to an exception that has one.
func withLine(err error) error {
	if thrown, ok := errors.AsType[*js.Exception](err); ok && thrown.Line > 0 {
		return fmt.Errorf("%w [line %d]", err, thrown.Line)
	}
	return err
}

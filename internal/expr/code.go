package expr

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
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
	start  string
}

// NewCode compiles body, which is that of an async function. The caller must
// close the result.
func NewCode(ctx context.Context, body string, scope Scope, limits js.Limits) (*Code, error) {
	return newCode(ctx, body, scope, limits, false)
}

// NewFunction is [NewCode] with the globals of the old Function nodes. Run for one
// item, the code has only its JSON as item, and returns only JSON.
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
	c := &Code{realm: r, limits: limits, start: fmt.Sprintf("(__index) => __start(__index, async function () {%s\n}, %t)", body, legacy)}
	if err := r.runtime.Check(c.start); err != nil {
		c.Close()
		return nil, withLine(err)
	}
	return c, nil
}

// Close frees the runtime.
func (c *Code) Close() { c.realm.runtime.Close() }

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
	result, err := unpack(packed)
	return result.Value, err
}

// settle runs promise reactions and timers until the body has ended. The runtime
// bounds each of them, and this their sum.
func (c *Code) settle(ctx context.Context, started time.Time) error {
	for waited := time.Duration(0); ; {
		if err := c.realm.runtime.Settle(ctx); err != nil {
			return err
		}
		next, err := c.realm.call(ctx, "__turn")
		if next == nil || err != nil {
			return err
		}
		pause, limit := time.Duration(question{next}.number(0))*time.Millisecond, max(maxWait, c.limits.Time)
		switch {
		case time.Since(started)-waited > c.limits.Time:
			return c.limits.TimeError()
		case pause <= 0:
			continue
		case waited+pause > limit:
			return fmt.Errorf("the code would wait for its timers longer than the limit of %v; use a wait node", limit)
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

func withLine(err error) error {
	if thrown, ok := errors.AsType[*js.Exception](err); ok && thrown.Line > 0 {
		return fmt.Errorf("%w [line %d]", err, thrown.Line)
	}
	return err
}

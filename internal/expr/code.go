package expr

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/js"
)

// AllItems is the index with which [Code.Run] runs the code once for all items.
const AllItems = -1

// Code is the body of a Code node, in a runtime of its own.
type Code struct {
	realm *realm
	start string
}

// NewCode compiles body, which is that of an async function. The caller must
// close the result.
func NewCode(ctx context.Context, body string, scope Scope, limits js.Limits) (*Code, error) {
	r, err := newRealm(ctx, limits)
	if err != nil {
		return nil, err
	}
	r.scope = scope
	// The body starts on the first line, so that its line numbers are right.
	c := &Code{realm: r, start: "(__index) => __start(__index, async () => {" + body + "\n})"}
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
	runtime := c.realm.runtime
	if _, err := runtime.Call(ctx, c.start, index); err != nil {
		return nil, err
	}
	if err := runtime.Settle(ctx); err != nil {
		return nil, err
	}
	packed, err := runtime.Call(ctx, "__finish")
	if err != nil {
		if refusal := c.realm.refusal; refusal != nil && strings.Contains(err.Error(), refusal.Error()) {
			return nil, refusal // thrown in the prelude, whose lines mean nothing to the author
		}
		return nil, withLine(err)
	}
	return decode(packed)
}

func withLine(err error) error {
	if thrown, ok := errors.AsType[*js.Exception](err); ok && thrown.Line > 0 {
		return fmt.Errorf("%w [line %d]", err, thrown.Line)
	}
	return err
}

package nightherd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A NodeType is a kind of node that is written in Go. Given in [Options.Types], it can be used in
// graphs and in files. It runs in the program itself, with no sandbox.
//
// Only a program that has the type can resume an execution that uses it. The nightherd command
// and its server show such an execution, and can decide or cancel it.
type NodeType struct {
	// Name is what a node has as its type: letters, digits, "_" and "-". It hides a built-in type
	// with the same short name.
	Name string
	// Params names the parameters that a node may have. Any other is refused.
	Params []string
	// Trusted vouches that Run gives nothing from outside, such as a request or an issue's text.
	// Its items are then as trusted as its input. Otherwise they are untrusted data, which is
	// refused as a command, a path or a host.
	Trusted bool

	// Run is called for each input item, in order. Executions that run at once call it at once.
	//
	// What it returns is encoded as by encoding/json. An object is an item, an array of objects
	// is several, and nil is none. An error, a panic or a string that is not UTF-8 fails the step,
	// subject to the node's settings "retryOnFail" and "onError". It should return soon after the
	// context has ended.
	//
	// A call that has succeeded is recorded, and is not repeated on resuming. One that has failed or
	// was cut short is; see [Call.Attempt].
	Run func(ctx context.Context, call *Call) (any, error)
}

// A Call is what a [NodeType] is given for one input item.
type Call struct {
	// Execution is the execution's id, and Node is the name of the node.
	Execution, Node string
	// Item is the input item, and Params the node's parameters with their expressions evaluated.
	// Each is a JSON object.
	Item, Params json.RawMessage
	// Attempt is 1 at first. It grows with each try under "retryOnFail", and when an execution is
	// resumed in this step, which may skip numbers. Above 1, part of the work may be done.
	Attempt int

	mu sync.Mutex
	// report is nil once Run has returned.
	report func(node.Event)
}

// Logf adds a line to the execution's log, and to its events.
func (c *Call) Logf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.report != nil {
		c.report(node.Event{Kind: node.Log, Text: fmt.Sprintf(format, args...)})
	}
}

// closeLog drops what is logged from now on, by a goroutine that Run has left behind.
func (c *Call) closeLog() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report = nil
}

// nodeTypeError marks an error that a [NodeType] has returned, so that the caller can get it back.
type nodeTypeError struct{ error }

// convertTypes checks a program's node types, and returns them as the engine has them.
func convertTypes(types []NodeType) (node.Types, error) {
	var converted node.Types
	for _, t := range types {
		if err := t.check(converted); err != nil {
			return nil, fmt.Errorf("node type %q: %w", t.Name, err)
		}
		converted = append(converted, t.convert())
	}
	return converted, nil
}

func (t NodeType) check(others node.Types) error {
	switch {
	case !regexp.MustCompile(`^[\w-]+$`).MatchString(t.Name):
		return errors.New(`a name is made of letters, digits, "_" and "-"`)
	case others.Find(t.Name) != nil:
		return errors.New("another has this name")
	case t.Run == nil:
		return errors.New("it has no Run")
	case slices.Contains(t.Params, node.TrustInput):
		return fmt.Errorf("%s is a parameter of every node, and cannot be its own", node.TrustInput)
	default:
		return nil
	}
}

func (t NodeType) convert() *node.Type {
	converted := &node.Type{Name: t.Name, Versions: []float64{1}, Effects: true, Run: t.runStep}
	if t.Trusted {
		converted.Flow = node.Mixes
	} else {
		converted.Flow = node.Makes
		converted.Permissions = node.Gives("the output of")
	}
	for _, name := range t.Params {
		converted.Params = append(converted.Params, node.Param{Name: name, Kind: node.Any})
	}
	return converted
}

// runStep calls Run for each of a step's items, one at a time.
func (t NodeType) runStep(ctx context.Context, step *node.Call) (node.Outputs, error) {
	const concurrency = 1
	return step.WorkItems(ctx, len(step.Input), concurrency, func(i int, args node.Args) (node.ItemsTask, error) {
		// The tries before a resume are not recorded, so count as many as there can have been.
		attempt := (step.Attempt - 1) * step.Node.Tries
		return func(ctx context.Context, _ string) ([]value.Item, error) {
			attempt++
			call := &Call{
				Execution: step.Execution,
				Node:      step.Node.Name,
				Item:      json.RawMessage(value.JSON(step.Input[i].JSON)),
				Params:    json.RawMessage(value.JSON(args.Object)),
				Attempt:   attempt,
				report:    step.Report,
			}
			defer call.closeLog()
			return t.runInOwnGoroutine(ctx, call)
		}, nil
	})
}

// runInOwnGoroutine keeps Run away from the engine's goroutine. The program could not recover from
// a panic there, and runtime.Goexit, as from t.Fatal in a test, would look like success.
func (t NodeType) runInOwnGoroutine(ctx context.Context, call *Call) (items []value.Item, err error) {
	// This error remains only after runtime.Goexit.
	err = node.Permanent(errors.New("its goroutine ended without a result"))
	var running sync.WaitGroup
	running.Go(func() {
		defer func() {
			if p := recover(); p != nil {
				err = node.Permanent(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
			}
		}()
		items, err = t.runItem(ctx, call)
	})
	running.Wait()
	return items, err
}

// runItem calls Run, and turns its result into items.
func (t NodeType) runItem(ctx context.Context, call *Call) ([]value.Item, error) {
	result, err := t.Run(ctx, call)
	if err != nil {
		return nil, nodeTypeError{err}
	}
	content, err := encode("result", result)
	if err != nil {
		return nil, node.Permanent(fmt.Errorf("encode its %w", err))
	}
	if content == nil {
		return nil, nil
	}
	// A result has the same forms as the input of a manual trigger.
	items, err := node.ByHand.Items(content)
	if err != nil {
		return nil, node.Permanent(fmt.Errorf("its result must be an object or an array of objects, and is %s", value.Describe(content)))
	}
	return items, nil
}

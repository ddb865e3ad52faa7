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

// A Call is one item's turn at a [NodeType].
type Call struct {
	// Execution is its id, and Node the name of the node.
	Execution, Node string
	// Item is the input item, and Params the node's parameters with their expressions evaluated.
	// Each is a JSON object.
	Item, Params json.RawMessage
	// Attempt is 1 at first. It grows with each try under "retryOnFail", and when an execution is
	// resumed in this step, which may skip numbers. Above 1, part of the work may be done.
	Attempt int

	mu     sync.Mutex
	report func(node.Event) // nil once Run has returned
}

// Logf adds a line to the execution's log, and to its events.
func (c *Call) Logf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.report != nil {
		c.report(node.Event{Kind: node.Log, Text: fmt.Sprintf(format, args...)})
	}
}

func (c *Call) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report = nil
}

// ownError is one that a [NodeType] has returned.
type ownError struct{ error }

// describe returns the types as the engine has them.
func describe(types []NodeType) (described node.Types, _ error) {
	for _, t := range types {
		switch {
		case !regexp.MustCompile(`^[\w-]+$`).MatchString(t.Name):
			return nil, fmt.Errorf(`node type %q: a name is made of letters, digits, "_" and "-"`, t.Name)
		case described.Find(t.Name) != nil:
			return nil, fmt.Errorf("node type %q: another has this name", t.Name)
		case t.Run == nil:
			return nil, fmt.Errorf("node type %q: it has no Run", t.Name)
		case slices.Contains(t.Params, node.TrustInput):
			return nil, fmt.Errorf("node type %q: %s is a parameter of every node, and cannot be its own", t.Name, node.TrustInput)
		}
		d := &node.Type{Name: t.Name, Versions: []float64{1}, Effects: true, Flow: node.Makes, Permissions: node.Gives("the output of"), Run: t.step}
		if t.Trusted {
			d.Flow, d.Permissions = node.Mixes, nil
		}
		for _, name := range t.Params {
			d.Params = append(d.Params, node.Param{Name: name, Kind: node.Any})
		}
		described = append(described, d)
	}
	return described, nil
}

func (t NodeType) step(ctx context.Context, step *node.Call) (node.Outputs, error) {
	return step.WorkItems(ctx, len(step.Input), 1, func(i int, args node.Args) (node.ItemsTask, error) {
		attempt := (step.Attempt - 1) * step.Node.Tries // as many as there can have been
		return func(ctx context.Context, _ string) ([]value.Item, error) {
			attempt++
			call := &Call{
				Execution: step.Execution, Node: step.Node.Name, Attempt: attempt, report: step.Report,
				Item: json.RawMessage(value.JSON(step.Input[i].JSON)), Params: json.RawMessage(value.JSON(args.Object)),
			}
			defer call.end()
			return t.attempt(ctx, call)
		}, nil
	})
}

// attempt gives Run a goroutine of its own. Nobody could recover from a panic in the engine's, and
// runtime.Goexit there, as from t.Fatal in a test, would look like success.
func (t NodeType) attempt(ctx context.Context, call *Call) (items []value.Item, err error) {
	err = node.Permanent(errors.New("its goroutine ended without a result"))
	var running sync.WaitGroup
	running.Go(func() {
		defer func() {
			if p := recover(); p != nil {
				err = node.Permanent(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
			}
		}()
		items, err = t.items(ctx, call)
	})
	running.Wait()
	return items, err
}

func (t NodeType) items(ctx context.Context, call *Call) (items []value.Item, _ error) {
	result, err := t.Run(ctx, call)
	if err != nil {
		return nil, ownError{err}
	}
	content, err := encode("result", result)
	if err != nil {
		return nil, node.Permanent(fmt.Errorf("encode its %w", err))
	} else if content == nil {
		return nil, nil
	} else if items, err = node.ByHand.Items(content); err != nil {
		return nil, node.Permanent(fmt.Errorf("its result must be an object or an array of objects, and is %s", value.Describe(content)))
	}
	return items, nil
}

package expr

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/nightherd-dev/nightherd/internal/blob"
	"github.com/nightherd-dev/nightherd/internal/js"
	"github.com/nightherd-dev/nightherd/internal/value"
)

//go:embed prelude.js
var prelude string

// Default stands for an output or run that a script did not name.
const Default = -1

// MaxContent is the size of the largest file whose content a script may read.
const MaxContent = 64 << 20

// Scope is what the scripts of one step can see.
type Scope interface {
	// Input returns the step's input items.
	Input() []value.Item
	// Items returns what another node gave on one output of one run.
	Items(node string, output, run int) ([]value.Item, error)
	// Ancestor returns the item of another node that an input item descends from.
	Ancestor(node string, index int) (value.Item, error)
	// Runs returns how often a node has run.
	Runs(node string) (int, error)
	// Credential returns the fields of the step's credential of a type.
	Credential(typ string) (*value.Object, error)
	// Facts returns an object with the values of $workflow, $execution,
	// $prevNode and $runIndex.
	Facts() *value.Object
	// Blobs returns the content of the items' binary data.
	Blobs() blob.Store
	// Log takes a line that a script printed.
	Log(line string)
}

// realm is a JavaScript runtime that has n8n's variables.
type realm struct {
	runtime *js.Runtime
	scope   Scope

	// refusal is the last error that a variable threw. n8n swallows the errors
	// of JavaScript itself, but not these.
	refusal error
}

func newRealm(ctx context.Context, limits js.Limits) (*realm, error) {
	runtime, err := js.New(limits)
	if err != nil {
		return nil, err
	}
	r := &realm{runtime: runtime}
	err = runtime.Expose("__ask", func(args []any) (any, error) {
		answer, err := r.answer(question(args))
		if err != nil {
			r.refusal = err
			return nil, err
		}
		return value.JSON(answer), nil
	})
	if err == nil {
		_, err = runtime.Call(ctx, prelude)
	}
	if err != nil {
		runtime.Close()
		return nil, err
	}
	return r, nil
}

// question is the arguments of a call to __ask, which any script can make.
type question []any

func (q question) text(i int) string {
	if i >= len(q) {
		return ""
	}
	s, _ := q[i].(string)
	return s
}

func (q question) number(i int) int {
	if i < len(q) {
		if n, ok := q[i].(int); ok {
			return n
		}
	}
	return Default
}

func (r *realm) answer(q question) (any, error) {
	switch q.text(0) {
	case "input":
		return value.Wrapped(r.scope.Input()), nil
	case "item":
		if i, input := q.number(1), r.scope.Input(); i >= 0 && i < len(input) {
			return input[i].Wrapped(), nil
		}
		return value.NewObject("json", nil), nil
	case "content":
		return r.content(q.text(1))
	case "count":
		return value.Int(len(r.scope.Input())), nil
	case "items":
		items, err := r.scope.Items(q.text(1), q.number(2), q.number(3))
		return value.Wrapped(items), err
	case "ancestor":
		item, err := r.scope.Ancestor(q.text(1), q.number(2))
		return item.Wrapped(), err
	case "runs":
		runs, err := r.scope.Runs(q.text(1))
		return value.Int(runs), err
	case "credential":
		return r.scope.Credential(q.text(1))
	case "facts":
		return r.scope.Facts(), nil
	case "log":
		r.scope.Log(q.text(1))
		return nil, nil
	}
	return nil, errors.New(q.text(1)) // "refuse"
}

// content returns binary data in base64.
func (r *realm) content(id string) (string, error) {
	size, err := r.scope.Blobs().Size(id)
	if err != nil {
		return "", err
	}
	if size > MaxContent {
		return "", fmt.Errorf("a script can read binary data of up to %d MiB, and this has %d MiB; it can still pass it on or rename it", MaxContent>>20, size>>20)
	}
	data, err := os.ReadFile(r.scope.Blobs().Path(id))
	return base64.StdEncoding.EncodeToString(data), err
}

// decode converts what the prelude's pack function made of a result.
func decode(packed any) (any, error) {
	switch v := packed.(type) {
	case nil:
		return value.Undefined{}, nil
	case bool:
		return v, nil
	case int:
		return value.Int(v), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, nil
		}
		return value.Float(v), nil
	case string:
		if len(v) > 0 && v[0] == 's' {
			return v[1:], nil
		}
		return value.Parse(v)
	}
	return nil, fmt.Errorf("JavaScript gave a %T", packed)
}

package expr

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// modules holds the prelude and what it loads. Each file is one function.
//
//go:embed lib/*.js
var modules embed.FS

// realm is a JavaScript runtime that has n8n's variables.
type realm struct {
	runtime js.Runtime
	limits  js.Limits
	scope   Scope
	// ctx is the context of the call in progress, for the requests that its script makes.
	ctx context.Context

	// hostError is the last error that Go gave a script, through one of n8n's variables or
	// methods. n8n swallows the errors of JavaScript itself, but not these.
	hostError error

	// noRoom is set once a request has met a limit on memory. It fails the call, even if the script catches it.
	noRoom error

	// large has the values that scripts have handles for, from firstHandle on. See large.go.
	large       []any
	firstHandle int

	// changed is set once a script may have left something behind. Until then, readOnly holds the
	// expressions that have been evaluated. See reuse.go.
	changed  bool
	readOnly map[string]bool
}

// boot runs the prelude, and gives it the function that loads modules. It deletes __again, so
// that scripts cannot fill the process's bytecode cache with sources of their own. Modules run
// through eval, so that their line numbers are not mistaken for the script's in an error.
const boot = `const source = __source, again = __again; delete globalThis.__again;
	const read = (name) => { const text = source(name); return again(text) ? __value : (0, eval)(text) };
	read("prelude")(read)`

// newRealm starts a realm. setUp is the source of a function that is then called in it.
func newRealm(ctx context.Context, limits js.Limits, setUp string) (*realm, error) {
	runtime, err := js.New(limits)
	if err != nil {
		return nil, err
	}
	r := &realm{runtime: runtime, limits: limits, readOnly: map[string]bool{}}
	if err := r.boot(ctx, setUp); err != nil {
		runtime.Close()
		return nil, err
	}
	return r, nil
}

func (r *realm) boot(ctx context.Context, setUp string) error {
	if err := r.runtime.Expose("__ask", r.answerAsJSON); err != nil {
		return err
	}
	if err := r.runtime.Expose("__source", moduleSource); err != nil {
		return err
	}
	_, err := r.runtime.Call(ctx, `() => { `+boot+`; (`+setUp+`)() }`)
	return err
}

func moduleSource(args []any) (any, error) {
	source, err := modules.ReadFile("lib/" + request(args).text(0) + ".js")
	return string(source), err
}

// answerAsJSON is the global __ask. It answers a script's request in JSON.
func (r *realm) answerAsJSON(args []any) (any, error) {
	work := r.limits.Pool.Open()
	defer work.Release()
	answer, err := r.answerWithin(work, request(args))
	if err != nil {
		r.hostError = err
		if memory.IsLimit(err) {
			r.noRoom = err
		}
		return nil, err
	}
	return value.JSON(answer), nil
}

// answerWithin takes from the account the memory that a request will need, and then answers it.
func (r *realm) answerWithin(work *memory.Account, req request) (any, error) {
	// Data is copied about this many times between JavaScript and its use.
	const copies = 4
	var bytes int64
	for i := range req {
		bytes += value.ParsedSize(req.text(i)) + copies*int64(len(req.text(i)))
	}
	if req.text(0) == "content" && r.scope != nil {
		size, _ := r.scope.Blobs().Size(req.text(1)) // The answer reports a failure.
		bytes += copies * min(size, maxContent)
	}
	if err := work.TakeIfLarge(bytes); err != nil {
		return nil, err
	}
	return r.answer(req)
}

// call is [js.Runtime.Call], except that an error from Go which the script did not catch is
// returned as itself, and not as an exception.
func (r *realm) call(ctx context.Context, source string, args ...any) (any, error) {
	r.changed = true
	return r.callReadOnly(ctx, source, args...)
}

// callReadOnly is [realm.call] for a function that leaves nothing behind, unless it is cut short.
func (r *realm) callReadOnly(ctx context.Context, source string, args ...any) (any, error) {
	r.ctx = ctx
	wasChanged := r.changed
	r.changed = true // This stays after a panic.
	result, err := r.runtime.Call(ctx, source, args...)
	r.changed = wasChanged || err != nil || r.noRoom != nil
	if r.noRoom != nil {
		return nil, r.noRoom
	}
	thrown, ok := errors.AsType[*js.Exception](err)
	if ok && r.hostError != nil && strings.Contains(thrown.Message, r.hostError.Error()) {
		return nil, r.hostError
	}
	return result, err
}

// unpack converts a result from the form that pack, in lib/prelude.js, gives it.
func (r *realm) unpack(packed any) (Part, error) {
	switch v := packed.(type) {
	case nil:
		return Part{Value: value.Undefined{}}, nil
	case bool:
		return Part{Value: v}, nil
	case int:
		return Part{Value: value.Int(v)}, nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return Part{}, nil // JSON writes these as null.
		}
		return Part{Value: value.Float(v)}, nil
	case string:
		return r.unpackString(v)
	}
	return Part{}, fmt.Errorf("JavaScript gave a %T", packed)
}

// unpackString reads one of three forms: "s" and a string, plain JSON, or "u" and a JSON pair.
// The pair stands for a value that JSON cannot hold, and has its JSON form and its text.
func (r *realm) unpackString(packed string) (Part, error) {
	if text, ok := strings.CutPrefix(packed, "s"); ok {
		return Part{Value: text}, nil
	}
	json, isPair := strings.CutPrefix(packed, "u")
	// A script that holds little can give JSON that takes very much, as with a list of one object again and again.
	parsing := r.limits.Pool.Open()
	defer parsing.Release()
	if err := parsing.TakeIfLarge(value.ParsedSize(json)); err != nil {
		return Part{}, err
	}
	v, err := value.Parse(json)
	if pair, _ := v.([]any); isPair && len(pair) == 2 {
		return Part{Value: pair[0], nonJSONText: new(value.Text(pair[1]))}, nil
	}
	return Part{Value: v}, err
}

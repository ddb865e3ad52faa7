package expr

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// modules holds the prelude and what it loads. Each file is one function.
//
//go:embed lib/*.js
var modules embed.FS

// realm is a JavaScript runtime that has n8n's variables.
type realm struct {
	runtime js.Runtime
	scope   Scope
	ctx     context.Context // of the call under way, for what a script asks

	// refusal is the last error that a variable or method threw. n8n swallows the
	// errors of JavaScript itself, but not these.
	refusal error
}

// boot gives the prelude its way to modules, which scripts cannot feed with sources of their own.
// Through eval, a module's lines are not taken for the script's.
const boot = `const source = __source, again = __again; delete globalThis.__again;
	const read = (name) => { const text = source(name); return again(text) ? __value : (0, eval)(text) };
	read("prelude")(read)`

// newRealm starts a realm, and calls setUp in it.
func newRealm(ctx context.Context, limits js.Limits, setUp string) (*realm, error) {
	runtime, err := js.New(limits)
	if err != nil {
		return nil, err
	}
	r := &realm{runtime: runtime}
	err = errors.Join(runtime.Expose("__ask", r.ask), runtime.Expose("__source", moduleSource))
	if err == nil {
		_, err = runtime.Call(ctx, `() => { `+boot+`; (`+setUp+`)() }`)
	}
	if err != nil {
		runtime.Close()
		return nil, err
	}
	return r, nil
}

func moduleSource(args []any) (any, error) {
	source, err := modules.ReadFile("lib/" + question(args).text(0) + ".js")
	return string(source), err
}

// ask answers in JSON.
func (r *realm) ask(args []any) (any, error) {
	answer, err := r.answer(question(args))
	if err != nil {
		r.refusal = err
		return nil, err
	}
	return value.JSON(answer), nil
}

// call is [js.Runtime.Call], but a refusal that the script did not catch comes
// back as itself.
func (r *realm) call(ctx context.Context, source string, args ...any) (any, error) {
	r.ctx = ctx
	result, err := r.runtime.Call(ctx, source, args...)
	if thrown, ok := errors.AsType[*js.Exception](err); ok && r.refusal != nil && strings.Contains(thrown.Message, r.refusal.Error()) {
		return nil, r.refusal
	}
	return result, err
}

// unpack converts what the prelude made of a result.
func unpack(packed any) (part Part, err error) {
	switch v := packed.(type) {
	case nil:
		part.Value = value.Undefined{}
	case bool:
		part.Value = v
	case int:
		part.Value = value.Int(v)
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			part.Value = value.Float(v)
		}
	case string:
		if text, ok := strings.CutPrefix(v, "s"); ok {
			return Part{Value: text}, nil
		}
		json, unusual := strings.CutPrefix(v, "u")
		part.Value, err = value.Parse(json)
		if pair, _ := part.Value.([]any); unusual && len(pair) == 2 {
			part = Part{Value: pair[0], unusual: new(value.Text(pair[1]))}
		}
	default:
		err = fmt.Errorf("JavaScript gave a %T", packed)
	}
	return part, err
}

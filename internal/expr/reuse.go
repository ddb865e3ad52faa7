package expr

import (
	"context"
	"slices"
	"strings"
	"sync"

	ecma "github.com/tdewolff/parse/v2/js"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
)

// Starting and closing a realm costs as much as all the rest of a short execution. But a script can
// change globals and prototypes, and no execution may see what another has done. So a realm is handed
// on only if all its expressions were read-only: of a form that cannot change anything. Most are.

const (
	// maxIdleRealms is how many realms wait for their next execution.
	maxIdleRealms = 8
	// These bound the memory that other workflows' compiled expressions take in a realm.
	maxReadOnlyLength = 1000
	maxReadOnlyCount  = 500
)

// idleRealms holds the realms for expressions that nobody is using.
var idleRealms realmPool

type realmPool struct {
	mu     sync.Mutex
	realms []*realm
}

// take returns a realm for expressions that is as good as new. The caller must give it back.
func (p *realmPool) take(ctx context.Context, limits js.Limits) (*realm, error) {
	if r := p.takeIdle(limits); r != nil {
		return r, nil
	}
	return newRealm(ctx, limits, "__expressions")
}

func (p *realmPool) takeIdle(limits js.Limits) *realm {
	if limits.Isolate != nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, r := range slices.Backward(p.realms) {
		if r.limits.Time == limits.Time && r.limits.Memory == limits.Memory && r.limits.Pool == limits.Pool {
			p.realms = slices.Delete(p.realms, i, i+1)
			return r
		}
	}
	return nil
}

// giveBack keeps a realm for another execution if that is safe, and otherwise closes it.
func (p *realmPool) giveBack(r *realm) {
	if r.changed || r.limits.Isolate != nil || r.enter(context.Background(), nil) != nil {
		r.runtime.Close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.realms) == maxIdleRealms {
		p.realms[0].runtime.Close()
		p.realms = slices.Delete(p.realms, 0, 1)
	}
	p.realms = append(p.realms, r)
}

// enter makes the realm forget the data of the last step, and answer from scope.
func (r *realm) enter(ctx context.Context, scope Scope) error {
	_, err := r.callReadOnly(ctx, "__enter")
	r.scope = scope
	r.hostError = nil
	r.forgetHandles()
	return err
}

// callExpression calls the function that was made of an expression.
func (r *realm) callExpression(ctx context.Context, expression, function string, args ...any) (any, error) {
	if r.changed {
		return r.call(ctx, function, args...)
	}
	if !r.readOnly[expression] {
		if len(r.readOnly) == maxReadOnlyCount || !isReadOnly(expression) {
			return r.call(ctx, function, args...)
		}
		r.readOnly[expression] = true
	}
	return r.callReadOnly(ctx, function, args...)
}

// readOnlyMethods change nothing, and call none of their arguments.
var readOnlyMethods = []string{
	"at", "endsWith", "includes", "indexOf", "join", "lastIndexOf", "padEnd", "padStart", "slice", "split", "startsWith",
	"substring", "toFixed", "toLowerCase", "toString", "toUpperCase", "trim", "trimEnd", "trimStart",
}

// isReadOnly reports whether an expression has only $json, constants, properties, operators that assign
// nothing, and calls of [readOnlyMethods]. It can then make no function and no object, so those names
// can only lead to the language's own methods. Comments and regular expressions are left out too, since
// they are where our lexer could read the source differently from QuickJS.
func isReadOnly(expression string) bool {
	if len(expression) > maxReadOnlyLength {
		return false
	}
	var previous token
	afterMethod := false
	depth := 0
	for t := range scan(expression) {
		if strings.Trim(t.space, spaces) != "" {
			return false
		}
		isCall := t.kind == ecma.OpenParenToken && (previous.endsOperand || previous.isDot())
		isProperty := previous.isDot() && t.isPlainName()
		if t.kind == ecma.OpenParenToken {
			depth++
		}
		if t.kind == ecma.CloseParenToken {
			depth--
		}
		switch {
		case t.kind == ecma.ErrorToken:
			return t.text == ""
		case depth < 0: // It would break out of the function that is made of it, and could have another called instead.
			return false
		case isCall && !afterMethod:
			return false
		case !isProperty && !isReadOnlyToken(t):
			return false
		}
		afterMethod = isProperty && slices.Contains(readOnlyMethods, t.text)
		previous = t
	}
	return false
}

func isReadOnlyToken(t token) bool {
	switch t.text {
	case "$json", "true", "false", "null", "undefined", "typeof",
		"(", ")", "[", "]", ".", "?.", ",", "?", ":",
		"+", "-", "*", "/", "%", "**", "!", "&&", "||", "??",
		"==", "!=", "===", "!==", "<", "<=", ">", ">=":
		return true
	}
	return t.kind == ecma.StringToken || ecma.IsNumeric(t.kind)
}

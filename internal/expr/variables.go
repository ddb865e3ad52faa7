package expr

import (
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Variables is what the operator offers to every workflow.
type Variables struct {
	// Vars is $vars.
	Vars *value.Object
	// Env holds each name that $env may read, with its text, or nil if it is not
	// set, or an error that says why it cannot be given after all.
	Env map[string]any
	// Source names where these are settled, for messages.
	Source string
}

// LookupEnv returns what [Scope.Env] does.
func (v Variables) LookupEnv(name string) (any, error) {
	text, allowed := v.Env[name]
	if !allowed {
		return nil, guard.Refusef("$env.%s is not allowed; list %[1]s under env.allow, or env.secret to have it redacted, in %s", name, v.Source)
	}
	if err, refused := text.(error); refused {
		return nil, err
	}
	return text, nil
}

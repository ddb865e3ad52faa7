package expr

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Variables is what the operator offers to every workflow.
type Variables struct {
	// Vars is $vars.
	Vars *value.Object
	// Env has an entry for each name that $env may read. The entry is the variable's text, nil if
	// it is not set, or an error that says why it cannot be read after all.
	Env map[string]any
	// ResumeURL returns $execution.resumeUrl for an execution. It is nil where none can be resumed.
	ResumeURL func(ctx context.Context, executionID string) (string, error)
	// Source names the file where these are configured, for messages.
	Source string
}

// LookupEnv implements [Scope.Env].
func (v Variables) LookupEnv(name string) (any, error) {
	text, allowed := v.Env[name]
	if !allowed {
		const format = "$env.%s is not allowed; list %[1]s under env.allow, or env.secret to have it redacted, in %s"
		return nil, guard.Refusef(format, name, v.Source)
	}
	if err, refused := text.(error); refused {
		return nil, err
	}
	return text, nil
}

// Package guard marks the errors with which nightherd refuses to do what a step asks.
//
// A guard is any of the protections: the rules for untrusted data, restricted mode, the sandbox's
// rules for mounts, the check of addresses, and so on. A refusal differs from an ordinary failure
// in two ways. It is not retried, and a node's onError setting does not pass over it: unless the
// node has an error output with a wire, the execution fails.
//
// The mark survives wrapping with %w, so a guard only has to set it where it makes its error.
package guard

import (
	"errors"
	"fmt"
)

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refuse marks err as a guard's refusal. Its text stays the same, and nil stays nil.
func Refuse(err error) error {
	if err == nil {
		return nil
	}
	return refusal{err}
}

// Refusef is [fmt.Errorf] for a guard's refusal.
func Refusef(format string, args ...any) error {
	return Refuse(fmt.Errorf(format, args...))
}

// IsRefusal reports whether err is a guard's refusal, or wraps one.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

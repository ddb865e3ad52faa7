// Package panics turns a panic into an error. On a goroutine that nobody guards, a bug in the work of one
// step would end the process, and every execution with it.
package panics

import (
	"fmt"
	"runtime/debug"
)

// Catch returns the error of f, or one that describes its panic.
func Catch(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = Describe(p)
		}
	}()
	return f()
}

// Describe returns the error for what recover has given. It must be called by the deferred function, which
// still has the stack.
func Describe(recovered any) error {
	return fmt.Errorf("this is a bug in nightherd: panic: %v\n%s", recovered, debug.Stack())
}

package cli

import (
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/app"
)

// The exit codes.
const (
	exitFailed = 1
	// exitUsage is for bad usage, a bad file or bad settings.
	exitUsage = 2
	// exitWaiting is for an execution that has been left waiting, and can be resumed.
	exitWaiting   = 3
	exitCancelled = 130
	// exitBrokenPipe is what a shell reports for a program that SIGPIPE has ended.
	exitBrokenPipe = 141
)

// exitError is an error that chooses the exit code.
type exitError struct {
	code int
	// err is nil if the command has already printed all that there is to say.
	err error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

// badInput marks an error as a mistake in what the user gave.
func badInput(err error) error {
	return &exitError{code: exitUsage, err: err}
}

// exitSilently ends the command with a code, and prints nothing more.
func exitSilently(code int) error {
	return &exitError{code: code}
}

// asExitError gives an exit code to an error that has not chosen one.
func asExitError(err error) *exitError {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit
	}
	if _, ok := errors.AsType[app.SettingsError](err); ok {
		return &exitError{code: exitUsage, err: err}
	}
	return &exitError{code: exitFailed, err: err}
}

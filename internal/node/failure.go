package node

import (
	"errors"

	"github.com/nightherd-dev/nightherd/internal/panics"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Failure is an error with instructions for the engine.
type Failure struct {
	Err error
	// Permanent means that trying again cannot help.
	Permanent bool
	// Unsettled means that the work may still be going on, on another machine. It is not tried
	// again, and it is reported even if the execution was cancelled.
	Unsettled bool
	// Result holds what is known in spite of the failure. It becomes part of the error's item if
	// the workflow goes on.
	Result *value.Object
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Permanent marks err as one that trying again cannot help.
func Permanent(err error) error { return &Failure{Err: err, Permanent: true} }

// IsPermanent reports whether a step that has returned err must not be tried again.
func IsPermanent(err error) bool {
	if IsPause(err) || guard.IsRefusal(err) || IsFatal(err) {
		return true
	}
	f, ok := errors.AsType[*Failure](err)
	return ok && (f.Permanent || f.Unsettled)
}

type fatalError struct{ error }

// Fatal marks err as one that ends the whole execution, whatever its nodes say about errors. It is for
// the limits that stop a runaway, which would otherwise go on to meet them again for every item.
func Fatal(err error) error { return fatalError{err} }

// IsFatal reports whether no workflow may go on after err.
func IsFatal(err error) bool {
	_, ok := errors.AsType[fatalError](err)
	return ok || memory.IsLimit(err)
}

// CatchPanic must be deferred. It turns a panic into the error that its caller returns. A bug in one
// node then fails that step, and not every execution of the process.
func CatchPanic(err *error) {
	if p := recover(); p != nil {
		*err = Permanent(panics.Describe(p))
	}
}

// IsUnsettled reports whether err is about work that may still be going on.
func IsUnsettled(err error) bool {
	f, ok := errors.AsType[*Failure](err)
	return ok && f.Unsettled
}

// ErrorItem returns the item that stands for the failure of an input item.
func ErrorItem(index int, err error) value.Item {
	json := &value.Object{}
	if f, ok := errors.AsType[*Failure](err); ok {
		json = f.Result.Clone()
	}
	json.Set("error", err.Error())
	item := value.Derive(index, json)
	item.Failed = true
	return item
}

// LooksLikeError reports whether an item has an "error", and at most "message" and "details" beside it.
func LooksLikeError(json *value.Object) bool {
	for key := range json.All() {
		if key != "error" && key != "message" && key != "details" {
			return false
		}
	}
	return value.Truthy(json.Get("error"))
}

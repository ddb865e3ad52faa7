package node

import (
	"errors"
	"strings"
	"time"
)

// Pause is the error with which a step makes its execution wait. The execution then holds no
// process and no memory, and the step is run again when the time has come or its question has been
// decided. A pause is no failure:
// it is not retried, and onError ignores it.
type Pause struct {
	Reason WaitReason
	// Until is when the step is run again. It is zero if only a person ends the wait.
	Until time.Time
	// Detail is the reason as a person reads it, such as "waiting for Codex's usage limit to reset".
	Detail string
	// Alert, if not empty, is news that a person must act on. The error workflow is run with it.
	Alert string
}

func (p *Pause) Error() string { return p.Detail }

// WaitReason says what an execution is waiting for. The values are stored, so they must not change.
type WaitReason string

// The reasons for waiting.
const (
	// WaitForTime is the reason of a Wait node.
	WaitForTime WaitReason = "time"
	// WaitForApproval lasts until a person decides, or the question times out.
	WaitForApproval WaitReason = "approval"
	// WaitForUsageLimit lasts until an agent's usage limit resets.
	WaitForUsageLimit WaitReason = "usage_limit"
	// WaitForAccount lasts until the vendor accepts an agent's login or key again.
	WaitForAccount WaitReason = "account"
	// WaitForWorker lasts until another process takes the execution on.
	WaitForWorker WaitReason = "worker"
)

// IsPause reports whether err is a [*Pause].
func IsPause(err error) bool {
	_, ok := errors.AsType[*Pause](err)
	return ok
}

// sooner returns whichever of two pauses ends first, with the alert of either. The first may be nil.
func sooner(first, second error) error {
	chosen, _ := errors.AsType[*Pause](first)
	other, _ := errors.AsType[*Pause](second)
	if chosen == nil {
		return second
	}
	if other.endsBefore(chosen) {
		chosen, other = other, chosen
	}
	merged := *chosen
	merged.Alert = strings.TrimSpace(chosen.Alert + "\n" + other.Alert)
	return &merged
}

func (p *Pause) endsBefore(other *Pause) bool {
	return !p.Until.IsZero() && (other.Until.IsZero() || p.Until.Before(other.Until))
}

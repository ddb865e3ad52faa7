// Package hold keeps queued executions from failing one after another when a vendor refuses the
// login or key that they all need.
//
// The first step that is refused opens a hold on its account, and pauses. Later steps that need the
// same account join the hold without starting their agent. Holds are stored, so all workers share
// them, and they survive a restart.
//
// Nothing here calls a vendor. To learn whether an account works again, [Watch] wakes one held
// execution, whose step then runs its agent as usual. That is called a probe. If the model answers,
// the step releases the hold, which wakes all the others. If not, the step joins the hold again.
package hold

import (
	"context"
	"time"
)

// The time between two probes of an unchanged account grows with the age of its hold, within these bounds.
const (
	minProbeInterval = 15 * time.Second
	maxProbeInterval = 5 * time.Minute
)

// Account is a login or key that pays for model calls.
type Account struct {
	// Name identifies the account, and is shown to people, as in `the credential "work"`.
	Name string
	// Source says where the secret is, so that a worker can look for a new one.
	Source Source
}

// Source says where the secret of an account is. It is stored as JSON.
type Source struct {
	// CredentialType is empty unless the account is a stored credential.
	CredentialType string `json:"credentialType,omitempty"`
	CredentialName string `json:"credentialName,omitempty"`

	// The other fields describe a login, or a key in the environment, on one machine.
	Machine string `json:"machine,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Model   string `json:"model,omitempty"`
	FromEnv bool   `json:"fromEnv,omitempty"`
}

// Hold records that a vendor refuses an account.
type Hold struct {
	Account
	// Fingerprint is a short hash of the secret that was refused last.
	Fingerprint string
	// Kind and Problem describe the latest refusal. Kind is "auth" or "credit", and Problem ends with the remedy.
	Kind, Problem string

	// Opened tells this hold from an earlier one on the same account.
	Opened    time.Time
	NextProbe time.Time
	// Probing is set from the moment that an execution is woken until the next refusal.
	Probing bool
}

// New returns the hold for an account that has just been refused.
func New(account Account, fingerprint, kind, problem string) Hold {
	now := time.Now().Truncate(time.Millisecond)
	return Hold{
		Account:     account,
		Fingerprint: fingerprint,
		Kind:        kind,
		Problem:     problem,
		Opened:      now,
		NextProbe:   now.Add(minProbeInterval),
	}
}

// Waiter is one item of one step that waits for a hold to be released.
type Waiter struct {
	Execution, Step string
	Item            int
}

// Store keeps holds. Each method is one transaction.
type Store interface {
	// RunsOnWorkers reports whether an execution belongs to the workers' queue. Only those are held.
	RunsOnWorkers(ctx context.Context, execution string) (bool, error)

	// Holds lists the open holds.
	Holds(ctx context.Context) ([]Hold, error)
	// OpenHold stores a refusal. If the account is on hold already, that hold keeps its times.
	OpenHold(ctx context.Context, h Hold) error
	// JoinHold adds a waiter to an account's hold and returns the hold, or nil if there is none.
	// The audience names whoever would be told. For each hold, only its first waiter gets isNews.
	JoinHold(ctx context.Context, account string, w Waiter, audience string) (h *Hold, isNews bool, err error)
	// LeaveHold removes a waiter. With probeNow, the next probe is due at once.
	LeaveHold(ctx context.Context, account string, w Waiter, probeNow bool) error
	// ReleaseHold wakes all the waiters of an account's hold, and deletes it.
	ReleaseHold(ctx context.Context, account string) error
	// ProbeHold wakes one waiter and sets the time of the next probe, unless another worker has done so
	// since h was read. It deletes a hold whose executions have all ended.
	ProbeHold(ctx context.Context, h Hold, next time.Time) error
}

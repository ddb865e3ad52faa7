package node

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// Night is what binds an execution that does one task of a night. It is stored with that execution,
// so it holds in whichever process goes on with it.
type Night struct {
	// ID is that of the night's own execution. It is empty for a follow-up, which has only the budget of a task.
	ID string `json:"id"`
	// Budget is for all the tasks together, and TaskBudget for this one.
	Budget     budget.Limit `json:"budget,omitzero"`
	TaskBudget budget.Limit `json:"task_budget,omitzero"`
	// Until is when the last turn may start. It is zero if there is no such time.
	Until time.Time `json:"until,omitzero"`
}

// NightIsOver begins the error for a turn that comes too late. A stored error is only text, so this
// is how a report recognises one.
const NightIsOver = "the night's time is up"

// CheckTime fails once no new turn may start. A nil night has no end.
func (n *Night) CheckTime(now time.Time) error {
	if n == nil || n.Until.IsZero() || now.Before(n.Until) {
		return nil
	}
	return fmt.Errorf("%s: no new turn starts after %s", NightIsOver, n.Until.Format("15:04"))
}

// NightDir returns the folder that the tasks of the execution's night share, or "" if it has no night.
func (c *Call) NightDir() string {
	if c.Night == nil || c.Night.ID == "" {
		return ""
	}
	return SharedDir(filepath.Join(filepath.Dir(c.ExecutionDir), c.Night.ID))
}

// SharedDir returns the folder that the tasks of a night share, given the folder of the night's execution.
func SharedDir(executionDir string) string { return filepath.Join(executionDir, "shared") }

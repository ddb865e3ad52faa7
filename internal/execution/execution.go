// Package execution describes an execution, which is one run of a workflow. It holds the types that
// the command line, the API, the web page and the Go API see. The work is done in the packages below it:
//
//   - service has the verbs (run, start, resume, wait, cancel, decide) that every entrance calls.
//   - definition loads a workflow, and freezes it so that an execution keeps the version it began with.
//   - worker runs executions under leases, and recovers those whose process has died.
//   - journal records each step, so that another process can go on from there.
//   - queue hands executions to workers.
//   - store is the database.
package execution

import (
	"errors"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Execution is one run of a workflow, as it stood when it was read. Its JSON form is documented.
type Execution struct {
	ID       string `json:"id"`
	Workflow string `json:"workflow"`
	// Title is what [TitleOf] gave for its input.
	Title  string `json:"title,omitempty"`
	Status Status `json:"status"`
	// WaitingFor is set only while the status is [Waiting].
	WaitingFor node.WaitReason `json:"waitingFor,omitempty"`
	Origin     Origin          `json:"origin"`
	// Mode is what [Origin.Mode] gives.
	Mode string `json:"mode"`
	// Night is the id of the night of which it does a task, or "".
	Night string `json:"night,omitempty"`
	// Step is the node that is running, or that ran last.
	Step string `json:"step,omitempty"`
	// Detail is the error, or what the execution is waiting for, as a person reads it.
	Detail   string    `json:"detail,omitempty"`
	Worker   string    `json:"worker,omitempty"`
	Created  time.Time `json:"createdAt"`
	Finished time.Time `json:"finishedAt,omitzero"`
	// Wake is when a waiting execution is to go on. It is zero if only a person ends the wait.
	Wake time.Time `json:"wakeAt,omitzero"`

	// Definition is the hash of the frozen workflow.
	Definition string `json:"-"`
	// StartNode is the node at which the execution began.
	StartNode string `json:"-"`
	// Host is the machine on which an execution of a local origin began.
	Host string `json:"-"`
	// Fingerprint, if set, is the same for executions that were asked for the same work. A task of a
	// night loses it when a person cancels that task, so that no night goes on with it.
	Fingerprint string `json:"-"`
	// NoWorker means that it is queued, and that no worker which is alive can take it.
	NoWorker bool `json:"-"`
	// Dismissed means that it has ended, and that a person has said that they have seen how.
	Dismissed bool `json:"-"`
	// PullRequest is the URL of one that a person has opened for its branch after it had ended, or "".
	PullRequest string `json:"-"`
	// InDoubt means that a step with side effects is under way, which must not be repeated unasked.
	InDoubt bool `json:"-"`
	// Epoch rises whenever the execution changes hands. A verb that is given an Execution does
	// nothing if the stored epoch has moved on.
	Epoch int64 `json:"-"`
}

// Due reports whether the execution is waiting, and its time or its decision has come.
func (e Execution) Due() bool {
	return e.Status == Waiting && !e.Wake.IsZero() && !time.Now().Before(e.Wake)
}

// Status is where an execution stands.
type Status string

// The statuses.
const (
	// Queued means that a worker is going to take the execution.
	Queued Status = "queued"
	// Running means that a process holds its lease.
	Running Status = "running"
	// Waiting means that it holds no process until a time or a decision comes.
	Waiting Status = "waiting"
	// Interrupted means that it has lost its process, and only a person may resume it.
	Interrupted Status = "interrupted"

	Success   Status = "success"
	Error     Status = "error"
	Cancelled Status = "cancelled"
)

// Statuses lists every status.
func Statuses() []Status {
	return []Status{Queued, Running, Waiting, Interrupted, Success, Error, Cancelled}
}

// Active reports whether an execution is running or about to run.
func (s Status) Active() bool { return s == Queued || s == Running }

// Ended reports whether an execution is over, unless someone resumes it.
func (s Status) Ended() bool { return s == Success || s == Error || s == Cancelled }

// Origin is the entrance through which an execution came. The values are stored.
type Origin string

// The origins.
const (
	FromCommandLine Origin = "cli"
	FromGoProgram   Origin = "go"
	// FromN8N is one step of a workflow that n8n is running. Its credentials are never stored, so
	// only the process that began it can go on with it.
	FromN8N Origin = "n8n"
	// FromAPI is a request to a server's API or web page.
	FromAPI      Origin = "api"
	FromWebhook  Origin = "webhook"
	FromSchedule Origin = "schedule"
)

// Local reports whether an execution needs the folder and the logins of the user who began it.
// Such an execution stays on its machine, and no worker takes it from the queue.
func (o Origin) Local() bool { return o == FromCommandLine || o == FromGoProgram || o == FromN8N }

// Mode returns the word for the origin that n8n's variable $execution.mode follows.
func (o Origin) Mode() string {
	switch o {
	case FromGoProgram:
		return "cli"
	case FromN8N:
		return "step"
	case FromSchedule:
		return "trigger"
	}
	return string(o)
}

// Outcome is an execution at the point where it has ended, or has had to wait.
type Outcome struct {
	Execution
	// Items is what the last step gave, if the execution has succeeded. Its secrets are masked.
	Items []value.Item
	// FailedItem is what is known of the item that it has failed on, if that happened in this process.
	FailedItem *value.Object
	// Cause is the error that it has failed with, if that happened in this process. It may hold secrets.
	Cause error
}

// Filter chooses executions. A field that is left empty chooses all.
type Filter struct {
	Workflow string
	// Namespace is how the workflow's name begins. It must be ASCII.
	Namespace string
	Status    Status
	Origin    Origin
	// Night and Fingerprint are as in an [Execution].
	Night, Fingerprint string
	// AbbreviatedID chooses those whose id it [Abbreviates].
	AbbreviatedID string
	// Before and After are ids. Ids sort by time, so they bound a page or a period.
	Before, After string
	Limit         int
}

// Worker is a live process that takes executions from the queue.
type Worker struct {
	Name    string   `json:"name"`
	Labels  []string `json:"labels"`
	Running int      `json:"running"`
	// Draining means that it is finishing its steps, and takes no more.
	Draining bool      `json:"draining,omitempty"`
	Seen     time.Time `json:"seenAt"`
}

// The errors that callers branch on. Each comes wrapped in a message that says more.
var (
	// ErrConflict is for a request that the execution's status rules out.
	ErrConflict = errors.New("its status does not allow that")
	// ErrBacklog is for a workflow that has too many executions queued.
	ErrBacklog = errors.New("too many executions are queued")
	// ErrDecided is for a decision that comes too late.
	ErrDecided = errors.New("it is no longer open")
	// ErrAmbiguous is for an id that could mean several approvals.
	ErrAmbiguous = errors.New("the id is ambiguous")
)

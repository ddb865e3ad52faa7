package nightherd

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"
)

// CommandResult is the item that a command's node gives. For the fields that it lacks, or if
// "outputFormat" is set, decode into a struct of your own. Do not embed it there: its UnmarshalJSON
// would take the whole item.
type CommandResult struct {
	// ExitCode is as a shell gives it: 127 for a missing program, and 128 plus the signal for one
	// that was killed.
	ExitCode int `json:"exitCode"`
	// Stdout and Stderr are text, in which what is not UTF-8 has been replaced.
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// StdoutFile and StderrFile are set for a stream of more than 10 MiB. The file has all of
	// it, and the field above the first MiB.
	StdoutFile string `json:"stdoutFile,omitempty"`
	StderrFile string `json:"stderrFile,omitempty"`

	// KillReason is "timeout", "signal N" or empty.
	KillReason string `json:"killReason"`
	// LimitHit is "memory", "processes", "threads", "disk space", "workspace size" or empty.
	LimitHit string `json:"limitHit"`
	// Duration is the elapsed time, and CPUTime is that of all its processes. Both are whole milliseconds.
	Duration       time.Duration `json:"-"`
	CPUTime        time.Duration `json:"-"`
	MaxMemoryBytes int64         `json:"maxMemory"`

	// RefusedHosts has each host:port that it tried to reach, and may not.
	RefusedHosts []string `json:"refusedHosts"`
	Sandbox      Enforced `json:"sandbox"`
}

// commandItem is a [CommandResult] as its node gives it.
type commandItem struct {
	commandFields
	Millis    int64 `json:"duration"`
	CPUMillis int64 `json:"cpuTime"`
}

// commandFields is a [CommandResult] without its JSON methods, which would otherwise call themselves.
type commandFields CommandResult

// MarshalJSON gives the fields as the node does.
func (r CommandResult) MarshalJSON() ([]byte, error) {
	return json.Marshal(commandItem{commandFields(r), r.Duration.Milliseconds(), r.CPUTime.Milliseconds()})
}

// UnmarshalJSON fails for an item that is no command's result. If that stands for a failure, as
// under the setting "onError", the error has its message.
func (r *CommandResult) UnmarshalJSON(data []byte) error {
	fields, err := parseFields(data)
	if err != nil {
		return err
	}
	// An item from an error output keeps its input's fields, so its exitCode may be an earlier command's.
	if fields["error"] != nil {
		return failedStepError(fields["error"])
	}
	if fields["exitCode"] == nil {
		return errors.New("the item has no exitCode, so it is not the result of a command")
	}
	var item commandItem
	if err := json.Unmarshal(data, &item); err != nil {
		return err
	}
	*r = CommandResult(item.commandFields)
	r.Duration = time.Duration(item.Millis) * time.Millisecond
	r.CPUTime = time.Duration(item.CPUMillis) * time.Millisecond
	return nil
}

// AgentResult is the item that an agent node gives. For the fields that it lacks, decode into a
// struct of your own. Do not embed it there: its UnmarshalJSON would take the whole item.
type AgentResult struct {
	// Output is the agent's final text.
	Output string `json:"output"`
	// Structured is the answer that fits [Agent.Schema], or null.
	Structured json.RawMessage `json:"structured"`
	Stderr     string          `json:"stderr"`
	// ExitCode is nil if the agent timed out or was not started.
	ExitCode *int          `json:"exit_code"`
	TimedOut bool          `json:"timed_out"`
	Duration time.Duration `json:"-"`
	// ErrorKind and Error say why it has failed. Both are empty on success.
	ErrorKind ErrorKind `json:"error_kind"`
	Error     string    `json:"error,omitempty"`

	// CLI is the agent that gave the result. After a fallback, that is not the one that began.
	CLI       string `json:"agent"`
	SessionID string `json:"session_id"`
	Usage     Usage  `json:"usage"`
	// CostUSD is at list prices. It is nil if a price is unknown.
	CostUSD *float64 `json:"cost_usd"`

	// RefusedHosts has each host:port that it tried to reach, and may not.
	RefusedHosts []string `json:"refused_hosts"`
	Sandbox      Enforced `json:"sandbox"`
}

// Usage counts tokens. The four kinds do not overlap.
type Usage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Output     int64 `json:"output_tokens"`
	Total      int64 `json:"total_tokens"`
}

// An ErrorKind says why an agent has failed.
type ErrorKind string

// The kinds of failure. There may be others in time.
const (
	ErrorKindAuth            ErrorKind = "auth"             // there is no login, or the key was refused
	ErrorKindCredit          ErrorKind = "credit"           // the account has no credit
	ErrorKindBudget          ErrorKind = "budget"           // a budget is spent, or cannot hold
	ErrorKindSession         ErrorKind = "session"          // there is no such conversation
	ErrorKindVersionMismatch ErrorKind = "version_mismatch" // the CLI rejected its arguments
	ErrorKindRateLimit       ErrorKind = "rate_limit"       // a rate or usage limit was not waited for
	ErrorKindAPI             ErrorKind = "api"              // the model API failed or could not be reached
	ErrorKindTimeout         ErrorKind = "timeout"          // it reached its Timeout
	ErrorKindStalled         ErrorKind = "stalled"          // it was silent for too long
	ErrorKindResourceLimit   ErrorKind = "resource_limit"   // it ran out of memory, processes or threads
	ErrorKindBlocked         ErrorKind = "blocked"          // it was denied a tool, or its tools could not run
	ErrorKindNoAnswer        ErrorKind = "no_answer"        // it exited without a final event
	ErrorKindSchema          ErrorKind = "schema"           // the answer does not fit its Schema
	ErrorKindAgent           ErrorKind = "agent"            // the CLI reported any other failure
)

// agentItem is an [AgentResult] as its node gives it.
type agentItem struct {
	agentFields
	Seconds float64 `json:"duration_seconds"`
}

// agentFields is an [AgentResult] without its JSON methods, which would otherwise call themselves.
type agentFields AgentResult

// MarshalJSON gives the fields as the node does.
func (r AgentResult) MarshalJSON() ([]byte, error) {
	return json.Marshal(agentItem{agentFields(r), r.Duration.Seconds()})
}

// UnmarshalJSON fails for an item that is no agent's result. If that stands for a failure that has
// no ErrorKind, such as a missing Dir under the setting "onError", the error has its message.
func (r *AgentResult) UnmarshalJSON(data []byte) error {
	fields, err := parseFields(data)
	if err != nil {
		return err
	}
	hasError := fields["error"] != nil
	if fields["error_kind"] == nil {
		if hasError {
			return failedStepError(fields["error"])
		}
		return errors.New("the item has no error_kind, so it is not the result of an agent")
	}
	var item agentItem
	if err := json.Unmarshal(data, &item); err != nil {
		return err
	}
	// An item from an error output keeps its input's fields, which may be an earlier agent's success.
	if hasError && item.ErrorKind == "" {
		return failedStepError(fields["error"])
	}
	*r = AgentResult(item.agentFields)
	r.Duration = time.Duration(math.Round(item.Seconds * float64(time.Second)))
	return nil
}

func parseFields(item []byte) (map[string]json.RawMessage, error) {
	var fields map[string]json.RawMessage
	err := json.Unmarshal(item, &fields)
	return fields, err
}

// failedStepError returns the error for an item that stands for a failure, given its field "error".
func failedStepError(field json.RawMessage) error {
	var message any
	_ = json.Unmarshal(field, &message) // It has been parsed once already.
	return fmt.Errorf("the step has failed, with no result: %v", message)
}

package shipped

import (
	"encoding/json"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Fix is the name of the workflow that leads from a task to a branch.
const Fix = "fix"

// FixVerdictNode gives the best change with its verdict. A run that fails later has that as its result.
const FixVerdictNode = "Best"

// FixInput is the input of fix.yaml.
type FixInput struct {
	CommonInput
	Task string `json:"task"`
	// Issue is the URL of an issue whose title and text are added to the task. With a Label, the issue must have been
	// given that by somebody with write access, and its text is the one that it had then.
	Issue string `json:"issue,omitempty"`
	Label string `json:"label,omitempty"`
	// From is the branch, tag or commit to start from. The default is HEAD.
	From string `json:"from"`
	// SessionID is the conversation that the agent goes on with, if any.
	SessionID string   `json:"session_id,omitempty"`
	FollowUp  FollowUp `json:"follow_up,omitzero"`
	CheckInput
	// Reviewer is the CLI of an agent that gives a second opinion, or "".
	Reviewer string `json:"reviewer"`

	Attempts    int  `json:"attempts"`
	BestOf      int  `json:"best_of"`
	PullRequest bool `json:"pull_request"`
	Uncommitted bool `json:"uncommitted"`

	// Others has the further inputs of an earlier run that [ReadFixInput] has read, or is nil.
	Others *value.Object `json:"-"`
}

// FollowUp is the workspace node's parameter follow_up.
type FollowUp struct {
	PatchFile  string `json:"patch_file,omitempty"`
	SameBranch bool   `json:"same_branch,omitempty"`
	Base       string `json:"base,omitempty"`
	AtOrigin   bool   `json:"at_origin,omitempty"`
	Merge      bool   `json:"merge,omitempty"`
}

// Item returns the input as the workflow takes it.
func (in FixInput) Item() *value.Object {
	item := toItem(in)
	item.Merge(in.Others)
	return item
}

// FixResult is the result of fix.yaml. Its JSON form is what `nightherd fix --json` prints.
type FixResult struct {
	Judgement
	// Execution is the id of the run. The workflow does not give it.
	Execution string `json:"execution,omitempty"`

	// These are nil unless the change has been published.
	Branch      *string      `json:"branch"`
	Commit      *string      `json:"commit"`
	PullRequest *PullRequest `json:"pull_request"`

	Agent    string `json:"agent"`
	Output   string `json:"output"`
	Attempts int    `json:"attempts"`
	// Opinion is null unless a reviewer was asked about the change.
	Opinion json.RawMessage `json:"opinion"`

	// These are nil if they are not known.
	TotalCostUSD *float64 `json:"total_cost_usd"`
	TotalTokens  *int64   `json:"total_tokens"`

	Candidates json.RawMessage `json:"candidates"`
}

// PullRequest is one that has been opened.
type PullRequest struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
}

// ReadFixResult reads the item that the workflow has ended with, or that of [FixVerdictNode].
func ReadFixResult(item *value.Object) (FixResult, error) {
	var result FixResult
	if err := fromItem(item, &result); err != nil {
		return result, err
	}
	return result, result.readTexts(item)
}

package shipped

import (
	"encoding/json"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Fix is the name of the workflow that leads from a task to a branch.
const Fix = "fix"

const (
	// FixVerdictNode gives the best change with its verdict. A run that fails later has that as its result.
	FixVerdictNode = "Best"
	// FixGiveUpNode fails the run on purpose, when no change has passed. Resuming it would be of no use.
	FixGiveUpNode = "Give up"
)

// FixInput is the input of fix.yaml.
type FixInput struct {
	CommonInput
	Task string `json:"task"`
	// Issue, if set, adds its title and text to the task.
	Issue *Issue `json:"issue,omitempty"`
	// Verify is the check, and Programs are those that it names.
	Verify   string   `json:"verify"`
	Programs []string `json:"programs,omitempty"`

	Attempts       int      `json:"attempts"`
	BestOf         int      `json:"best_of"`
	Protect        []string `json:"protect,omitempty"`
	Include        []string `json:"include,omitempty"`
	PullRequest    bool     `json:"pull_request"`
	AllowTestEdits bool     `json:"allow_test_edits"`
	AllowPackages  bool     `json:"allow_packages"`
	Uncommitted    bool     `json:"uncommitted"`
}

// Issue names an issue on GitHub.
type Issue struct {
	Owner      string `json:"owner"`
	Repository string `json:"repository"`
	Number     string `json:"number"`
}

// Item returns the input as the workflow takes it.
func (in FixInput) Item() *value.Object { return toItem(in) }

// FixResult is the result of fix.yaml. Its JSON form is what `nightherd fix --json` prints.
// The fields that the command only hands on are kept as the nodes gave them.
type FixResult struct {
	Passed  bool   `json:"passed"`
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`

	// These are nil unless the change has been published.
	Branch      *string      `json:"branch"`
	Commit      *string      `json:"commit"`
	PullRequest *PullRequest `json:"pull_request"`

	Agent    string `json:"agent"`
	Output   string `json:"output"`
	Attempts int    `json:"attempts"`

	Change       json.RawMessage `json:"change"`
	PatchFile    string          `json:"patch_file"`
	TestEdits    []string        `json:"test_edits"`
	Protected    []string        `json:"protected"`
	FilesLeftOut []string        `json:"files_left_out"`

	Before            json.RawMessage `json:"before"`
	After             json.RawMessage `json:"after"`
	WithOriginalTests json.RawMessage `json:"with_original_tests"`

	// These are nil if they are not known.
	TotalCostUSD *float64 `json:"total_cost_usd"`
	TotalTokens  *int64   `json:"total_tokens"`

	Candidates      json.RawMessage `json:"candidates"`
	DurationSeconds float64         `json:"duration_seconds"`

	// Summary is the evidence for a person, and LogFile has the output of the check on the change.
	Summary string `json:"-"`
	LogFile string `json:"-"`
}

// PullRequest is one that has been opened.
type PullRequest struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
}

// ReadFixResult reads the item that the workflow has ended with, or that of [FixVerdictNode].
func ReadFixResult(item *value.Object) (FixResult, error) {
	var result FixResult
	var forPeople struct {
		Summary string `json:"summary"`
		After   struct {
			LogFile string `json:"log_file"`
		} `json:"after"`
	}
	err := fromItem(item, &result, &forPeople)
	result.Summary = forPeople.Summary
	result.LogFile = forPeople.After.LogFile
	return result, err
}

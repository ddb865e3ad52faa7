package shipped

import (
	"encoding/json"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Verify is the name of the workflow that judges a change without an agent.
const Verify = "verify"

// VerifyVerdictNode gives the change with its verdict.
const VerifyVerdictNode = "Verify"

// CheckInput says how a change is judged. It is the part of the input that fix and verify share.
type CheckInput struct {
	// Verify is the check, or "" for the project's own.
	Verify         string `json:"verify"`
	AllowTestEdits bool   `json:"allow_test_edits"`
	// Project is an object with keys of the project's file, which outrank those in the file.
	Project json.RawMessage `json:"project,omitempty"`
}

// VerifyInput is the input of verify.yaml.
type VerifyInput struct {
	// Repository is a folder in the repository, or its URL.
	Repository string `json:"repository"`
	// Ref has the change. It is "" for the working tree.
	Ref string `json:"ref"`
	// Base is the branch or commit to compare with, or "auto".
	Base string `json:"base"`
	// Fetch takes Ref as origin has it now.
	Fetch bool `json:"fetch,omitempty"`
	CheckInput
}

// Item returns the input as the workflow takes it.
func (in VerifyInput) Item() *value.Object { return toItem(in) }

// Judgement is the verdict on a change, with its evidence. It is the part of the result that fix
// and verify share. The fields that the commands only hand on are kept as the nodes gave them.
type Judgement struct {
	Passed   bool            `json:"passed"`
	Verdict  string          `json:"verdict"`
	Reason   string          `json:"reason"`
	Check    string          `json:"check"`
	Proof    string          `json:"proof"`
	Tests    json.RawMessage `json:"tests"`
	Unopened []string        `json:"unopened"`
	// Question is nil unless an agent has stopped to ask one.
	Question *string `json:"question"`

	Change       json.RawMessage `json:"change"`
	PatchFile    string          `json:"patch_file"`
	TestEdits    []string        `json:"test_edits"`
	Protected    []string        `json:"protected"`
	FilesLeftOut []string        `json:"files_left_out"`

	Before            json.RawMessage `json:"before"`
	After             json.RawMessage `json:"after"`
	WithOriginalTests json.RawMessage `json:"with_original_tests"`
	Hook              json.RawMessage `json:"hook"`

	DurationSeconds float64 `json:"duration_seconds"`

	// Changed is set if the patch has anything in it.
	Changed bool `json:"-"`
	// Summary is the evidence for a person.
	Summary string `json:"-"`
	// LogFile has all the output of the run that decided, and Failures that of its failed tests.
	LogFile  string `json:"-"`
	Failures string `json:"-"`
}

// checkRun has the parts of a run of the check that a command prints.
type checkRun struct {
	Passed   bool   `json:"passed"`
	Failures string `json:"failures"`
	LogFile  string `json:"log_file"`
}

// readTexts fills in the fields that are not part of the JSON form.
func (j *Judgement) readTexts(item *value.Object) error {
	var texts struct {
		Summary           string    `json:"summary"`
		After             checkRun  `json:"after"`
		WithOriginalTests checkRun  `json:"with_original_tests"`
		Hook              *checkRun `json:"hook"`
	}
	err := fromItem(item, &texts)
	j.Summary = texts.Summary
	_, j.Changed = value.Path{"change", "files", "0"}.Get(item)
	deciding := texts.After
	if j.Verdict == "tests_edited" {
		deciding = texts.WithOriginalTests
	}
	if texts.Hook != nil && !texts.Hook.Passed {
		deciding = *texts.Hook
	}
	j.LogFile = deciding.LogFile
	if !deciding.Passed {
		j.Failures = deciding.Failures
	}
	return err
}

// VerifyResult is the result of verify.yaml. Its JSON form is what `nightherd verify --json` prints.
type VerifyResult struct {
	Judgement
	// Base is the commit at which the change begins.
	Base string `json:"base"`
}

// ReadVerifyResult reads the item of [VerifyVerdictNode].
func ReadVerifyResult(item *value.Object) (VerifyResult, error) {
	var result VerifyResult
	if err := fromItem(item, &result.Judgement); err != nil {
		return result, err
	}
	commit, _ := value.Path{"base", "commit"}.Get(item)
	result.Base = value.Text(commit)
	return result, result.readTexts(item)
}

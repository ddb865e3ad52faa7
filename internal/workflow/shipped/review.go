package shipped

import (
	"encoding/json"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Review is the name of the workflow that has agents review a change.
const Review = "review"

// ReviewInput is the input of review.yaml.
type ReviewInput struct {
	CommonInput
	// Base is the branch or commit to compare with, or "auto".
	Base      string `json:"base"`
	Reviewers int    `json:"reviewers"`
}

// Item returns the input as the workflow takes it.
func (in ReviewInput) Item() *value.Object { return toItem(in) }

// Severity says how bad a finding is.
type Severity string

// Severities lists them, the worst first.
func Severities() []Severity { return []Severity{"high", "medium", "low"} }

// ReviewResult is the result of review.yaml. Its JSON form is what `nightherd review --json` prints.
type ReviewResult struct {
	Findings []Finding `json:"findings"`
	// Report has the findings for a person.
	Report string `json:"report"`
	// Base is the commit at which the change begins.
	Base      string `json:"base"`
	Reviewers int    `json:"reviewers"`
	// TotalCostUSD is nil if it is not known.
	TotalCostUSD *float64 `json:"total_cost_usd"`
}

// Finding is what one or more reviewers have to say of a line.
type Finding struct {
	File string `json:"file"`
	// Line is an agent's word, and may be too large for an int.
	Line     json.Number `json:"line"`
	Severity Severity    `json:"severity"`
	Title    string      `json:"title"`
	Detail   string      `json:"detail"`
	// Reviewers are those who found it, counted from 0.
	Reviewers []int `json:"reviewers"`
}

// ReadReviewResult reads the item that the workflow has ended with.
func ReadReviewResult(item *value.Object) (ReviewResult, error) {
	var result ReviewResult
	err := fromItem(item, &result)
	return result, err
}

// HasFinding reports whether there is a finding of a severity, or of a worse one.
func (r ReviewResult) HasFinding(least Severity) bool {
	counted := Severities()[:slices.Index(Severities(), least)+1]
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return slices.Contains(counted, f.Severity) })
}

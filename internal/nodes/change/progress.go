package change

import (
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
)

// This file tells the user what the verify node is trying, and how that went.

func (v *verification) log(text string) {
	if len(v.call.Input) > 1 {
		text = v.workspace.ID + ": " + text
	}
	v.call.Report(node.Event{Kind: node.Log, Text: text})
}

// reportActivity says what is being done now. A terminal shows it only while that lasts.
func (v *verification) reportActivity(text string) {
	v.call.Report(node.Event{Kind: node.Activity, Item: v.item, Text: text})
}

// circumstances begins a sentence about a run of the check on a version.
func circumstances(version proof.Version) string {
	switch version {
	case proof.OldCode:
		return "without a change"
	case proof.OriginalTests:
		return "with the original tests"
	case proof.FailingExits:
		return "with its new exits made to fail"
	case proof.NewTestsOnOldCode:
		return "with the new tests on the old code"
	}
	return "with the change"
}

func isRepeat(trial proof.Trial) bool { return trial.Number > 0 || trial.Version == proof.OldCode }

// reportStart says that a trial begins. All repeats have the same words, so that a log has them once.
func (v *verification) reportStart(trial proof.Trial) {
	switch {
	case v.review != nil:
		// Every run has been made and reported before the review.
	case isRepeat(trial):
		v.reportActivity("repeating the check, to rule out luck")
	default:
		v.reportActivity("running the check " + circumstances(trial.Version))
	}
}

func (v *verification) reportEnd(trial proof.Trial, run *proof.Run) {
	if v.review == nil && !isRepeat(trial) {
		v.reportRun(trial.Version, run)
	}
}

func (v *verification) reportRun(version proof.Version, run *proof.Run) {
	v.log(fmt.Sprintf("%s, the check %s%s", circumstances(version), run.Outcome(), run.Tally()))
}

func (v *verification) reportAttempt(attempt proof.Attempt) {
	switch {
	case v.review != nil:
		v.log("opinion: " + attempt.Opinion.String())
	case !attempt.WithoutAgent:
		v.log(fmt.Sprintf("attempt %d: %s", attempt.Number, attempt.Finding()))
	}
}

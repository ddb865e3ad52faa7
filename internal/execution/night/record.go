package night

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// The night's step keeps its progress as notes in its checkpoint. Their names and their JSON forms are stored.
const (
	outlineNote  = "night"
	combinedNote = "night.combined"
)

func taskNote(index int) string { return fmt.Sprint("night.task.", index) }

// outline is what is settled when a night begins.
type outline struct {
	Tasks      []shipped.Task `json:"tasks"`
	Repository string         `json:"repository"`
	// Start is the commit that the tasks start from, and Branch is the one that it was on. Both are "" for a URL.
	Start     string    `json:"start"`
	Branch    string    `json:"branch"`
	BudgetUSD float64   `json:"budget_usd"`
	Until     time.Time `json:"until,omitzero"`
	InOrder   bool      `json:"in_order"`
	Combine   bool      `json:"combine"`
	Command   string    `json:"command"`
}

// progress is how far the night has come with one task.
type progress struct {
	// Execution is noted before that is created, so that a crash cannot leave one that the night does not know.
	Execution string `json:"execution,omitempty"`
	// Done means that this night does no more about the task.
	Done bool `json:"done,omitempty"`
	// Reason says why a task that is done has no execution.
	Reason string `json:"reason,omitempty"`

	// Branch and Commit are set if it has passed.
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Earlier means that it had passed before this night, and Merged that the starting commit has its change.
	Earlier bool `json:"earlier,omitempty"`
	Merged  bool `json:"merged,omitempty"`
}

// hasChangeToMerge reports whether the task has passed, and the starting commit lacks its change.
func (p progress) hasChangeToMerge() bool { return p.Commit != "" && !p.Merged }

// writeNote stores a note. That is worth doing even if ctx has just ended.
func writeNote(ctx context.Context, checkpoint node.Checkpoint, name string, v any) error {
	object, err := toObject(v)
	if err != nil {
		return err
	}
	return checkpoint.Note(context.WithoutCancel(ctx), name, object)
}

// toObject returns the JSON form of a struct.
func toObject(v any) (*value.Object, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return value.AsObject(string(text))
}

// decode fills in a struct from a JSON value. Nil leaves the struct as it is.
func decode(v, into any) error {
	if err := json.Unmarshal([]byte(value.JSON(v)), into); err != nil {
		return fmt.Errorf("read what is stored of the night: %w", err)
	}
	return nil
}

// readProgress returns the progress of each task. noted returns the note with a name, or nil.
func readProgress(count int, noted func(name string) any) ([]progress, error) {
	all := make([]progress, count)
	for i := range all {
		if err := decode(noted(taskNote(i)), &all[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

package shipped

import (
	"cmp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Night is the name of the workflow that runs fix for each task of a list.
const Night = "night"

// PrintedAsField is the field of an input in which a command notes how it prints the result. No workflow reads it.
const PrintedAsField = "printed_as"

// NightInput is the input of night.yaml. Its fields are the parameters of the night node.
type NightInput struct {
	// Title names the night in lists of executions.
	Title string `json:"title"`
	Tasks []Task `json:"tasks"`
	// Fix is the input of fix.yaml, apart from the task.
	Fix        value.Box `json:"fix"`
	Jobs       int       `json:"jobs"`
	TaskBudget float64   `json:"task_budget,omitempty"`
	Until      string    `json:"until"`
	InOrder    bool      `json:"in_order"`
	Combine    bool      `json:"combine"`
	Again      bool      `json:"again"`
	Command    string    `json:"command"`
}

// Item returns the input as the workflow takes it.
func (in NightInput) Item() *value.Object { return toItem(in) }

// Task is one task of a night. It has a text, an issue or both.
type Task struct {
	Text string `json:"text"`
	// Issue is a URL.
	Issue string `json:"issue,omitempty"`
	Title string `json:"title,omitempty"`
}

// Name returns the task's title, or else the first line that it has.
func (t Task) Name() string {
	line, _, _ := strings.Cut(cmp.Or(t.Title, strings.TrimSpace(t.Text), t.Issue), "\n")
	return line
}

package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func briefingFieldList() []node.Field {
	return []node.Field{
		{Name: "briefing", Type: "string", Doc: "With `baseline`: for an agent's prompt, what the check is and what fails in it."},
		{Name: "rules", Type: "string", Doc: "With `baseline`: for an agent's system prompt, how its work will be judged."},
	}
}

// briefingFields returns what an agent should know before it begins.
func (v *verification) briefingFields(before *proof.Run) *value.Object {
	params := v.params
	folder := params.check.Folder
	if folder == "." {
		folder = "the top folder"
	}
	state := "passes."
	if !before.Passed {
		state = "fails:\n\n" + before.Failures()
	}
	briefing := fmt.Sprintf("The work is done when this passes in %s: %s\nAt present it %s", folder, params.check.Line, state)
	return value.NewObject("briefing", briefing, "rules", v.rules())
}

// rules leaves out what the project's settings say, which every agent in the workspace is told anyway.
func (v *verification) rules() string {
	params, project := v.params, v.workspace.Project
	sentences := []string{"You work unattended. Leave your change in the files: it is checked on a fresh checkout, test by test."}
	if !params.rules.AllowAllEdits {
		sentences = append(sentences, "Do not weaken, skip or remove a test.")
	}
	addList := func(opening string, list, told []string) {
		list = slices.DeleteFunc(slices.Clone(list), func(entry string) bool { return slices.Contains(told, entry) })
		if len(list) > 0 {
			sentences = append(sentences, opening+": "+strings.Join(list, ", ")+".")
		}
	}
	addList("You may edit these tests", params.rules.AllowEdits, project.AllowEditsTo)
	addList("These tests may go on failing", params.rules.AllowFailing, project.AllowFailing)
	addList("Do not change these files", params.protect, project.Protect)
	return strings.Join(append(sentences,
		"Decide small matters for yourself. If the task is unclear, or contradicts the tests, do not guess or work around them:",
		`stop, and answer with a line that starts with "BLOCKED:" and holds your question.`,
		"Before you answer, stop any server or other background command that you no longer need.",
	), " ")
}

package obstacle

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// maxFailingToList is how many failing tests the advice offers to allow.
const maxFailingToList = 30

// ErrCannotPass begins the error of a run that is stopped before its agent starts.
var ErrCannotPass = errors.New("no change could make the check pass, so no agent was started")

// Stops reports whether one of the obstacles is beyond any change.
func Stops(obstacles []Obstacle) bool {
	return slices.ContainsFunc(obstacles, func(o Obstacle) bool { return !o.Mendable })
}

// FailingTests returns an obstacle for tests that fail, or none. For fix they are the task, so [Find] leaves them out.
func (b Baseline) FailingTests() []Obstacle {
	failing, _ := b.failingTests()
	if len(failing) == 0 {
		return nil
	}
	const problem = "these tests fail, so a change must mend them, unless they are allowed to go on failing: "
	o := Obstacle{Problem: problem + proof.Abridge(proof.Names(failing)), Mendable: true}
	if len(failing) <= maxFailingToList {
		o.Remedy.AllowFailing = proof.Names(failing)
	}
	return []Obstacle{o}
}

// LinesToAdd returns the lines for the project's file, and its path. They replace those with the same keys.
func (b Baseline) LinesToAdd(obstacles []Obstacle) (lines, file string) {
	file = b.Project.File
	if file == "" {
		file = path.Join(b.Folder, project.FileName)
	}
	remedy := remedyOf(obstacles).FromFolder(path.Dir(file))
	if b.Project.Written.Has(remedy) {
		return "", file
	}
	return b.Project.Written.YAMLToAdd(remedy), file
}

func remedyOf(obstacles []Obstacle) project.Settings {
	var remedy project.Settings
	for _, o := range obstacles {
		remedy = remedy.With(o.Remedy)
	}
	return remedy
}

// Advice lists the obstacles, and says what to do. It takes the command that allows the project's file.
func (b Baseline) Advice(obstacles []Obstacle, allowCommand string) string {
	var parts []string
	for _, o := range obstacles {
		parts = append(parts, "- "+o.Problem)
	}
	remedy := remedyOf(obstacles)
	lines, file := b.LinesToAdd(obstacles)
	if lines != "" {
		instruction := "Add to " + file
		if flags := remedy.Flags(); flags != "" {
			instruction = fmt.Sprintf("Give %s, or add to %s", flags, file)
		}
		if b.Project.File != "" {
			instruction += ", in place of any line with the same key"
		}
		parts = append(parts, "\n"+instruction+":\n", "    "+strings.ReplaceAll(strings.TrimSpace(lines), "\n", "\n    ")+"\n")
	}
	if !remedy.Widening().IsEmpty() || !b.Project.Withheld.IsEmpty() {
		parts = append(parts, fmt.Sprintf("Keys of %s that widen the sandbox take effect once you have run: %s", file, allowCommand))
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

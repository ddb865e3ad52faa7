package project

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Project is what holds for the workspaces of one repository. It is saved with them, so a later
// edit to the file does not reach an execution that has begun.
type Project struct {
	// Settings are in effect. Their patterns start at the top of the repository.
	Settings
	// File is the path of the file that was used, or "". Written is what it says.
	File    string
	Written Settings
	// Given is what the flags or the workflow have said.
	Given Settings
	// Withheld has the file's settings that widen the sandbox, if the user has not allowed them.
	Withheld Settings
	// Folder is where the file's lines run, from the top of the repository.
	Folder string
	// Passed lists those of PassEnv that were set when the execution began. Their values are never saved.
	Passed []string
	// Warnings say which settings have no effect, and why.
	Warnings []string
}

// New combines a file with the keys that outrank it, which must conform to [Params] and may be nil.
// Without a file, lines run in the given folder.
func New(file File, isAllowed func(widening Settings) bool, given *value.Object, folder string) (Project, error) {
	written, err := file.Parse()
	if err != nil {
		return Project{}, err
	}
	given = merge(nil, given)
	p := Project{File: file.Path, Written: written, Given: settingsOf(given), Folder: path.Clean(folder)}
	if file.Path != "" {
		p.Folder = path.Dir(file.Path)
	}

	fromFile := written.fromTop(p.Folder)
	// What is given for a variable, or against edits to tests, also outranks the file's other key for that.
	fromFile.PassEnv = slices.DeleteFunc(slices.Clone(fromFile.PassEnv), func(name string) bool {
		_, isGiven := p.Given.Env[name]
		return isGiven
	})
	if given.Get("allow_test_edits") == false {
		fromFile.AllowEditsTo = nil
	}
	keys := fromFile.Keys()
	if widening := written.Widening(); !widening.IsEmpty() && !isAllowed(widening) {
		keys = pick(keys, ordinaryParams())
		p.Withheld = widening
	}
	p.Settings = settingsOf(merge(keys, given))
	if p.Has(fromFile.Widening()) {
		p.Withheld = Settings{} // The flags have given all of it.
	}
	return p, nil
}

// Briefing returns what an agent needs to know of the settings, or "".
func (p Project) Briefing() string {
	var sentences []string
	addList := func(start string, list []string) {
		if len(list) > 0 {
			sentences = append(sentences, start+strings.Join(list, ", ")+".")
		}
	}
	if p.Setup != "" {
		const text = "The project has been set up with `%s`, which runs again on your change before it is checked."
		sentences = append(sentences, fmt.Sprintf(text, p.Setup))
	}
	for i, service := range p.Services {
		const text = "`%s` is started for you, afresh at each turn, and logs to %s."
		sentences = append(sentences, fmt.Sprintf(text, service.Run, serviceLog(i)))
	}
	addList("Do not change these files: ", p.Protect)
	if p.AllowTestEdits {
		sentences = append(sentences, "Whatever else you are told, you may edit or remove tests where the task calls for that.")
	}
	addList("You may edit these tests: ", p.AllowEditsTo)
	addList("These tests may go on failing: ", p.AllowFailing)
	return strings.Join(sentences, " ")
}

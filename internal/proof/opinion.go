package proof

import (
	"fmt"
	"strings"
)

// Opinion is what a second agent says of a change that has passed. It can send the change back
// to its author, but it is no evidence, and never alters the verdict.
type Opinion struct {
	// Reviewer is the name of the agent's CLI.
	Reviewer   string
	Objections []string
	// Failure is a word such as "timeout" if the reviewer gave no opinion, and otherwise "".
	Failure string
}

// objects is false if nobody was asked.
func (o *Opinion) objects() bool { return o != nil && len(o.Objections) > 0 }

// String says in a few words what the reviewer thinks.
func (o *Opinion) String() string {
	switch {
	case o.Failure != "":
		return fmt.Sprintf("%s gave none (%s)", o.Reviewer, o.Failure)
	case len(o.Objections) == 0:
		return o.Reviewer + " has no objection, which is not proof"
	case len(o.Objections) == 1:
		return o.Reviewer + " has an objection, which nothing has checked"
	}
	return fmt.Sprintf("%s has %d objections, which nothing has checked", o.Reviewer, len(o.Objections))
}

// list has a line for each objection.
func (o *Opinion) list() string {
	var lines []string
	for _, objection := range o.Objections {
		lines = append(lines, "- "+strings.Join(strings.Fields(objection), " "))
	}
	return strings.Join(lines, "\n")
}

func (o *Opinion) feedback() string {
	return "Your change passes the check, but a second agent has read it, and objects:\n\n" + o.list() +
		"\n\nMend what it is right about. Where it is wrong, leave the code as it is and say why. " +
		"End with a description of your whole change."
}

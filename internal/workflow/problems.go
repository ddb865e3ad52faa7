package workflow

import (
	"fmt"
	"slices"
	"strings"
)

// Problem is one thing that is wrong with a workflow.
type Problem struct {
	// Node and Field say where the problem is. Either may be empty.
	Node, Field string
	Message     string
	// Warning says that the workflow can run despite the problem.
	Warning bool
	// For a workflow in the short form, Step names the step, and Field is a key of that. Line is 0 if it is not known.
	Step string
	Line int
}

func (p Problem) String() string {
	var parts []string
	if p.Line > 0 {
		parts = append(parts, fmt.Sprint("line ", p.Line))
	}
	switch {
	case p.Step != "":
		parts = append(parts, fmt.Sprintf("step %q", p.Step))
	case p.Node != "" && p.Line == 0:
		parts = append(parts, fmt.Sprintf("node %q", p.Node))
	}
	if p.Field != "" {
		parts = append(parts, p.Field)
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// Problems collects everything that is wrong, so that it is reported together.
type Problems []Problem

// Errorf adds a problem that keeps the workflow from running.
func (ps *Problems) Errorf(node, field, format string, args ...any) {
	*ps = append(*ps, Problem{Node: node, Field: field, Message: fmt.Sprintf(format, args...)})
}

// Warnf adds a problem that still lets the workflow run.
func (ps *Problems) Warnf(node, field, format string, args ...any) {
	*ps = append(*ps, Problem{Node: node, Field: field, Message: fmt.Sprintf(format, args...), Warning: true})
}

// Fatal reports whether any problem keeps the workflow from running.
func (ps *Problems) Fatal() bool {
	return slices.ContainsFunc(*ps, func(p Problem) bool { return !p.Warning })
}

// WarnIgnored adds a warning for a mistake that n8n passes over.
func (ps *Problems) WarnIgnored(node, field, mistake string) {
	ps.Warnf(node, field, "as in n8n, it is ignored: %s", mistake)
}

// WarnFailing adds a warning for a mistake that n8n finds only when a run gets there.
func (ps *Problems) WarnFailing(node, field, mistake string) {
	ps.Warnf(node, field, "a run that gets here will fail: %s", mistake)
}

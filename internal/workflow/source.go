package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Source is what a node keeps of the step in the short form that it was compiled from. An execution
// freezes the compiled graph, so its JSON form is a stored format.
type Source struct {
	// Step is the step's name. Line is where it begins, or 0 if the file had no lines to go by.
	Step string `json:"step,omitempty"`
	Line int    `json:"line,omitempty"`
	// Keys says how the user has written each of the node's fields, such as "parameters.prompt".
	Keys map[string]Key `json:"keys,omitempty"`
	// Variables has what the node's expressions may read, by a name such as "inputs" or "steps.check".
	Variables map[string]*Variable `json:"variables,omitempty"`
	// Quiet marks a node that only connects the user's steps. Progress leaves it out unless it fails.
	Quiet bool `json:"quiet,omitempty"`
	// Parallel marks a node in a branch of a parallel step. If its type allows that, it runs at the same time as others.
	Parallel bool `json:"parallel,omitempty"`
	// SharesWorkspace means that other steps, or other items of this one, may be at work in its workspace meanwhile.
	SharesWorkspace bool `json:"sharesWorkspace,omitempty"`
	// Gives, for a node that runs another workflow, names the inputs that it gives that. It is nil if they are not known.
	Gives *[]string `json:"gives,omitempty"`
}

// Key is a key in the user's file.
type Key struct {
	Name string `json:"name"`
	Line int    `json:"line,omitempty"`
}

// Variable says where a name in an expression gets its value. That is the latest item, among those
// that the current item descends from, that one of the nodes in From has given.
type Variable struct {
	From []string `json:"from"`
	// Unless lists the outputs that hide all earlier items, such as the one that skips a step.
	Unless []Output `json:"unless,omitempty"`
	// Field, if set, is the one field of the item that is the value.
	Field string `json:"field,omitempty"`
	// Otherwise is the value if there is no such item. The default is null.
	Otherwise json.RawMessage `json:"otherwise,omitempty"`
	// IsStep adds the field "skipped" to the value, which says whether there was no such item.
	IsStep bool `json:"step,omitempty"`
	// Empty, if set, is the one of Unless that means that the step has run, and has given no item.
	Empty *Output `json:"empty,omitempty"`
	// Every makes the value a list of all such items, and not only the latest.
	Every bool `json:"every,omitempty"`
}

// Output is one output of a node.
type Output struct {
	Node  string `json:"node"`
	Index int    `json:"index"`
}

// Document returns the source as the member "source" of a node has it.
func (s *Source) Document() any {
	text, _ := json.Marshal(s) // Nothing in it can fail.
	document, _ := value.Parse(string(text))
	return document
}

func asSource(v any) (*Source, error) {
	source := &Source{}
	if err := json.Unmarshal([]byte(value.JSON(v)), source); err != nil {
		return nil, fmt.Errorf("only the compiler of the short form writes this field: %w", err)
	}
	for name, variable := range source.Variables {
		if variable == nil {
			return nil, fmt.Errorf("the variable %q is null", name)
		}
	}
	return source, nil
}

// keyOf returns the user's name and line for a field of the node, or for a part of one.
func (s *Source) keyOf(field string) Key {
	for end := len(field); end > 0; end = strings.LastIndexAny(field[:end], ".[") {
		if key, found := s.Keys[field[:end]]; found {
			return Key{Name: strings.TrimPrefix(key.Name+field[end:], "."), Line: cmp.Or(key.Line, s.Line)}
		}
	}
	return Key{Name: strings.TrimPrefix(field, "parameters."), Line: s.Line}
}

// Locate words a problem of the node in the terms of the user's file.
func (s *Source) Locate(p Problem) Problem {
	key := s.keyOf(p.Field)
	if p.Field != "" {
		p.Message = strings.ReplaceAll(p.Message, p.Field+" of ", key.Name+" of ")
	}
	p.Message = strings.Replace(p.Message, "among this node's parameters", "in this step", 1)
	p.Step, p.Field, p.Line = s.Step, key.Name, key.Line
	return p
}

// DescribeFailure words the error of a node, which may begin with a field, with where that node is.
func (n *Node) DescribeFailure(message string) string {
	p := Problem{Node: n.Name, Message: message}
	if n.Source == nil {
		return p.String()
	}
	if field, rest, found := strings.Cut(message, ": "); found && strings.HasPrefix(field, "parameters.") {
		p.Field, p.Message = field, rest
	}
	return n.Source.Locate(p).String()
}

// Locate returns the problems, with those of nodes from the short form in the terms of the user's file.
// Several nodes can come from one step, so it also drops a problem that is then the same as another.
func (w *Workflow) Locate(problems Problems) Problems {
	sources := map[string]*Source{}
	for _, n := range w.Nodes {
		sources[n.Name] = n.Source
	}
	var located Problems
	seen := map[string]bool{}
	for _, p := range problems {
		if source := sources[p.Node]; source != nil && p.Step == "" && p.Line == 0 {
			p = source.Locate(p)
			if seen[p.String()] {
				continue
			}
			seen[p.String()] = true
		}
		located = append(located, p)
	}
	return located
}

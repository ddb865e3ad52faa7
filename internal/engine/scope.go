package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/blob"
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// scope is what the scripts of one step can see. It implements [expr.Scope].
type scope struct {
	execution *execution
	node      *planned
	step      *Step
	input     []value.Item
	report    func(node.Event)
}

func (s *scope) Input() []value.Item { return s.input }

func (s *scope) Blobs() blob.Store { return s.execution.Blobs }

func (s *scope) Log(line string) { s.report(node.Event{Kind: node.Log, Text: line}) }

func (s *scope) Credential(typ string) (*value.Object, error) {
	return s.execution.Credentials.Find(typ, s.node.Credentials[typ])
}

func (s *scope) Runs(name string) (int, error) {
	if nodes := s.execution.plan.nodes; nodes[name] == nil {
		return 0, fmt.Errorf("there is no node named %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(nodes))))
	}
	return len(s.execution.history[name]), nil
}

// Items reads, by default, the latest run and the output that led here.
func (s *scope) Items(name string, output, run int) ([]value.Item, error) {
	history := s.execution.history[name]
	if run == expr.Default {
		run = len(history) - 1
	}
	if len(history) == 0 {
		return nil, fmt.Errorf("node %q has not run", name)
	} else if run < 0 || run >= len(history) {
		return nil, fmt.Errorf("node %q has no run %d", name, run)
	}
	if output == expr.Default {
		output = s.node.outputOf(name)
	}
	if output < 0 || output >= len(history[run].Outputs) {
		return nil, fmt.Errorf("node %q has no output %d", name, output)
	}
	return history[run].Outputs[output], nil
}

func (s *scope) Ancestor(name string, index int) (value.Item, error) {
	if len(s.execution.history[name]) == 0 {
		return value.Item{}, fmt.Errorf("node %q has not run", name)
	}
	return s.step.ancestor(name, index)
}

func (s *scope) Facts() *value.Object {
	w, previous := s.execution.plan.workflow, &value.Object{}
	if sources := s.step.Sources; sources != nil {
		previous = value.NewObject("name", sources[0].Step.Node, "outputIndex", value.Int(sources[0].Output), "runIndex", value.Int(sources[0].Step.Run))
	}
	return value.NewObject(
		"$workflow", value.NewObject("id", w.ID, "name", w.Name, "active", false),
		"$execution", value.NewObject("id", s.execution.ID, "mode", "production"),
		"$prevNode", previous,
		"$runIndex", value.Int(s.step.Run),
	)
}

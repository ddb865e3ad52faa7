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
	for step := s.step; output == expr.Default; step = step.Source {
		if step.Source == nil {
			output = 0
		} else if step.Source.Node == name {
			output = step.SourceOutput
		}
	}
	if output < 0 || output >= len(history[run].Outputs) {
		return nil, fmt.Errorf("node %q has no output %d", name, output)
	}
	return history[run].Outputs[output], nil
}

func (s *scope) Ancestor(name string, index int) (value.Item, error) {
	indexes := []int{index}
	for step := s.step; step.Source != nil; step = step.Source {
		items := step.Source.Outputs[step.SourceOutput]
		if len(indexes) == 0 || indexes[0] < 0 || indexes[len(indexes)-1] >= len(items) {
			return value.Item{}, fmt.Errorf("node %q did not say which input item this one came from (pairedItem), so it cannot be traced to %q; use .first() or .all()", step.Node, name)
		}
		if step.Source.Node == name {
			if len(indexes) > 1 {
				return value.Item{}, fmt.Errorf("this item came from several items of %q; use .first() or .all()", name)
			}
			return items[indexes[0]], nil
		}
		var from []int
		for _, i := range indexes {
			from = append(from, items[i].From...)
		}
		slices.Sort(from)
		indexes = slices.Compact(from)
	}
	if len(s.execution.history[name]) == 0 {
		return value.Item{}, fmt.Errorf("node %q has not run", name)
	}
	return value.Item{}, fmt.Errorf("this item did not come through %q; use .first() or .all()", name)
}

func (s *scope) Facts() *value.Object {
	w, previous := s.execution.plan.workflow, &value.Object{}
	if source := s.step.Source; source != nil {
		previous = value.NewObject("name", source.Node, "outputIndex", value.Int(s.step.SourceOutput), "runIndex", value.Int(source.Run))
	}
	return value.NewObject(
		"$workflow", value.NewObject("id", w.ID, "name", w.Name, "active", false),
		"$execution", value.NewObject("id", s.execution.ID, "mode", "production"),
		"$prevNode", previous,
		"$runIndex", value.Int(s.step.Run),
	)
}

package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// traces are what a step leaves in the execution besides its items, where it changed that.
type traces struct {
	state     *value.Object // the node's
	custom    *drafted      // $execution.customData
	children  int           // how many executions it started
	untrusted *taint.Origin
	files     taint.Places
	wrote     []string
}

// Record returns all that a later leg needs of a finished step. This is a stored format.
// An item that the step passed on unchanged is only the number of its origin.
//
// The record is exact if redactor is nil. Otherwise it is for people, and its data is masked.
func (s *Step) Record(redactor *secret.Redactor) *value.Object {
	r := value.NewObject("key", s.Key, "node", s.Node, "run", value.Int(s.Run), "attempt", value.Int(s.Attempt),
		"started", value.Int(s.Started.UnixMilli()), "finished", value.Int(s.Finished.UnixMilli()))
	set := func(key string, present bool, v any) {
		if present {
			r.Set(key, v)
		}
	}
	set("sources", s.Sources != nil, value.List(s.Sources, func(from Source) any {
		return value.NewObject("key", from.Step.Key, "output", value.Int(from.Output), "first", value.Int(from.First))
	}))
	marks, numbers := []any{}, map[*taint.Marks]int{}
	set("outputs", s.Outputs != nil, value.List(s.Outputs, func(items []value.Item) any {
		return value.List(items, func(item value.Item) any {
			if s.passed(item) {
				return value.Int(item.From[0])
			}
			stored := redactor.Item(item).Stored()
			if item.Marks != nil {
				if _, known := numbers[item.Marks]; !known {
					numbers[item.Marks], marks = len(marks), append(marks, recordMarks(item.Marks))
				}
				stored.Set("marks", value.Int(numbers[item.Marks]))
			}
			return stored
		})
	}))
	set("marks", len(marks) > 0, redactor.Value(marks))
	set("unwired", s.unwired > 0, value.Int(s.unwired))
	set("error", s.Error != "", redactor.Text(s.Error))
	set("permanent", s.permanent, true)
	set("refused", s.refused, true)

	set("state", s.state.Len() > 0, redactor.Object(s.state))
	set("children", s.children > 0, value.Int(s.children))
	set("untrusted", s.untrusted != nil, redactor.Value(recordOrigin(s.untrusted)))
	set("wrote", s.wrote != nil, redactor.Value(value.Strings(s.wrote)))
	if s.custom != nil {
		r.Set("custom", value.NewObject("data", redactor.Object(s.custom.state), "untrusted", s.custom.untrusted))
	}
	files := &value.Object{}
	for path, origin := range s.files.All {
		files.Set(path, recordOrigin(origin))
	}
	set("files", files.Len() > 0, redactor.Object(files))
	return r
}

func (s *Step) passed(item value.Item) bool {
	if len(item.From) != 1 || item.Failed {
		return false
	}
	place, ok := s.Origin(item.From[0])
	return ok && place.Item().JSON == item.JSON && place.Item().Marks == item.Marks && slices.Equal(place.Item().Binary, item.Binary)
}

func recordOrigin(o *taint.Origin) any { return value.Strings(o.Stops()) }

func restoreOrigin(v any) *taint.Origin { return taint.Along(value.Each(v, value.Text)) }

func recordMarks(m *taint.Marks) any {
	rest, listed := m.Parts()
	fields := &value.Object{}
	for name, origin := range listed {
		fields.Set(name, recordOrigin(origin))
	}
	return value.NewObject("rest", recordOrigin(rest), "fields", fields)
}

func restoreMarks(v any) *taint.Marks {
	fields := map[string]*taint.Origin{}
	for name, origin := range object(object(v).Get("fields")).All() {
		fields[name] = restoreOrigin(origin)
	}
	return taint.Mark(restoreOrigin(object(v).Get("rest")), fields)
}

func object(v any) *value.Object {
	o, _ := v.(*value.Object)
	return o
}

// Restore reads what [Step.Record] gave. It needs the steps before this one, by key.
func Restore(r *value.Object, earlier map[string]*Step) (s *Step, err error) {
	text := func(o *value.Object, key string) string {
		found, _ := o.Get(key).(string)
		return found
	}
	whole := func(key string) int { return value.Whole(r.Get(key)) }
	s = &Step{
		Key: text(r, "key"), Node: text(r, "node"), Run: whole("run"), Attempt: whole("attempt"), Error: text(r, "error"),
		Started: time.UnixMilli(int64(whole("started"))).UTC(), Finished: time.UnixMilli(int64(whole("finished"))).UTC(),
		unwired: whole("unwired"), permanent: r.Has("permanent"), refused: r.Has("refused"),
		traces: traces{
			state: object(r.Get("state")), children: whole("children"), untrusted: restoreOrigin(r.Get("untrusted")), wrote: value.Each(r.Get("wrote"), value.Text),
		},
	}
	damaged := fmt.Errorf("the record of step %s is damaged", s.Key)
	for _, from := range value.Each(r.Get("sources"), object) {
		source := Source{earlier[text(from, "key")], value.Whole(from.Get("output")), value.Whole(from.Get("first"))}
		if source.Step == nil || source.Output >= len(source.Step.Outputs) {
			return nil, damaged
		}
		s.Sources = append(s.Sources, source)
	}
	marks := value.Each(r.Get("marks"), restoreMarks)
	s.Outputs = value.Each(r.Get("outputs"), func(items any) []value.Item {
		return value.Each(items, func(stored any) (item value.Item) {
			if object(stored) != nil {
				item = value.RestoreItem(stored)
			} else if place, ok := s.Origin(value.Whole(stored)); ok {
				item = place.Item().Passed(value.Whole(stored))
			}
			if number, marked := object(stored).Lookup("marks"); item.JSON == nil || marked && value.Whole(number) >= len(marks) {
				err = damaged
			} else if marked {
				item.Marks = marks[value.Whole(number)]
			}
			return item
		})
	})
	if custom := object(r.Get("custom")); custom != nil {
		s.custom = &drafted{object(custom.Get("data")), text(custom, "untrusted")}
	}
	for path, origin := range object(r.Get("files")).All() {
		s.files = s.files.With(path, restoreOrigin(origin))
	}
	return s, err
}

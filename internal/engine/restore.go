package engine

import (
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Restore reads what [Step.Record] gave. It needs the steps before this one, by their keys.
func Restore(record *value.Object, earlier map[string]*Step) (*Step, error) {
	whole := func(key string) int { return value.Whole(record.Get(key)) }
	s := &Step{
		Key:           value.Text(record.Get("key")),
		Node:          value.Text(record.Get("node")),
		Run:           whole("run"),
		Attempt:       whole("attempt"),
		Started:       time.UnixMilli(int64(whole("started"))).UTC(),
		Finished:      time.UnixMilli(int64(whole("finished"))).UTC(),
		Error:         value.Text(record.Get("error")),
		hiddenOutputs: whole("unwired"),
		permanent:     record.Has("permanent"),
		refused:       record.Has("refused"),
		changes:       restoreChanges(record),
	}
	if !s.restoreSources(record, earlier) || !s.restoreOutputs(record) {
		return nil, fmt.Errorf("the record of step %s is damaged", s.Key)
	}
	return s, nil
}

func (s *Step) restoreSources(record *value.Object, earlier map[string]*Step) (ok bool) {
	for _, from := range value.Each(record.Get("sources"), asObject) {
		source := Source{
			Step:   earlier[value.Text(from.Get("key"))],
			Output: value.Whole(from.Get("output")),
			First:  value.Whole(from.Get("first")),
		}
		if source.Step == nil || source.Output >= len(source.Step.Outputs) {
			return false
		}
		s.Sources = append(s.Sources, source)
	}
	return true
}

func (s *Step) restoreOutputs(record *value.Object) (ok bool) {
	ok = true
	marks := value.Each(record.Get("marks"), restoreMarks)
	restoreItem := func(stored any) value.Item {
		item, restored := s.restoreItem(stored, marks)
		ok = ok && restored
		return item
	}
	s.Outputs = value.Each(record.Get("outputs"), func(items any) []value.Item { return value.Each(items, restoreItem) })
	return ok
}

func (s *Step) restoreItem(stored any, marks []*taint.Marks) (item value.Item, ok bool) {
	fields := asObject(stored)
	if fields == nil { // it was passed on unchanged
		index := value.Whole(stored)
		place, found := s.Origin(index)
		if !found {
			return value.Item{}, false
		}
		return place.Item().Passed(index), true
	}
	item = value.RestoreItem(fields)
	if fields.Has("marks") {
		index := value.Whole(fields.Get("marks"))
		if index >= len(marks) {
			return value.Item{}, false
		}
		item.Marks = marks[index]
	}
	return item, item.JSON != nil
}

func restoreChanges(record *value.Object) changes {
	c := changes{
		nodeState:     asObject(record.Get("state")),
		children:      value.Whole(record.Get("children")),
		untrusted:     restoreOrigin(record.Get("untrusted")),
		writablePaths: value.Each(record.Get("wrote"), value.Text),
	}
	if custom := asObject(record.Get("custom")); custom != nil {
		c.customData = &stateEntry{data: asObject(custom.Get("data")), untrusted: value.Text(custom.Get("untrusted"))}
	}
	for path, origin := range asObject(record.Get("files")).All() {
		c.untrustedFiles = c.untrustedFiles.With(path, restoreOrigin(origin))
	}
	return c
}

func restoreOrigin(v any) *taint.Origin { return taint.Along(value.Each(v, value.Text)) }

func restoreMarks(v any) *taint.Marks {
	stored := asObject(v)
	fields := map[string]*taint.Origin{}
	for name, origin := range asObject(stored.Get("fields")).All() {
		fields[name] = restoreOrigin(origin)
	}
	return taint.Mark(restoreOrigin(stored.Get("rest")), fields)
}

// asObject returns nil for what is not an object.
func asObject(v any) *value.Object {
	o, _ := v.(*value.Object)
	return o
}

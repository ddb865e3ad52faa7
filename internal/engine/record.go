package engine

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Record returns all that a later segment needs of a finished step, which [Restore] reads. This is a
// stored format. What is zero is left out.
//
// The record is exact if redactor is nil. Otherwise it is for people, and its data is masked.
func (s *Step) Record(redactor *secret.Redactor) *value.Object {
	record := value.NewObject(
		"key", s.Key,
		"node", s.Node,
		"run", value.Int(s.Run),
		"attempt", value.Int(s.Attempt),
		"started", value.Int(s.Started.UnixMilli()),
		"finished", value.Int(s.Finished.UnixMilli()),
	)
	if s.Sources != nil {
		record.Set("sources", value.List(s.Sources, recordSource))
	}
	if s.Outputs != nil {
		s.recordOutputs(record, redactor)
	}
	if s.hiddenOutputs > 0 {
		record.Set("unwired", value.Int(s.hiddenOutputs))
	}
	if s.Error != "" {
		record.Set("error", redactor.Text(s.Error))
	}
	if s.permanent {
		record.Set("permanent", true)
	}
	if s.refused {
		record.Set("refused", true)
	}
	s.changes.record(record, redactor)
	return record
}

func recordSource(from Source) any {
	return value.NewObject("key", from.Step.Key, "output", value.Int(from.Output), "first", value.Int(from.First))
}

// recordOutputs adds the items. One that the step passed on unchanged is only the index of its
// origin. Items share their marks, so those are listed once, and an item has an index into that list.
func (s *Step) recordOutputs(record *value.Object, redactor *secret.Redactor) {
	var marks []any
	markIndexes := map[*taint.Marks]int{}
	recordItem := func(item value.Item) any {
		if s.passedUnchanged(item) {
			return value.Int(item.From[0])
		}
		stored := redactor.Item(item).Stored()
		if item.Marks == nil {
			return stored
		}
		if _, listed := markIndexes[item.Marks]; !listed {
			markIndexes[item.Marks] = len(marks)
			marks = append(marks, recordMarks(item.Marks))
		}
		stored.Set("marks", value.Int(markIndexes[item.Marks]))
		return stored
	}
	record.Set("outputs", value.List(s.Outputs, func(items []value.Item) any { return value.List(items, recordItem) }))
	if marks != nil {
		record.Set("marks", redactor.Value(marks))
	}
}

// passedUnchanged reports whether one of the step's items is the same as the input item that it came from.
func (s *Step) passedUnchanged(item value.Item) bool {
	if len(item.From) != 1 || item.Failed {
		return false
	}
	place, ok := s.Origin(item.From[0])
	return ok && sameContent(place.Item(), item) && place.Item().Marks == item.Marks
}

// sameContent reports whether one item is the other, passed on. Equal copies do not count.
func sameContent(a, b value.Item) bool { return a.JSON == b.JSON && slices.Equal(a.Binary, b.Binary) }

func (c changes) record(record *value.Object, redactor *secret.Redactor) {
	if c.nodeState.Len() > 0 {
		record.Set("state", redactor.Object(c.nodeState))
	}
	if c.children > 0 {
		record.Set("children", value.Int(c.children))
	}
	if c.untrusted != nil {
		record.Set("untrusted", redactor.Value(recordOrigin(c.untrusted)))
	}
	if c.writablePaths != nil {
		record.Set("wrote", redactor.Value(value.Strings(c.writablePaths)))
	}
	if c.customData != nil {
		record.Set("custom", value.NewObject("data", redactor.Object(c.customData.data), "untrusted", c.customData.untrusted))
	}
	if len(c.untrustedFiles) > 0 {
		files := &value.Object{}
		for path, origin := range c.untrustedFiles.All {
			files.Set(path, recordOrigin(origin))
		}
		record.Set("files", redactor.Object(files))
	}
}

func recordOrigin(o *taint.Origin) any { return value.Strings(o.Stops()) }

func recordMarks(m *taint.Marks) any {
	rest, listed := m.Parts()
	fields := &value.Object{}
	for name, origin := range listed {
		fields.Set(name, recordOrigin(origin))
	}
	return value.NewObject("rest", recordOrigin(rest), "fields", fields)
}

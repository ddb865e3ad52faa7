package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

func encodeEvents(events []execution.Event) string {
	encoded, _ := json.Marshal(events) // Nothing in them can fail.
	return string(encoded)
}

func (tx Tx) addPage(ctx context.Context, r *Row, lastEvent int64, events, entries string) error {
	return exec(ctx, tx, `INSERT INTO journal (execution, page, epoch, last_event, events, entries) VALUES ($1, $2, $3, $4, $5, $6)`,
		r.ID, r.pages, r.Epoch, lastEvent, events, entries)
}

// EventPages returns the next pages of an execution's log that go beyond the event with the given
// number. The first page may begin before that event.
func (s *Store) EventPages(ctx context.Context, id string, after int64) ([]execution.EventPage, error) {
	fields := func(p *execution.EventPage) []any { return []any{&p.Last, &p.JSON} }
	pages, err := queryAll(ctx, s.reader, fields,
		`SELECT last_event, events FROM journal WHERE execution = $1 AND last_event > $2 ORDER BY page LIMIT 200`, text(id), after)
	if err != nil {
		return nil, fmt.Errorf("read the execution's log: %w", err)
	}
	return pages, nil
}

// Events returns the next of an execution's events after the one with the given number. It returns
// none only if there are no more.
func (s *Store) Events(ctx context.Context, id string, after int64) ([]execution.Event, error) {
	pages, err := s.EventPages(ctx, id, after)
	if err != nil {
		return nil, err
	}
	var later []execution.Event
	for _, page := range pages {
		var events []execution.Event
		if err := json.Unmarshal(page.JSON, &events); err != nil {
			return nil, fmt.Errorf("read the execution's log: %w", err)
		}
		first := page.Last - int64(len(events)) + 1
		for i, event := range events {
			event.Number = first + int64(i)
			if event.Number > after {
				later = append(later, event)
			}
		}
	}
	return later, nil
}

// Entries calls f with the entries of each page of an execution's journal, in order.
func (s *Store) Entries(ctx context.Context, id string, f func(entries string) error) error {
	err := queryEach(ctx, s.reader, oneColumn[string], f, `SELECT entries FROM journal WHERE execution = $1 ORDER BY page`, id)
	if err != nil {
		return fmt.Errorf("read the execution's journal: %w", err)
	}
	return nil
}

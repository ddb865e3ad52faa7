package store

import (
	"context"
	"database/sql"
	"fmt"
)

// EventPage is the events of one commit, as they are stored.
type EventPage struct {
	// Last is the number of the last of them.
	Last int64
	// JSON is a list of [Event] without their numbers, or null.
	JSON []byte
}

// EventPages is [Store.Events] for a caller that only passes them on, and so need not decode them.
// The first page may begin before the event with the given number.
func (s *Store) EventPages(ctx context.Context, id string, after int64) ([]EventPage, error) {
	pages, err := all(ctx, s.read, func(rows *sql.Rows, p *EventPage) error { return rows.Scan(&p.Last, &p.JSON) },
		`SELECT last_event, events FROM journal WHERE execution = $1 AND last_event > $2 ORDER BY page LIMIT 200`, text(id), after)
	if err != nil {
		return nil, fmt.Errorf("read the execution's log: %w", err)
	}
	return pages, nil
}

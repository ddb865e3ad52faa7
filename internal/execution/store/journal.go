package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"
)

// Event is one line of an execution's log.
type Event struct {
	// Number counts the execution's events from 1, with no gaps.
	Number int64     `json:"number,omitempty"`
	At     time.Time `json:"at"`
	// Kind is started, finished, failed, paused, activity, log, warning, transcript or status.
	Kind   string `json:"kind"`
	Node   string `json:"node,omitempty"`
	Status Status `json:"status,omitempty"`
	Text   string `json:"text,omitempty"`
	// Item is the index of the input item that an activity is for.
	Item         int   `json:"item,omitempty"`
	Items        int   `json:"items,omitempty"`
	Tokens       int64 `json:"tokens,omitempty"`
	Milliseconds int64 `json:"milliseconds,omitempty"`
	// Part is the kind of a transcript's part, and Call ties a tool's result to its call.
	Part string `json:"part,omitempty"`
	Call string `json:"call,omitempty"`
}

// StatusEvent returns the event for a change of status.
func StatusEvent(status Status, detail string) Event {
	return Event{At: time.Now().UTC(), Kind: "status", Status: status, Text: detail}
}

func encodeEvents(events []Event) string {
	encoded, _ := json.Marshal(events) // nothing in them can fail
	return string(encoded)
}

func (tx Tx) addPage(ctx context.Context, e *Execution, lastEvent int64, events, entries string) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO journal (execution, page, epoch, last_event, events, entries) VALUES ($1, $2, $3, $4, $5, $6)`,
		e.ID, e.pages, e.Epoch, lastEvent, events, entries)
	return err
}

// Events returns the next of an execution's events after the one with the given number. It
// returns none only if there are no more.
func (s *Store) Events(ctx context.Context, id string, after int64) ([]Event, error) {
	events := []Event{}
	_, err := all(ctx, s.read, func(rows *sql.Rows, page *[]Event) error {
		var last int64
		var encoded []byte
		if err := rows.Scan(&last, &encoded); err != nil {
			return err
		} else if err := json.Unmarshal(encoded, page); err != nil {
			return err
		}
		for i, e := range *page {
			if e.Number = last - int64(len(*page)-1-i); e.Number > after {
				events = append(events, e)
			}
		}
		return nil
	}, `SELECT last_event, events FROM journal WHERE execution = $1 AND last_event > $2 ORDER BY page LIMIT 200`, text(id), after)
	if err != nil {
		return nil, fmt.Errorf("read the execution's log: %w", err)
	}
	return events, nil
}

// Entries calls f with the entries of each page of an execution's journal, in order.
func (s *Store) Entries(ctx context.Context, id string, f func(entries string) error) error {
	_, err := all(ctx, s.read, func(rows *sql.Rows, _ *struct{}) error {
		var entries string
		if err := rows.Scan(&entries); err != nil {
			return err
		}
		return f(entries)
	}, `SELECT entries FROM journal WHERE execution = $1 ORDER BY page`, id)
	if err != nil {
		return fmt.Errorf("read the execution's journal: %w", err)
	}
	return nil
}

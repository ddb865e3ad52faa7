package store

import (
	"context"
	"errors"
	"sync"
)

// SQLite has one writer at a time, and most of a small transaction is the wait for the disk. So the
// commits of executions that come while one is being written share the next transaction.

// errWriteAlone tells a member of a group that the group has failed, perhaps because of another.
var errWriteAlone = errors.New("the write must be tried by itself")

// writeGroup is the writes that wait for the next transaction.
type writeGroup struct {
	// turn holds a token while a transaction is being written.
	turn chan struct{}

	mu      sync.Mutex
	waiting []groupedWrite
}

type groupedWrite struct {
	f      func(Tx) error
	result chan error
}

// writeInGroup is [Store.Write] for an f that may be called again after a rollback, and on another goroutine.
func (s *Store) writeInGroup(ctx context.Context, f func(Tx) error) error {
	if s.Shared() {
		return s.Write(ctx, f) // PostgreSQL does this by itself.
	}
	own := groupedWrite{f, make(chan error, 1)}
	s.group.mu.Lock()
	s.group.waiting = append(s.group.waiting, own)
	s.group.mu.Unlock()

	var err error
	select {
	case err = <-own.result:
	case s.group.turn <- struct{}{}:
		s.writeWaiting(context.WithoutCancel(ctx))
		err = <-own.result
	}
	if errors.Is(err, errWriteAlone) {
		return s.Write(ctx, f)
	}
	return err
}

// writeWaiting writes all that is waiting in one transaction, and ends the caller's turn.
func (s *Store) writeWaiting(ctx context.Context) {
	s.group.mu.Lock()
	writes := s.group.waiting
	s.group.waiting = nil
	s.group.mu.Unlock()

	result := errWriteAlone
	defer func() { // Not even a panic may leave the others waiting.
		for _, write := range writes {
			write.result <- result
		}
		<-s.group.turn
	}()
	if len(writes) == 0 {
		return
	}
	err := s.Write(ctx, func(tx Tx) error {
		for _, write := range writes {
			if err := write.f(tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil || len(writes) == 1 {
		result = err
	}
}

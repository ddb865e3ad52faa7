package store

// This file gives the room of deleted rows back from SQLite's file to the disk.

import (
	"context"
	"fmt"
)

const (
	// The file shrinks in steps that double, from the first number of pages to the second. A step
	// needs room in the write-ahead log, and other writers wait for it.
	firstShrinkStep, largestShrinkStep = 8, 2048

	// maxRebuildBytes is the most content that is rewritten in one go, since that too holds up the writers.
	maxRebuildBytes = 128 << 20
)

// pageCounts describes SQLite's file.
type pageCounts struct {
	size, all, free int64
	// canShrink is false for a file that was made without auto_vacuum.
	canShrink bool
}

func (p pageCounts) usedBytes() int64 { return (p.all - p.free) * p.size }

func (s *Store) countPages(ctx context.Context) (pageCounts, error) {
	fields := func(p *pageCounts) []any { return []any{&p.size, &p.all, &p.free, &p.canShrink} }
	return queryOne(ctx, s.writer, fields, `
		SELECT page_size, page_count, freelist_count, auto_vacuum <> 0
		FROM pragma_page_size, pragma_page_count, pragma_freelist_count, pragma_auto_vacuum`)
}

// spareFreedPages keeps SQLite from overwriting the pages that a deletion frees, until restore is called.
// That would take as much room again in the write-ahead log. An execution holds no secret in the clear.
func (tx Tx) spareFreedPages(ctx context.Context) (restore func()) {
	if tx.store.Shared() {
		return func() {}
	}
	// The setting fails only with the connection, and a new connection has the usual one.
	set := func(mode string) { _ = exec(context.WithoutCancel(ctx), tx, `PRAGMA secure_delete = `+mode) }
	set("FAST")
	return func() { set("ON") }
}

// releaseFreePages cuts the unused pages off the file, if that can shrink.
func (s *Store) releaseFreePages(ctx context.Context) error {
	pages, err := s.countPages(ctx)
	if err != nil || !pages.canShrink {
		return err
	}
	for step := int64(firstShrinkStep); pages.free > 0; step = min(2*step, largestShrinkStep) {
		// The statement gives a row for each page, and stops unless that is read.
		noColumns := func(*struct{}) []any { return nil }
		if _, err := queryAll(ctx, s.writer, noColumns, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, step)); err != nil {
			return err
		}
		if err := exec(ctx, s.writer, `PRAGMA wal_checkpoint(PASSIVE)`); err != nil {
			return err
		}
		pages.free -= step
	}
	return nil
}

// shrinkFile makes the file and its write-ahead log as small as they can be.
func (s *Store) shrinkFile(ctx context.Context) error {
	err := s.enableShrinking(ctx)
	if err == nil {
		err = s.releaseFreePages(ctx)
	}
	if err == nil {
		err = exec(ctx, s.writer, `PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	if err != nil {
		return fmt.Errorf("shrink the database: %w", err)
	}
	return nil
}

// enableShrinking rebuilds a file that was made without auto_vacuum, unless it holds too much.
func (s *Store) enableShrinking(ctx context.Context) error {
	pages, err := s.countPages(ctx)
	if err != nil || pages.canShrink || pages.usedBytes() > maxRebuildBytes {
		return err
	}
	return exec(ctx, s.writer, `PRAGMA auto_vacuum = INCREMENTAL; VACUUM`)
}

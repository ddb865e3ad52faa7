package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
)

// partSize is how much of a file is in memory at a time.
const partSize = 1 << 20

// PutFile stores one of an execution's files for other machines. It can be read once it is
// whole. Files do not change, so storing one again does no harm.
func (s *Store) PutFile(ctx context.Context, execution, name string, content io.Reader) error {
	buffer := make([]byte, partSize)
	for part, last := 0, false; !last; part++ {
		n, err := io.ReadFull(content, buffer)
		if last = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err == nil || last {
			_, err = s.db.ExecContext(ctx, `
				INSERT INTO files (execution, name, part, last, content) VALUES ($1, $2, $3, $4, $5)
				ON CONFLICT (execution, name, part) DO UPDATE SET last = $4, content = $5`, execution, text(name), part, last, buffer[:n])
		}
		if err != nil {
			return fmt.Errorf("store the file %s: %w", name, err)
		}
	}
	return nil
}

// Files lists the names of an execution's stored files.
func (s *Store) Files(ctx context.Context, execution string) ([]string, error) {
	return all(ctx, s.read, single[string], `SELECT DISTINCT name FROM files WHERE execution = $1 AND last ORDER BY name`, execution)
}

// CopyFile writes a stored file to w.
func (s *Store) CopyFile(ctx context.Context, w io.Writer, execution, name string) error {
	for part, last := 0, false; !last; part++ {
		var content []byte
		err := s.read.QueryRowContext(ctx, `SELECT last, content FROM files WHERE execution = $1 AND name = $2 AND part = $3`, execution, text(name), part).Scan(&last, &content)
		if errors.Is(err, sql.ErrNoRows) {
			err = ErrNotFound
		} else if err == nil {
			_, err = w.Write(content)
		}
		if err != nil {
			return fmt.Errorf("the file %s: %w", name, err)
		}
	}
	return nil
}

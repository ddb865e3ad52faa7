package store

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// partSize is how much of a file is in memory at a time.
const partSize = 1 << 20

// PutFile stores one of an execution's files for other machines, sealed if it holds a secret. It
// can be read once it is whole. One that is stored again replaces the earlier.
func (s *Store) PutFile(ctx context.Context, execution, name string, content io.Reader, holdsSecret bool) error {
	buffer := make([]byte, partSize)
	for part, last := 0, false; !last; part++ {
		n, err := io.ReadFull(content, buffer)
		last = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err == nil || last {
			err = s.putPart(ctx, filePart{execution, text(name), part, last, holdsSecret, buffer[:n]})
		}
		if err != nil {
			return fmt.Errorf("store the file %s: %w", name, err)
		}
	}
	return nil
}

// filePart is a row of the table files.
type filePart struct {
	execution, name string
	number          int
	last, sealed    bool
	content         []byte
}

func (p filePart) label() string {
	return fmt.Sprintf("file\x00%s\x00%s\x00%d", p.execution, p.name, p.number)
}

func (s *Store) putPart(ctx context.Context, p filePart) error {
	if p.sealed {
		key, err := s.Key(true)
		if err != nil {
			return err
		}
		p.content = key.Seal(p.content, p.label())
	}
	s.written.Add(int64(len(p.content)))
	return exec(ctx, s.writer, `
		INSERT INTO files (execution, name, part, last, sealed, content) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (execution, name, part) DO UPDATE SET last = $4, sealed = $5, content = $6`,
		p.execution, p.name, p.number, p.last, p.sealed, p.content)
}

// readPart returns one part of a file, with its content unsealed.
func (s *Store) readPart(ctx context.Context, execution, name string, number int) (filePart, error) {
	fields := func(p *filePart) []any {
		return []any{&p.execution, &p.name, &p.number, &p.last, &p.sealed, &p.content}
	}
	const query = `SELECT execution, name, part, last, sealed, content FROM files WHERE execution = $1 AND name = $2 AND part = $3`
	part, err := queryOne(ctx, s.reader, fields, query, execution, text(name), number)
	if err == nil && part.sealed {
		part.content, err = s.open(part.content, part.label())
	}
	return part, err
}

// Files lists the names of an execution's stored files.
func (s *Store) Files(ctx context.Context, execution string) ([]string, error) {
	const query = `SELECT DISTINCT name FROM files WHERE execution = $1 AND last ORDER BY name`
	return queryAll(ctx, s.reader, oneColumn[string], query, execution)
}

// CopyFile writes a stored file to w.
func (s *Store) CopyFile(ctx context.Context, w io.Writer, execution, name string) error {
	for number := 0; ; number++ {
		part, err := s.readPart(ctx, execution, name, number)
		if err == nil {
			_, err = w.Write(part.content)
		}
		if err != nil {
			return fmt.Errorf("the file %s: %w", name, err)
		}
		if part.last {
			return nil
		}
	}
}

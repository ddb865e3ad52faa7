package store_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

func TestOnlyTheDatabasesOwnTroubleIsAnOutage(t *testing.T) {
	s := newStore(t)
	missing := &fs.PathError{Op: "open", Path: "key", Err: syscall.ENOENT}
	for _, c := range []struct {
		err               error
		unreachable, full bool
	}{
		{err: nil},
		{err: missing},
		{err: io.ErrUnexpectedEOF},
		{err: &net.OpError{Op: "read", Err: syscall.ECONNRESET}},
		{err: s.PutFile(t.Context(), "e", "file", iotest.ErrReader(missing), false)},
		{err: s.Write(t.Context(), func(store.Tx) error { return io.EOF })},
		{err: &fs.PathError{Op: "write", Path: "log", Err: syscall.ENOSPC}, full: true},
		{err: &pgconn.PgError{Code: "23505"}},
		{err: &pgconn.PgError{Code: "28P01"}},
		{err: &pgconn.PgError{Code: "57P01"}, unreachable: true},
		{err: fmt.Errorf("claim: %w", &pgconn.PgError{Code: "53300"}), unreachable: true},
		{err: &pgconn.PgError{Code: "53100"}, unreachable: true, full: true},
	} {
		if store.Unreachable(c.err) != c.unreachable || store.Full(c.err) != c.full {
			t.Errorf("%v: unreachable is %t, and full is %t", c.err, store.Unreachable(c.err), store.Full(c.err))
		}
	}
}

func TestACommitIntoAFileThatHasJustGoneFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "nightherd.db")
	s := must(store.Open(t.Context(), path, store.Options{}))
	defer s.Close()
	deleteFile := func(store.Tx, store.Row) error { return os.Remove(path) }
	err := s.Commit(t.Context(), newLease("e", "w", execution.FromAPI), store.Change{Status: execution.Queued, InTransaction: deleteFile})
	for _, err := range []error{err, s.Ping(t.Context()), s.RemoveWorker(t.Context(), "owner")} {
		if !errors.Is(err, store.ErrGone) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file has been made anew: %v", err)
	}
}

func TestPruningSparesOthersFromOneLargeExecutionAndKeepsOverwritingSecrets(t *testing.T) {
	s := newStore(t)
	for i, megabytes := range []int64{1, 1, 500} {
		commit(t, s, newLease(fmt.Sprint(i), "w", execution.FromAPI), store.Change{Status: execution.Error})
		if err := s.SetDiskBytes(t.Context(), fmt.Sprint(i), megabytes<<20); err != nil {
			t.Fatal(err)
		}
	}
	// Other files take all of the limit, which leaves a tenth of it.
	if err := s.Prune(t.Context(), store.Pruning{MaxBytes: 100 << 20, OtherBytes: 200 << 20, Deleted: func(string) {}}); err != nil {
		t.Fatal(err)
	}
	wantIDs(t, "left", must(s.Rows(t.Context(), execution.Filter{})), "1", "0")
	var mode int
	if err := s.DB().QueryRow(`PRAGMA secure_delete`).Scan(&mode); err != nil || mode != 1 {
		t.Errorf("secure_delete is %d: %v", mode, err)
	}
}

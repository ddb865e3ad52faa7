package filelock_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightherd-dev/nightherd/internal/filelock"
)

func TestALockHasOneHolderAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "lock")
		if filelock.Held(path) {
			t.Error("a lock that does not exist is held")
		}
		unlock, err := filelock.Create(path)
		if err != nil || !filelock.Held(path) {
			t.Fatalf("a new lock is not held: %v", err)
		}

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := filelock.Lock(impatient, path); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("while it is held: got %v, want the context's error", err)
		}

		time.AfterFunc(time.Second, unlock)
		unlockAgain, err := filelock.Lock(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		unlockAgain()
		if filelock.Held(path) {
			t.Error("it is still held after it was unlocked")
		}
	})
}

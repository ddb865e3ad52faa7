// Package filelock has exclusive locks on files, which work between processes and between the
// goroutines of one process.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// maxPollInterval is the longest pause between two tries for a lock.
const maxPollInterval = 50 * time.Millisecond

// Lock waits until it holds the lock file at path, which it creates if need be. The kernel
// releases the lock if the process dies.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := acquire(ctx, f); err != nil {
		f.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { f.Close() }, nil
}

// acquire polls for the lock, because a blocking flock cannot be cancelled.
func acquire(ctx context.Context, f *os.File) error {
	for pause := time.Millisecond; ; pause = min(2*pause, maxPollInterval) {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Create makes a lock file and holds it. The file is locked before it gets its name, so [Held]
// never finds it unlocked in between.
func Create(path string) (unlock func(), err error) {
	unlock, err = Lock(context.Background(), path+".new")
	if err != nil {
		return nil, err
	}
	if err := os.Rename(path+".new", path); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// Held reports whether someone holds the lock file at path. If it cannot tell, it reports true.
func Held(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer f.Close()
	return syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

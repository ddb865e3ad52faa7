// Package filelock lets processes, and goroutines within one, take turns.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// Lock waits until it holds the lock file at path, which it creates. The kernel
// releases the lock if the process dies.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// A blocking flock cannot be cancelled.
	for wait := time.Millisecond; ; wait = min(2*wait, 50*time.Millisecond) {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return func() { f.Close() }, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			select {
			case <-time.After(wait):
				continue
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
		f.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
}

// Create makes a lock file that is locked from the moment that it has its name.
func Create(path string) (unlock func(), err error) {
	if unlock, err = Lock(context.Background(), path+".new"); err != nil {
		return nil, err
	}
	if err := os.Rename(path+".new", path); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// Held reports whether someone holds a lock file, or may.
func Held(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer f.Close()
	return syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

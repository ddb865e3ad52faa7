package config

import (
	"errors"
	"os"
	"syscall"
)

// allocate gives an empty file a size, and the room for it.
func allocate(file *os.File, size int64) error {
	err := syscall.Fallocate(int(file.Fd()), 0, 0, size)
	if errors.Is(err, errors.ErrUnsupported) {
		_, err = file.Write(make([]byte, size))
	}
	return err
}

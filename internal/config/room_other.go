//go:build !linux

package config

import "os"

// allocate gives an empty file a size, and the room for it.
func allocate(file *os.File, size int64) error {
	_, err := file.Write(make([]byte, size))
	return err
}

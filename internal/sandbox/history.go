package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// WriteHistory is a folder that records since when steps could write each host folder, so that a
// later run distrusts the links that they may have left there. Each record is an empty file, which
// is named after the host folder and was made at that time. The value "" records nothing.
type WriteHistory string

func (h WriteHistory) recordOf(dir string) string {
	return filepath.Join(string(h), fmt.Sprintf("%.16x", sha256.Sum256([]byte(dir))))
}

// add records that a step may write a folder, unless an earlier one could.
func (h WriteHistory) add(dir string) error {
	if h == "" {
		return nil
	}
	if err := os.MkdirAll(string(h), 0o700); err != nil {
		return err
	}
	record, err := os.OpenFile(h.recordOf(dir), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return record.Close()
}

// mayHavePlanted reports whether a step could have made a link that leads out of its folder, to the
// real path target. It goes by the link's change time, which no step can set.
func (h WriteHistory) mayHavePlanted(link, target string) bool {
	if h == "" {
		return false
	}
	var stat unix.Stat_t
	if err := unix.Lstat(link, &stat); err != nil {
		return true
	}
	changed := time.Unix(stat.Ctim.Unix())
	for dir := filepath.Dir(link); !within(dir, target); dir = filepath.Dir(dir) {
		record, err := os.Stat(h.recordOf(dir))
		if err == nil && !changed.Before(record.ModTime()) {
			return true
		}
	}
	return false
}

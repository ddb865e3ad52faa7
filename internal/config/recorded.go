package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// MarkRecorded notes in an execution's folder, if it has one, that the database has the execution. Once
// another machine has deleted that, the mark tells the folder from one that belongs to another database.
func (d Dir) MarkRecorded(id string) {
	// Without the mark, the folder is only removed later.
	if mark, err := os.OpenFile(d.recordedMark(id), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		mark.Close()
	}
}

// WasRecorded reports whether an execution's folder has the mark of this database.
func (d Dir) WasRecorded(id string) bool {
	_, err := os.Lstat(d.recordedMark(id))
	return err == nil
}

func (d Dir) recordedMark(id string) string {
	return filepath.Join(d.Execution(id), fmt.Sprintf(".recorded-%.4x", sha256.Sum256([]byte(d.Database()))))
}

package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// PruneConversations deletes the conversations below root whose last turn was before a given
// time, and the references to them. The history that shell lines share stays.
func PruneConversations(root string, before time.Time) error {
	var errs []error
	agents, _ := os.ReadDir(root) // There may be none yet.
	for _, agent := range agents {
		dir := filepath.Join(root, agent.Name())
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if isIdleSince(dir, entry, before) {
				errs = append(errs, workspace.RemoveAll(filepath.Join(dir, entry.Name())))
			}
		}
		for _, entry := range entries {
			if isDanglingReference(dir, entry) {
				errs = append(errs, os.RemoveAll(filepath.Join(dir, entry.Name())))
			}
		}
	}
	return errors.Join(errs...)
}

// isIdleSince reports whether an entry is a conversation that has had no turn since a given time.
// Each turn replaces the totals, which changes the folder's modification time.
func isIdleSince(dir string, entry fs.DirEntry, since time.Time) bool {
	if !entry.IsDir() || entry.Name() == sharedHistory {
		return false
	}
	info, err := entry.Info()
	if err != nil || !info.ModTime().Before(since) {
		return false
	}
	return !filelock.Held(filepath.Join(dir, entry.Name(), "lock"))
}

// isDanglingReference reports whether an entry refers to a conversation that is gone. A reference
// is the link of a fork, or the file that names a folder's latest conversation.
func isDanglingReference(dir string, entry fs.DirEntry) bool {
	if entry.IsDir() {
		return false
	}
	target := filepath.Join(dir, entry.Name())
	if strings.HasPrefix(entry.Name(), latestPrefix) {
		id, _ := os.ReadFile(target)
		target = filepath.Join(dir, string(id))
	}
	_, err := os.Stat(target)
	return errors.Is(err, fs.ErrNotExist)
}

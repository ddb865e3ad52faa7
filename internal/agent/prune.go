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

// PruneConversations deletes the conversations below root whose last turn was before a time,
// and then what led to them. The history that command lines share stays.
func PruneConversations(root string, before time.Time) (err error) {
	agents, _ := os.ReadDir(root) // there may be none yet
	for _, agent := range agents {
		dir := filepath.Join(root, agent.Name())
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			path := filepath.Join(dir, e.Name())
			// Each turn replaces the totals, and so touches the folder.
			if info, statErr := e.Info(); statErr == nil && e.IsDir() && e.Name() != sharedHistory && info.ModTime().Before(before) && !filelock.Held(filepath.Join(path, "lock")) {
				err = errors.Join(err, workspace.RemoveAll(path))
			}
		}
		for _, e := range entries {
			path := filepath.Join(dir, e.Name())
			target := path // a fork is a link
			if strings.HasPrefix(e.Name(), latestPrefix) {
				id, _ := os.ReadFile(path)
				target = filepath.Join(dir, string(id))
			}
			if _, statErr := os.Stat(target); !e.IsDir() && errors.Is(statErr, fs.ErrNotExist) {
				err = errors.Join(err, os.RemoveAll(path))
			}
		}
	}
	return err
}

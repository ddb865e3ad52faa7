package gitguard

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// mergeIndex stages what the step has staged in an index that someone else has written meanwhile.
// That is common, since editors and shell prompts refresh the index whenever they ask for the status.
func (w *writer) mergeIndex(ch change) error {
	gitDir := filepath.Join(w.copy.original, ch.gitDir)
	content, err := os.ReadFile(filepath.Join(w.copy.path, ch.name))
	if err != nil {
		return err
	}
	before, err := w.indexEntries(gitDir, w.copy.entries[ch.name].content)
	if err != nil {
		return err
	}
	after, err := w.indexEntries(gitDir, content)
	if err != nil {
		return err
	}
	updates := indexUpdates(before, after)
	if updates == "" {
		return nil
	}

	current, err := w.real.ReadFile(ch.name)
	if err != nil {
		return err
	}
	merged, err := w.scratchFile(current)
	if err != nil {
		return err
	}
	update := onIndex(gitDir, merged)
	update.stdin = updates
	if _, err := update.run("update-index", "-z", "--index-info"); err != nil {
		return err
	}
	content, err = os.ReadFile(merged)
	if err != nil {
		return err
	}
	return w.real.replace(ch.name, bytes.NewReader(content), 0o666, time.Time{})
}

// onIndex returns a command that works on an index in the guard's own folder. That folder stands in
// for the working tree, so that git reads no file of the real one.
func onIndex(gitDir, index string) gitCommand {
	dir := filepath.Dir(index)
	return gitCommand{dir: dir, env: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + dir, "GIT_INDEX_FILE=" + index}}
}

// indexEntries returns the records of each path, as `git update-index --index-info` reads them.
// A path with a merge conflict has several.
func (g *Guard) indexEntries(gitDir string, content []byte) (map[string]string, error) {
	entries := map[string]string{}
	if len(content) == 0 {
		return entries, nil
	}
	index, err := g.scratchFile(content)
	if err != nil {
		return nil, err
	}
	records, err := onIndex(gitDir, index).run("ls-files", "--stage", "-z")
	for _, record := range records {
		_, name, _ := strings.Cut(record, "\t")
		entries[name] += record + "\x00"
	}
	return entries, err
}

// indexUpdates returns the records that turn one set of entries into another. The mode 0 removes a path.
func indexUpdates(before, after map[string]string) string {
	var updates strings.Builder
	for name, records := range before {
		if after[name] != records {
			object := strings.Fields(records)[1]
			updates.WriteString("0 " + object + "\t" + name + "\x00")
		}
	}
	for name, records := range after {
		if before[name] != records {
			updates.WriteString(records)
		}
	}
	return updates.String()
}

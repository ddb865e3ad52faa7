package registry

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// maxWorkflows is how many workflows the folder may have. The database may have as many again.
const maxWorkflows = 1000

// folder is the workflows that are files. It is polled, because that also works on a file system that
// sends no events, and when a symbolic link is swapped.
type folder struct {
	// dir is empty if the server has no folder.
	dir    string
	drafts map[string]*draft // by id

	// lastPolled has the revision of each file at the last poll, and lastRead at the last time that the
	// files were read.
	lastPolled, lastRead map[string]string
}

// poll reads the folder if it has changed, and reports whether it did. After the first time, it waits until
// two polls in a row have found the same, so as not to read a file that an editor is still writing.
func (f *folder) poll() (changed bool, err error) {
	if f.dir == "" {
		return false, nil
	}
	files, err := f.list()
	if err != nil {
		return false, err
	}
	revisions := map[string]string{}
	for _, file := range files {
		revisions[file.File] = file.revision
	}
	isFirstPoll := f.lastRead == nil
	hasSettled := maps.Equal(revisions, f.lastPolled)
	f.lastPolled = revisions
	if !isFirstPoll && (!hasSettled || maps.Equal(revisions, f.lastRead)) {
		return false, nil
	}
	f.drafts = f.read(files)
	f.lastRead = revisions
	return true, nil
}

// list returns a draft for each workflow file, without its document.
func (f *folder) list() ([]*draft, error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return nil, fmt.Errorf("read the folder of workflows: %w", err)
	}
	var files []*draft
	for _, entry := range entries {
		name := entry.Name()
		if !isWorkflowFile(name) {
			continue
		}
		path := filepath.Join(f.dir, name)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		files = append(files, &draft{
			ID:       strings.TrimSuffix(name, filepath.Ext(name)),
			File:     path,
			Active:   true,
			Updated:  info.ModTime().UTC(),
			revision: fmt.Sprint(info.ModTime().UnixNano(), info.Size(), info.Mode()),
		})
	}
	if len(files) > maxWorkflows {
		return nil, fmt.Errorf("%s has more than %d JSON and YAML files; give the workflows a folder of their own", f.dir, maxWorkflows)
	}
	return files, nil
}

func isWorkflowFile(name string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json", ".yaml", ".yml":
		return !strings.HasPrefix(name, ".")
	}
	return false
}

// read gives the files their documents, and returns them by id. A file that has not changed keeps its old draft.
func (f *folder) read(files []*draft) map[string]*draft {
	drafts := map[string]*draft{}
	for _, d := range files {
		old := f.drafts[d.ID]
		sameID := drafts[d.ID]
		_, inNamespace := auth.AuthorOf(d.ID)
		switch {
		case sameID != nil:
			d.readErr = fmt.Errorf("%s has the same name; rename one of them", filepath.Base(sameID.File))
			d.revision = "" // The file is then read again once the other has gone.
		case inNamespace:
			d.readErr = errors.New(`a name with "~" is an author's; rename the file`)
		case old != nil && old.File == d.File && old.revision == d.revision:
			d = old
		default:
			d.Document, d.readWarnings, d.readErr = document.ReadWorkflowFile(d.File)
		}
		drafts[d.ID] = d
	}
	return drafts
}

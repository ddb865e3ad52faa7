package registry

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// maxWorkflows is how many workflows the folder may have, and the database too.
const maxWorkflows = 1000

// folder is the workflows that are files. It is polled, which also works where a file system
// sends no events, and where a link is swapped.
type folder struct {
	dir    string
	drafts map[string]*draft
	// seen has the stamp of each file at the last look, and read those at the last reading.
	seen, read map[string]string
}

// look reports whether the drafts have changed. After the first time, it reads the folder only
// once that has been the same at two looks, so as not to catch an editor halfway.
func (f *folder) look() (bool, error) {
	if f.dir == "" {
		return false, nil
	}
	files, err := f.list()
	if err != nil {
		return false, err
	}
	stamps := map[string]string{}
	for _, d := range files {
		stamps[d.File] = d.stamp
	}
	settled := f.read == nil || maps.Equal(stamps, f.seen) && !maps.Equal(stamps, f.read)
	if f.seen = stamps; !settled {
		return false, nil
	}
	drafts := map[string]*draft{}
	for _, d := range files {
		_, reserved := auth.AuthorOf(d.ID)
		switch old, twin := f.drafts[d.ID], drafts[d.ID]; {
		case twin != nil:
			d.err, d.stamp = fmt.Errorf("%s has the same name; rename one of them", filepath.Base(twin.File)), ""
		case reserved:
			d.err = errors.New(`a name with "~" is an author's; rename the file`)
		case old != nil && old.File == d.File && old.stamp == d.stamp:
			d = old
		default:
			d.Document, d.err = document.ReadFile(d.File)
		}
		drafts[d.ID] = d
	}
	f.drafts, f.read = drafts, stamps
	return true, nil
}

// list returns the folder's workflows, unread.
func (f *folder) list() (files []*draft, _ error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return nil, fmt.Errorf("read the folder of workflows: %w", err)
	}
	for _, entry := range entries {
		path, extension := filepath.Join(f.dir, entry.Name()), filepath.Ext(entry.Name())
		if strings.HasPrefix(entry.Name(), ".") || !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(extension)) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, &draft{
				ID: strings.TrimSuffix(entry.Name(), extension), File: path, Active: true, Updated: info.ModTime().UTC(),
				stamp: fmt.Sprint(info.ModTime().UnixNano(), info.Size(), info.Mode()),
			})
		}
	}
	if len(files) > maxWorkflows {
		return nil, fmt.Errorf("%s has more than %d JSON and YAML files; give the workflows a folder of their own", f.dir, maxWorkflows)
	}
	return files, nil
}

package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/document"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxFolderFiles is how many JSON and YAML files are searched for an id.
const maxFolderFiles = 5000

// folder stands in for n8n's database: the workflows in one folder, as they were
// when it was first looked at.
type folder struct {
	dir        string
	contents   map[string]any // by path
	byID       map[string][]string
	byName     map[string][]string // without the extension
	unreadable []string
	err        error
}

func (c *Catalog) folder(of *engine.Plan) *folder {
	dir := filepath.Dir(of.File)
	if c.folders[dir] == nil {
		c.folders[dir] = readFolder(dir)
	}
	return c.folders[dir]
}

func newFolder(dir string) *folder {
	return &folder{dir: dir, contents: map[string]any{}, byID: map[string][]string{}, byName: map[string][]string{}}
}

func readFolder(dir string) *folder {
	f := newFolder(dir)
	entries, err := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		return !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(e.Name())))
	})
	if f.err = err; len(entries) > maxFolderFiles {
		f.err = fmt.Errorf("%s has more than %d JSON and YAML files to search; give the workflows a folder of their own", dir, maxFolderFiles)
		return f
	}
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, err := document.ReadFile(path)
		if err != nil {
			f.unreadable = append(f.unreadable, fmt.Sprintf("%s (%v)", e.Name(), err))
		}
		f.add(path, content)
	}
	return f
}

// add takes a document, if it is a workflow.
func (f *folder) add(path string, content any) {
	if list, _ := content.([]any); len(list) == 1 { // n8n's export:workflow command writes a list
		content = list[0]
	}
	if o, _ := content.(*value.Object); o.Has("nodes") {
		id, _ := value.AsText(o.Get("id")) // it need not have one
		name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		f.contents[path], f.byID[id], f.byName[name] = content, append(f.byID[id], path), append(f.byName[name], path)
	}
}

// find returns the file that has the id, or else the one that is named after it.
func (f *folder) find(id string) (string, error) {
	files := f.byID[id]
	if files == nil {
		files = f.byName[id]
	}
	switch {
	case f.err != nil:
		return "", f.err
	case len(files) == 1:
		return files[0], nil
	case len(files) > 1:
		return "", fmt.Errorf("both %s and %s have the id %q", files[0], files[1], id)
	case f.unreadable != nil:
		return "", fmt.Errorf("no workflow in %s has the id %q, unless it is one that cannot be read, such as %s", f.dir, id, f.unreadable[0])
	}
	return "", fmt.Errorf("no workflow in %s has the id %q; export it to that folder", f.dir, id)
}

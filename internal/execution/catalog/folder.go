package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// maxFolderFiles is how many JSON and YAML files are searched for an id.
const maxFolderFiles = 5000

// folder stands in for n8n's database: the workflows in one folder, as they were
// when it was first looked at.
type folder struct {
	dir        string
	loader     Loader
	contents   map[string]any // by path
	byID       map[string][]string
	byName     map[string][]string // without the extension
	short      map[string][]string // the same for the short forms, which have no id
	unreadable []string
	err        error
}

func (c *Catalog) folder(of *engine.Plan) *folder {
	dir := filepath.Dir(of.File)
	if c.folders[dir] == nil {
		c.folders[dir] = c.readFolder(dir)
	}
	return c.folders[dir]
}

func (c *Catalog) newFolder(dir string) *folder {
	return &folder{dir: dir, loader: c.loader, contents: map[string]any{}, byID: map[string][]string{}, byName: map[string][]string{}, short: map[string][]string{}}
}

func (c *Catalog) readFolder(dir string) *folder {
	f := c.newFolder(dir)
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
	name, first := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), content
	list, _ := content.([]any)
	if len(list) > 0 { // of nodes, or the one workflow that n8n's export:workflow command writes
		first = list[0]
	}
	switch o, _ := first.(*value.Object); {
	case o.Has("nodes") && len(list) <= 1:
		id, _ := value.AsText(o.Get("id")) // it need not have one
		f.contents[path], f.byID[id], f.byName[name] = o, append(f.byID[id], path), append(f.byName[name], path)
	case f.isNodeType(o.Get("type")):
		f.contents[path], f.short[name] = content, append(f.short[name], path)
	}
}

// isNodeType tells a short form from the many other files that have a "type", such as keys.
func (f *folder) isNodeType(typ any) bool {
	if name, _ := typ.(string); name == "" {
		return false
	}
	_, problems := f.loader(value.NewObject("type", typ))
	return !slices.ContainsFunc(problems, func(p workflow.Problem) bool { return p.Field == "type" })
}

// find returns the file that has the id, or else the one that is named after it.
func (f *folder) find(id string) (string, error) {
	files := f.byID[id]
	if files == nil {
		files = f.byName[id]
	}
	if files == nil {
		files = f.short[id]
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

package definition

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// maxFolderFiles is how many JSON and YAML files are searched for an id.
const maxFolderFiles = 5000

// folder finds workflows by id, as n8n's database does. It has the workflows of one folder, as they
// were when it was first looked at.
type folder struct {
	dir    string
	loader *Loader
	// contents has each workflow's document, by path.
	contents map[string]any
	// These list paths. byName and bareNodes go by the file's name without its extension. The latter
	// are files with a single node or a list of nodes, which have no id of their own.
	byID, byName, bareNodes map[string][]string

	// unreadable describes the files that could not be read, and err is why the folder could not.
	unreadable []string
	err        error
}

func newFolder(dir string, loader *Loader) *folder {
	return &folder{
		dir:       dir,
		loader:    loader,
		contents:  map[string]any{},
		byID:      map[string][]string{},
		byName:    map[string][]string{},
		bareNodes: map[string][]string{},
	}
}

func readFolder(dir string, loader *Loader) *folder {
	f := newFolder(dir, loader)
	files, err := os.ReadDir(dir)
	f.err = err
	files = slices.DeleteFunc(files, func(file os.DirEntry) bool {
		return !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(file.Name())))
	})
	if len(files) > maxFolderFiles {
		const message = "%s has more than %d JSON and YAML files to search; give the workflows a folder of their own"
		f.err = fmt.Errorf(message, dir, maxFolderFiles)
		return f
	}
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, _, err := document.ReadWorkflowFile(path)
		if err != nil {
			f.unreadable = append(f.unreadable, fmt.Sprintf("%s (%v)", file.Name(), err))
		}
		f.add(path, content)
	}
	return f
}

// add takes a document, if it is a workflow.
func (f *folder) add(path string, content any) {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	// A list has either nodes, or the one workflow that n8n's export:workflow command writes.
	list, _ := content.([]any)
	first, _ := content.(*value.Object)
	if len(list) > 0 {
		first, _ = list[0].(*value.Object)
	}
	switch {
	case first.Has("nodes") && len(list) <= 1, first.Has("steps") && list == nil:
		id, _ := value.AsText(first.Get("id")) // It need not have one.
		f.contents[path] = first
		f.byID[id] = append(f.byID[id], path)
		f.byName[name] = append(f.byName[name], path)
	case f.isNodeType(first.Get("type")):
		f.contents[path] = content
		f.bareNodes[name] = append(f.bareNodes[name], path)
	}
}

// isNodeType tells a bare node from the many other files that have a "type", such as keys.
func (f *folder) isNodeType(typ any) bool {
	if name, _ := typ.(string); name == "" {
		return false
	}
	_, problems := f.loader.plan(value.NewObject("type", typ), false)
	return !slices.ContainsFunc(problems, func(p workflow.Problem) bool { return p.Field == "type" })
}

// find returns the file that has the id, or else the one that is named after it.
func (f *folder) find(id string) (string, error) {
	files := f.byID[id]
	if files == nil {
		files = f.byName[id]
	}
	if files == nil {
		files = f.bareNodes[id]
	}
	switch {
	case f.err != nil:
		return "", f.err
	case len(files) == 1:
		return files[0], nil
	case len(files) > 1:
		return "", fmt.Errorf("both %s and %s have the id %q", files[0], files[1], id)
	case f.unreadable != nil:
		const message = "no workflow in %s has the id %q, unless it is one that cannot be read, such as %s"
		return "", fmt.Errorf(message, f.dir, id, f.unreadable[0])
	}
	return "", absentError{dir: f.dir, id: id}
}

// absentError says that a folder is known to have no workflow with an id.
type absentError struct{ dir, id string }

func (e absentError) Error() string {
	return fmt.Sprintf("no workflow in %s has the id %q; export it to that folder", e.dir, e.id)
}

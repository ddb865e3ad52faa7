package definition

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/nodes/short"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Snapshot is all the workflow files that have been read for an execution. It is stored as JSON.
type Snapshot struct {
	// Documents holds each workflow as JSON, by its path.
	Documents  map[string]string `json:"documents"`
	References []Reference       `json:"names,omitempty"`
	// Folders lists the folders of which every workflow is in Documents.
	Folders []string `json:"folders,omitempty"`
}

// Reference says that the file From names another by an ID or a Path, and that this means the file To.
// That is empty if no workflow had the ID.
type Reference struct {
	From string `json:"from"`
	ID   string `json:"id,omitempty"`
	Path string `json:"path,omitempty"`
	To   string `json:"to"`
}

// snapshot returns what has been loaded so far. Its lists are sorted, so that equal files give an equal hash.
func (c *catalog) snapshot() Snapshot {
	s := Snapshot{Documents: map[string]string{}}
	for at, e := range c.loaded {
		if at.inline == "" && e.plan != nil {
			s.Documents[at.file] = value.JSON(e.content)
		}
	}
	for ref, file := range c.resolved {
		s.References = append(s.References, Reference{From: ref.from, ID: ref.id, Path: ref.path, To: file})
	}
	slices.SortFunc(s.References, func(a, b Reference) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Path, b.Path))
	})
	s.Folders = slices.Sorted(maps.Keys(c.searched))
	for _, dir := range s.Folders {
		for path, content := range c.folders[dir].contents {
			// One that does not compile stays as it is, so that it is refused again.
			if graph, problems := short.Compile(content, c.loader.Types); !problems.Fatal() {
				content = graph
			}
			s.Documents[path] = value.JSON(content)
		}
	}
	return s
}

// restore makes a new catalog give the workflows of a snapshot, whatever has become of their files.
func (c *catalog) restore(s Snapshot) error {
	for _, dir := range s.Folders {
		c.folders[dir] = newFolder(dir, c.loader)
	}
	for _, path := range slices.Sorted(maps.Keys(s.Documents)) {
		content, err := value.ParseStored(s.Documents[path])
		if err != nil {
			return fmt.Errorf("the stored copy of %s: %w", path, err)
		}
		c.given[path] = content
		if f := c.folders[filepath.Dir(path)]; f != nil {
			f.add(path, content)
		}
	}
	for _, ref := range s.References {
		c.resolved[reference{from: ref.From, id: ref.ID, path: ref.Path}] = ref.To
	}
	return nil
}

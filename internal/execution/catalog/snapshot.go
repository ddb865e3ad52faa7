package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Snapshot is all that a catalog has read, so that an execution can keep the version that it
// began with. It is stored as JSON.
type Snapshot struct {
	// Documents holds each workflow as JSON, by its path.
	Documents map[string]string `json:"documents"`
	Names     []Name            `json:"names,omitempty"`
	// Folders lists those of which every workflow is in Documents.
	Folders []string `json:"folders,omitempty"`
}

// Name is how one file names another, and which that is.
type Name struct {
	From string `json:"from"`
	ID   string `json:"id,omitempty"`
	Path string `json:"path,omitempty"`
	To   string `json:"to"`
}

// Provide says what the workflows of a folder are, by their file names, so that it is not read.
// The folder need not exist.
func (c *Catalog) Provide(dir string, documents map[string]any) {
	f := c.newFolder(dir)
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		c.given[filepath.Join(dir, name)] = documents[name]
		f.add(filepath.Join(dir, name), documents[name])
	}
	c.folders[dir] = f
}

// Give says what one file holds, so that it is not read. The file need not exist.
func (c *Catalog) Give(file string, document any) {
	if path, err := filepath.Abs(file); err == nil { // loading reports it
		c.given[path] = document
	}
}

// Snapshot returns what has been loaded so far.
func (c *Catalog) Snapshot() Snapshot {
	s := Snapshot{Documents: map[string]string{}}
	for at, e := range c.loaded {
		if at.inline == "" && e.Plan != nil {
			s.Documents[at.file] = value.JSON(e.content)
		}
	}
	for key, at := range c.named {
		s.Names = append(s.Names, Name{key.file, key.id, key.path, at.file})
	}
	slices.SortFunc(s.Names, func(a, b Name) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Path, b.Path))
	})
	for _, dir := range slices.Sorted(maps.Keys(c.searched)) {
		s.Folders = append(s.Folders, dir)
		for path, content := range c.folders[dir].contents {
			s.Documents[path] = value.JSON(content)
		}
	}
	return s
}

// Restore makes a new catalog give the workflows of a snapshot, whatever has become of their files.
func (c *Catalog) Restore(s Snapshot) error {
	for _, dir := range s.Folders {
		c.folders[dir] = c.newFolder(dir)
	}
	for _, path := range slices.Sorted(maps.Keys(s.Documents)) {
		content, err := value.ParseStored(s.Documents[path])
		if err != nil {
			return fmt.Errorf("the stored copy of %s: %w", path, err)
		}
		if c.given[path] = content; c.folders[filepath.Dir(path)] != nil {
			c.folders[filepath.Dir(path)].add(path, content)
		}
	}
	for _, n := range s.Names {
		c.named[mention{n.From, n.ID, n.Path}] = origin{file: n.To}
	}
	return nil
}

// Clone returns a catalog for another goroutine. What that goes on to read is its own.
func (c *Catalog) Clone() *Catalog {
	other := *c
	other.loaded, other.named, other.folders = maps.Clone(c.loaded), maps.Clone(c.named), maps.Clone(c.folders)
	return &other
}

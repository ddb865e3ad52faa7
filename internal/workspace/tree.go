package workspace

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// repository is a bare repository of nightherd's own, in which trees are read and built.
type repository struct {
	gitDir string
	// objects are the folders of git objects. New ones go to the first.
	objects    []string
	conversion conversion
	// token lets Git LFS download from a URL.
	token Token
}

// git returns git with no configuration. It reads and writes files byte for byte.
func (r repository) git() git { return bareGit(r.gitDir, r.objects...) }

// entry is a file, a link or a submodule in a tree.
type entry struct {
	mode, object, path string
}

// The modes of a program, of a submodule, and of an entry that does not exist.
const (
	executableMode = "100755"
	submoduleMode  = "160000"
	absentMode     = "000000"
)

func (e entry) isFile() bool { return strings.HasPrefix(e.mode, "100") }

func (e entry) exists() bool { return e.mode != absentMode }

// removed returns the entry that takes e out of a tree.
func (e entry) removed() entry {
	return entry{mode: absentMode, object: strings.Repeat("0", len(e.object)), path: e.path}
}

func pathsOf(entries []entry) []string {
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = e.path
	}
	return paths
}

func byPath(entries []entry) map[string]entry {
	index := make(map[string]entry, len(entries))
	for _, e := range entries {
		index[e.path] = e
	}
	return index
}

// list returns all the entries of a tree, at any depth.
func (r repository) list(ctx context.Context, tree string) ([]entry, error) {
	return r.git().list(ctx, tree)
}

func (g git) list(ctx context.Context, tree string) ([]entry, error) {
	listing, err := g.output(ctx, "ls-tree", "-r", "-z", tree)
	if err != nil {
		return nil, err
	}
	records := splitRecords(listing)
	entries := make([]entry, len(records))
	for i, record := range records {
		header, path, _ := strings.Cut(record, "\t")
		mode, typeAndObject, _ := strings.Cut(header, " ")
		_, object, _ := strings.Cut(typeAndObject, " ")
		entries[i] = entry{mode: mode, object: object, path: path}
	}
	return entries, nil
}

// find returns the entries that a tree has at the given paths.
func (r repository) find(ctx context.Context, tree string, paths []string) ([]entry, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	all, err := r.list(ctx, tree)
	if err != nil {
		return nil, err
	}
	index := byPath(all)
	var found []entry
	for _, path := range paths {
		if e, ok := index[path]; ok {
			found = append(found, e)
		}
	}
	return found, nil
}

// difference is one path as two trees have it.
type difference struct {
	before, after entry
}

// compare returns where two trees differ. A rename is a removal and an addition.
func (r repository) compare(ctx context.Context, from, to string) ([]difference, error) {
	listing, err := r.git().output(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", from, to)
	return parseDifferences(listing), err
}

// parseDifferences reads the output of a diff with -z --raw --no-renames.
func parseDifferences(listing string) []difference {
	var differences []difference
	for records := splitRecords(listing); len(records) >= 2; records = records[2:] {
		words := strings.Fields(strings.TrimPrefix(records[0], ":"))
		differences = append(differences, difference{
			before: entry{mode: words[0], object: words[2], path: records[1]},
			after:  entry{mode: words[1], object: words[3], path: records[1]},
		})
	}
	return differences
}

// edit returns a tree that is the given tree or commit with some entries set or removed.
func (r repository) edit(ctx context.Context, tree string, entries []entry) (string, error) {
	if len(entries) == 0 {
		return r.git().treeOf(ctx, tree)
	}
	index, err := r.newIndex(ctx, tree)
	if err != nil {
		return "", err
	}
	defer index.remove()
	g := index.use(r.git())
	if err := g.setEntries(ctx, entries); err != nil {
		return "", err
	}
	return g.writeTree(ctx)
}

// writeTree returns the tree that git's index holds. A partial clone lacks the objects of some of its files.
func (g git) writeTree(ctx context.Context) (string, error) {
	return g.output(ctx, "write-tree", "--missing-ok")
}

// setEntries sets or removes entries in git's index.
func (g git) setEntries(ctx context.Context, entries []entry) error {
	records := make([]string, len(entries))
	for i, e := range entries {
		records[i] = e.mode + " " + e.object + "\t" + e.path
	}
	return g.runOn(ctx, records, "update-index", "-z", "--index-info")
}

// tempIndex is a temporary index, with a working tree that starts empty.
type tempIndex struct{ dir string }

// newIndex returns an index that holds a tree. The caller must remove it.
func (r repository) newIndex(ctx context.Context, tree string) (tempIndex, error) {
	dir, err := os.MkdirTemp(r.gitDir, "index-")
	if err != nil {
		return tempIndex{}, err
	}
	index := tempIndex{dir}
	err = os.Mkdir(filepath.Join(dir, "files"), 0o700)
	if err == nil {
		err = index.use(r.git()).run(ctx, "read-tree", tree)
	}
	if err != nil {
		index.remove()
	}
	return index, err
}

// use has git work on the index and in its working tree.
func (i tempIndex) use(g git) git {
	g.dir = filepath.Join(i.dir, "files")
	return g.withEnv("GIT_INDEX_FILE="+filepath.Join(i.dir, "index"), "GIT_WORK_TREE="+g.dir)
}

func (i tempIndex) remove() {
	_ = os.RemoveAll(i.dir) // What stays goes when the workspace is released.
}

// readBlobs calls visit with the start of each blob, which is at most limit bytes long.
func (r repository) readBlobs(ctx context.Context, objects []string, limit int64, visit func(i int, content string)) error {
	return r.streamBlobs(ctx, objects, func(i int, content io.Reader) error {
		var start strings.Builder
		if _, err := io.Copy(&start, io.LimitReader(content, limit)); err != nil {
			return err
		}
		visit(i, start.String())
		return nil
	})
}

// streamBlobs calls visit with each blob, of which it may read as much as it likes.
func (r repository) streamBlobs(ctx context.Context, objects []string, visit func(i int, content io.Reader) error) error {
	if len(objects) == 0 {
		return nil
	}
	reader, writer := io.Pipe()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		names := strings.NewReader(strings.Join(objects, "\n") + "\n")
		writer.CloseWithError(r.git().stream(ctx, names, writer, "cat-file", "--batch=%(objectsize)"))
	}()
	defer func() {
		reader.Close()
		<-finished
	}()

	batch := bufio.NewReader(reader)
	for i, object := range objects {
		if err := readBatchedBlob(batch, func(content io.Reader) error { return visit(i, content) }); err != nil {
			return fmt.Errorf("read the object %s: %w", object, err)
		}
	}
	return nil
}

// readBatchedBlob reads a line with a size, that many bytes, and a line break.
func readBatchedBlob(batch *bufio.Reader, visit func(content io.Reader) error) error {
	var size int64
	if _, err := fmt.Fscanln(batch, &size); err != nil {
		return err
	}
	content := &io.LimitedReader{R: batch, N: size}
	if err := visit(content); err != nil {
		return err
	}
	_, err := io.CopyN(io.Discard, batch, content.N+1)
	return err
}

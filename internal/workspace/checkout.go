package workspace

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
)

// A large checkout is split into shards, each written by a git with its own copy of the index. Git's
// own checkout.workers report every file to their parent, which on two cores costs all that they gain.
const (
	minShardFiles = 1000
	maxShards     = 8
)

// checkOut writes the files that steps have of a commit to a new folder, and their index to a new file.
func (s *Source) checkOut(ctx context.Context, r repository, commit, dir, index string) error {
	isLeftOut, err := s.leftOutOf(ctx, r, commit)
	if err != nil {
		return err
	}
	return r.git().checkOut(ctx, commit, dir, index, isLeftOut)
}

// checkOut writes the files of a commit to a new folder, and their index to a new file. If isLeftOut is not
// nil, the files that it names are only in the index, where they are marked as in a sparse checkout.
func (g git) checkOut(ctx context.Context, commit, dir, index string, isLeftOut func(name string) bool) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	g = g.withEnv("GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+index)
	// This also refuses names such as .git.
	if err := g.run(ctx, "read-tree", commit); err != nil {
		return err
	}
	listing, err := g.output(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	files := splitRecords(listing)
	if isLeftOut != nil {
		return g.checkOutSparsely(ctx, index, files, isLeftOut)
	}
	shards := min(len(files)/minShardFiles, runtime.GOMAXPROCS(0), maxShards)
	// Shards fail where names collide, as they may on a file system that ignores case.
	if shards > 1 && g.checkOutShards(ctx, dir, index, files, shards, len(commit)/2) == nil {
		return nil
	}
	return g.run(ctx, "read-tree", "--reset", "-u", commit)
}

func (g git) checkOutSparsely(ctx context.Context, index string, files []string, isLeftOut func(name string) bool) error {
	var present, absent []string
	for _, name := range files {
		if isLeftOut(name) {
			absent = append(absent, name)
		} else {
			present = append(present, name)
		}
	}
	if err := g.runOn(ctx, absent, "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
		return err
	}
	return g.writeFiles(ctx, index, present)
}

// checkOutShards never replaces a file or a folder, so one git cannot put a link where another
// has seen a folder.
func (g git) checkOutShards(ctx context.Context, dir, index string, files []string, count, hashSize int) error {
	// Every git reads the attributes from the folder, and must not find them half written.
	var attributeFiles, others []string
	for _, name := range files {
		if path.Base(name) == ".gitattributes" {
			attributeFiles = append(attributeFiles, name)
		} else {
			others = append(others, name)
		}
	}
	if err := g.writeFiles(ctx, index, attributeFiles); err != nil {
		return err
	}
	blank, err := os.ReadFile(index)
	if err != nil {
		return err
	}
	shards := slices.Collect(slices.Chunk(others, len(others)/count+1))
	for _, shard := range shards {
		// Only these folders can be in two shards, and git fails if it loses a race to make one.
		if err := createWithin(dir, filepath.Dir(shard[0]), true); err != nil {
			return err
		}
	}

	filled := make([][]byte, len(shards))
	errs := make([]error, len(shards))
	var writing sync.WaitGroup
	for i, shard := range shards {
		writing.Go(func() { filled[i], errs[i] = g.writeShard(ctx, fmt.Sprint(index, ".", i), blank, shard) })
	}
	writing.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	merged, err := mergeIndexes(blank, filled, hashSize)
	if err != nil {
		return err
	}
	return os.WriteFile(index, merged, 0o644)
}

// writeShard writes some files with a copy of the index, and returns that copy as git has left it.
func (g git) writeShard(ctx context.Context, index string, blank []byte, files []string) ([]byte, error) {
	defer os.Remove(index)
	if err := os.WriteFile(index, blank, 0o600); err != nil {
		return nil, err
	}
	if err := g.writeFiles(ctx, index, files); err != nil {
		return nil, err
	}
	return os.ReadFile(index)
}

func (g git) writeFiles(ctx context.Context, index string, files []string) error {
	return g.withEnv("GIT_INDEX_FILE="+index).runOn(ctx, files, "checkout-index", "--index", "--stdin", "-z")
}

// mergeIndexes joins copies of an index in which git has noted the times and sizes of different
// files. Those fields have fixed places, and are zero until then. The last bytes are a checksum.
func mergeIndexes(blank []byte, filled [][]byte, hashSize int) ([]byte, error) {
	merged := slices.Clone(blank[:len(blank)-hashSize])
	for _, index := range filled {
		if len(index) != len(blank) {
			return nil, errors.New("git has changed the layout of the index")
		}
		for i := range merged {
			merged[i] |= index[i]
		}
	}
	hash := sha1.New()
	if hashSize == sha256.Size {
		hash = sha256.New()
	}
	hash.Write(merged)
	return hash.Sum(merged), nil
}

package workspace

import (
	"cmp"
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
	"strings"
	"sync"
)

// A large checkout is shared out among several gits, each with a copy of the index. Git's own
// checkout.workers report every file to their parent, which on two cores costs all that they gain.
const (
	minShare  = 1000 // files
	maxShares = 8
)

// checkOut writes the files of a commit to a new folder, and their index to a new file.
func (g git) checkOut(ctx context.Context, commit, dir, index string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	g = g.with("GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+index)
	if err := g.run(ctx, "read-tree", commit); err != nil { // which also refuses names such as .git
		return err
	}
	listing, err := g.text(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	files := records(listing)
	if shares := min(len(files)/minShare, runtime.GOMAXPROCS(0), maxShares); shares > 1 {
		// This fails where names collide, as they may on a file system that ignores case.
		if g.checkOutShares(ctx, dir, index, files, shares, len(commit)/2) == nil {
			return nil
		}
	}
	return g.run(ctx, "read-tree", "--reset", "-u", commit)
}

// checkOutShares never replaces a file or a folder, so one git cannot put a link where another
// has seen a folder.
func (g git) checkOutShares(ctx context.Context, dir, index string, files []string, count, hashSize int) error {
	write := func(index string, files []string) error {
		_, err := g.with("GIT_INDEX_FILE="+index).feed(ctx, strings.Join(files, "\x00")+"\x00", "checkout-index", "--index", "--stdin", "-z")
		return err
	}
	// Every git reads these from the folder, and must not find one half written.
	var attributes, others []string
	for _, name := range files {
		if path.Base(name) == ".gitattributes" {
			attributes = append(attributes, name)
		} else {
			others = append(others, name)
		}
	}
	if attributes != nil {
		if err := write(index, attributes); err != nil {
			return err
		}
	}
	blank, err := os.ReadFile(index)
	if err != nil {
		return err
	}
	shares := slices.Collect(slices.Chunk(others, len(others)/count+1))
	for _, share := range shares {
		// Only these folders can be in two shares, and git fails if it loses a race to make one.
		if err := makePlace(dir, filepath.Dir(share[0]), true); err != nil {
			return err
		}
	}

	filled, errs := make([][]byte, len(shares)), make([]error, len(shares))
	var writing sync.WaitGroup
	for i, share := range shares {
		writing.Go(func() {
			own := fmt.Sprint(index, ".", i)
			defer os.Remove(own)
			if errs[i] = os.WriteFile(own, blank, 0o600); errs[i] == nil {
				errs[i] = write(own, share)
			}
			if errs[i] == nil {
				filled[i], errs[i] = os.ReadFile(own)
			}
		})
	}
	writing.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	merged, err := mergeIndexes(blank, filled, hashSize)
	if err != nil {
		return err
	}
	return os.WriteFile(index, merged, 0o644)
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

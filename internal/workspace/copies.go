package workspace

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// Where the host has no overlays, each workspace and each run of the check gets a copy of whatever it
// may write. The project's dependencies are always copied. A cache serves all the user's projects and
// may be huge, so this file chooses which caches are worth it.

// copyBudget is how much may be copied. A copy at the limit takes some seconds.
type copyBudget struct {
	bytes int64
	files int
}

// cacheBudget is for all the caches together.
func cacheBudget() copyBudget { return copyBudget{bytes: 2 << 30, files: 100_000} }

// chooseCachesToCopy leaves those caches writable that the project uses, as far as the budget goes.
func (s *Source) chooseCachesToCopy(ctx context.Context, budget copyBudget) error {
	listing, err := s.repository().git().output(ctx, "ls-tree", "-r", "-z", "--name-only", s.WorkingBase)
	if err != nil {
		return err
	}
	files := splitRecords(listing)
	for i, f := range s.Tools.Folders {
		if f.Kind == installation {
			continue
		}
		isUsed := s.Tools.isUsedBy(f, files)
		if isUsed && budget.take(f.Source) {
			continue
		}
		if isUsed {
			s.Uncopied = append(s.Uncopied, f.Source)
		}
		// A store that can only be read would keep its tool from adding what it downloads.
		if f.Kind == packageStore && !s.Packages {
			s.Tools.Folders[i].Kind = installation
			continue
		}
		empty := s.path("empty", strconv.Itoa(i))
		if err := os.MkdirAll(empty, 0o755); err != nil {
			return err
		}
		s.Tools.Folders[i].Source = empty
	}
	return nil
}

// isUsedBy reports whether a project with the given files is likely to use a cache. One that is not
// known here counts as used.
func (t *tools) isUsedBy(cache toolFolder, files []string) bool {
	patterns := t.signsOfUse(cache)
	for _, file := range files {
		for pattern := range strings.FieldsSeq(patterns) {
			if matches, _ := path.Match(pattern, path.Base(file)); matches { // The patterns are well formed.
				return true
			}
		}
	}
	return false
}

// signsOfUse returns patterns for the names of the files that a project has if it uses a cache.
func (t *tools) signsOfUse(cache toolFolder) string {
	folders := strings.Split(strings.TrimPrefix(cache.Destination, sandbox.Home), "/")
	isIn := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(folders, name) })
	}
	switch {
	case cache.Destination == t.Env["GOCACHE"] || cache.Destination == t.Env["GOMODCACHE"]:
		return "go.mod"
	case isIn(".cargo"):
		return "Cargo.toml"
	case isIn(".m2", ".gradle"):
		return "pom.xml *.gradle *.gradle.kts"
	case isIn(".npm", "corepack", "pnpm", "yarn"):
		return "package.json"
	case isIn("pip", "uv", "virtualenvs"):
		return "*.py"
	}
	return "*"
}

// take reports whether a folder fits in the budget, and if so subtracts it. It stops counting at the limit.
func (b *copyBudget) take(dir string) bool {
	left := *b
	fits := true
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // What cannot be read is not copied.
		}
		left.files--
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			left.bytes -= info.Size()
		}
		fits = left.files >= 0 && left.bytes >= 0
		if !fits {
			return fs.SkipAll
		}
		return nil
	})
	if fits {
		*b = left
	}
	return fits
}

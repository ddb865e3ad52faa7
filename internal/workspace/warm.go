package workspace

// A checkout can start from the build in an earlier one: the baseline's, or that of an earlier run on the
// same files. It never starts from an agent's workspace. The package build decides which of the files in
// the checkout are safe to copy. Caches that go by content are shared as they are, as a lower layer.

import (
	"context"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/workspace/build"
)

const (
	// buildPrefix starts the name of a checkout that is kept as the baseline's build, and buildRecord is its [Build].
	buildPrefix = "build-"
	buildRecord = "build.json"
	// outsideFolder is where a checkout has what its check builds outside the project's folder.
	outsideFolder = "outside"
)

// Build is what a run of the check has left in its checkout.
type Build struct {
	// Tree has the files that were built.
	Tree   string
	Output build.Output
	// Layers has, for the place of each cache, the checkout's own layer over it.
	Layers map[string]string

	dir string
	// earlier has the layers below those.
	earlier map[string][]string
}

// Build returns what the checks that have run in the checkout have built.
func (c *Checkout) Build(ctx context.Context) (*Build, error) {
	w := c.workspace
	entries, err := w.repository().list(ctx, c.tree)
	if err != nil {
		return nil, err
	}
	given := setOf(pathsOf(entries))
	for _, file := range w.Generated {
		given[file.Path] = modTime(filepath.Join(c.Tree(), file.Path)).Before(modTime(c.Path("index")))
	}
	isGiven := func(name string) bool { return given[strings.TrimPrefix(name, build.Sources+"/")] }
	b := &Build{Tree: c.tree, Layers: map[string]string{}, dir: c.dir, earlier: c.earlier}
	b.Output = build.Find(c.dir, []string{build.Sources, outsideFolder}, isGiven)
	for _, m := range w.hostMounts("layers") {
		if m.Changes != "" && w.Tools.goesByContent(m.Destination) {
			b.Layers[m.Destination] = m.Changes
		}
	}
	return b, nil
}

// goesByContent reports whether a cache can hold nothing stale. Those of Maven and uv can hold the project itself.
func (t *tools) goesByContent(place string) bool {
	return place == t.Env["GOCACHE"] || place == t.Env["GOMODCACHE"] || path.Dir(place) == path.Join(sandbox.Home, ".cargo")
}

// modTime returns the zero time for a file that does not exist.
func modTime(file string) time.Time {
	info, err := os.Lstat(file)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// KeepAsBaseline takes the place of [Checkout.Remove] after the first run of a check on the starting commit.
// The key stands for that check. No step enters the checkout again, and it stays until the workspaces are released.
func (c *Checkout) KeepAsBaseline(ctx context.Context, key string) error {
	defer c.Remove()
	b, err := c.Build(ctx)
	if err != nil || b.Output.IsEmpty() && len(b.Layers) == 0 {
		return err
	}
	if b.Output.IsEmpty() {
		_ = RemoveAll(c.Tree()) // What stays only takes up room.
	}
	if err := saveJSON(c.Path(buildRecord), b); err != nil {
		return err
	}
	dir := c.workspace.baselineBuildDir(key)
	// A crash may have kept an earlier run from being recorded.
	if isDir(dir) {
		return nil
	}
	return os.Rename(c.dir, dir)
}

func (s *Source) baselineBuildDir(key string) string {
	return filepath.Join(s.BaselineDir(), buildPrefix+key)
}

// BaselineBuild returns the build that was kept under a key, or nil.
func (s *Source) BaselineBuild(key string) *Build {
	b := &Build{dir: s.baselineBuildDir(key)}
	if loadJSON(filepath.Join(b.dir, buildRecord), b) != nil {
		return nil
	}
	return b
}

// UseCaches has the steps in a fresh checkout find the compilers' caches as a build has left them.
func (c *Checkout) UseCaches(b *Build) {
	c.earlier = map[string][]string{}
	for place, layer := range b.Layers {
		c.earlier[place] = append(slices.Clone(b.earlier[place]), filepath.Join(b.dir, layer))
	}
}

// UseOutput copies what is safe to use of a build into a fresh checkout, and reports whether there was any.
// After an error the checkout must not be used.
func (c *Checkout) UseOutput(ctx context.Context, b *Build) (bool, error) {
	if b.Output.IsEmpty() {
		return false, nil
	}
	transfer, unchanged, err := c.transferFrom(ctx, b)
	if err != nil {
		return false, err
	}
	// The clock may have been set back, or the file system may count whole seconds.
	builtAt := modTime(filepath.Join(b.dir, buildRecord))
	for _, change := range transfer.Changes {
		if change.Kind != build.Other && !modTime(filepath.Join(c.Tree(), change.Path)).After(builtAt) {
			return false, nil
		}
	}
	copied, err := transfer.Copy(ctx, b.Output)
	if err != nil || !copied {
		return false, err
	}
	return true, c.setTimes(ctx, unchanged)
}

// transferFrom compares the checkout with the one that was built. It also returns the times that the unchanged files had there.
func (c *Checkout) transferFrom(ctx context.Context, b *Build) (t build.Transfer, unchanged map[string]time.Time, err error) {
	r := c.workspace.repository()
	differences, err := r.compare(ctx, b.Tree, c.tree)
	if err != nil {
		return t, nil, err
	}
	entries, err := r.list(ctx, c.tree)
	if err != nil {
		return t, nil, err
	}
	kinds := map[string]build.Kind{}
	for _, d := range differences {
		kinds[d.after.path] = d.kind()
	}

	t = build.Transfer{From: b.dir, To: c.dir}
	unchanged = map[string]time.Time{}
	checkedOutAt := modTime(filepath.Join(b.dir, "index"))
	for _, e := range entries {
		if !e.isFile() || !c.Has(e.path) {
			continue
		}
		t.Files = append(t.Files, e.path)
		if _, differs := kinds[e.path]; differs {
			continue
		}
		modified := modTime(filepath.Join(b.dir, build.Sources, e.path))
		if modified.IsZero() || modified.After(checkedOutAt) {
			// The check itself has rewritten the file, and has then built something else than this checkout has.
			kinds[e.path] = build.Modified
			continue
		}
		unchanged[e.path] = modified
	}
	for name, kind := range kinds {
		if kind == build.Other || !isDocument(name) {
			t.Changes = append(t.Changes, build.Change{Path: name, Kind: kind})
		}
	}
	return t, unchanged, nil
}

func (d difference) kind() build.Kind {
	switch {
	case d.after.isFile() && d.before.isFile():
		return build.Modified
	case d.after.isFile() && !d.before.exists():
		return build.Added
	}
	return build.Other
}

// setTimes sets the times of some files, and notes them in git's index, so that git does not suspect those files of a change.
func (c *Checkout) setTimes(ctx context.Context, times map[string]time.Time) error {
	for name, modified := range times {
		if err := os.Chtimes(filepath.Join(c.Tree(), name), modified, modified); err != nil {
			return err
		}
	}
	g := c.workspace.repository().git().withEnv("GIT_WORK_TREE="+c.Tree(), "GIT_INDEX_FILE="+c.Path("index"))
	if err := g.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}
	return copyIndex(c.Path("index"), filepath.Join(c.Tree(), ".git", "index"))
}

// KeepFolder has a step find a folder of the checkout's at a place outside the project, so that what it builds there can be used again.
func (c *Checkout) KeepFolder(spec *sandbox.Spec, place string) error {
	isTaken := slices.ContainsFunc(spec.Mounts, func(m sandbox.Mount) bool { return strings.HasPrefix(m.Destination+"/", place+"/") })
	if isTaken {
		return nil
	}
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: c.Path(outsideFolder), Destination: place, Writable: true, Own: true})
	return os.MkdirAll(c.Path(outsideFolder), 0o755)
}

// goTestExpiry is the file in Go's cache that says up to when the results of tests in it have expired.
const goTestExpiry = "testexpire.txt"

// expireGoTests keeps Go from taking a test's result from its cache. It does not know what a program that the test starts has read.
func (c *Checkout) expireGoTests() error {
	if c.workspace.Tools.Env["GOCACHE"] == "" {
		return nil
	}
	return os.WriteFile(c.Path(goTestExpiry), fmt.Appendln(nil, int64(math.MaxInt64)), 0o644)
}

// enterCaches adds the earlier layers to a step that has the checkout's mounts.
func (c *Checkout) enterCaches(spec *sandbox.Spec) {
	goCache := c.workspace.Tools.Env["GOCACHE"]
	for i, m := range spec.Mounts {
		if m.Changes == "" {
			continue
		}
		spec.Mounts[i].Earlier = c.earlier[m.Destination]
		if m.Destination == goCache {
			expiry := sandbox.Mount{Source: c.Path(goTestExpiry), Destination: path.Join(goCache, goTestExpiry), Writable: true, Own: true}
			spec.Mounts = append(spec.Mounts, expiry)
		}
	}
}

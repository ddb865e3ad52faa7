package build

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// cargoParts are what is copied of a profile's folder. The programs beside them are links into deps,
// which Cargo makes again, unless the change has removed the program.
const cargoParts = ".fingerprint deps build incremental"

// copyCargo always copies the compiled dependencies, and rustc's own cache, which goes by content.
//
// Cargo knows from rustc which files each crate has read, so it is trusted with edits to Rust files. It is
// not trusted with build scripts, which list their inputs by hand, and whose old output it leaves in
// place. After any other change, the project's own crates are all compiled again.
func (t Transfer) copyCargo(ctx context.Context, o Output) (bool, error) {
	if len(o.Cargo) == 0 {
		return false, nil
	}
	var packages map[string]bool
	if len(t.Changes) > 0 {
		packages = t.ownPackages()
	}
	copied := false
	for _, profile := range o.Cargo {
		if !t.makeRoomFor(profile) {
			continue
		}
		from := filepath.Join(t.From, profile)
		if err := sandbox.CopyTree(ctx, from, filepath.Join(t.To, profile), t.staleInProfile(from, packages)...); err != nil {
			return false, err
		}
		// One marks the folder as Cargo's, and the other saves asking rustc about itself.
		for _, name := range []string{"CACHEDIR.TAG", ".rustc_info.json"} {
			if err := t.copyFile(path.Join(path.Dir(profile), name)); err != nil {
				return false, err
			}
		}
		copied = true
	}
	return copied, nil
}

// staleInProfile returns the paths in a profile's folder that must not be copied.
func (t Transfer) staleInProfile(profile string, packages map[string]bool) []string {
	var stale []string
	for _, name := range namesIn(profile) {
		if !slices.Contains(strings.Fields(cargoParts), name) {
			stale = append(stale, filepath.Join(profile, name))
		}
	}
	onlyRust := t.allChanges(func(c Change) bool {
		return path.Ext(c.Path) == ".rs" && (c.Kind == Modified || c.Kind == Added && path.Base(path.Dir(c.Path)) == "tests")
	})
	for _, part := range []string{".fingerprint", "build"} {
		for _, unit := range namesIn(filepath.Join(profile, part)) {
			// A unit is named after its package, with a hyphen and a hash.
			isOwn := packages[unit[:max(0, strings.LastIndexByte(unit, '-'))]]
			isBuildScript := exists(profile, "build/"+unit)
			if isOwn && (isBuildScript || !onlyRust) {
				stale = append(stale, filepath.Join(profile, part, unit))
			}
		}
	}
	return stale
}

// ownPackages returns the names of the project's packages. It also has those of their targets, which does no harm.
func (t Transfer) ownPackages() map[string]bool {
	name := regexp.MustCompile(`\bname["']?\s*=\s*["']+([\w-]+)`)
	packages := map[string]bool{}
	for _, file := range t.Files {
		if path.Base(file) != "Cargo.toml" {
			continue
		}
		for _, match := range name.FindAllStringSubmatch(t.readSource(file), -1) {
			packages[match[1]] = true
		}
	}
	return packages
}

// namesIn returns nothing for what is not a folder.
func namesIn(dir string) []string {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := os.ReadDir(dir) // What cannot be listed cannot be copied either.
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

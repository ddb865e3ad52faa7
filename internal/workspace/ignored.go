package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxShown is how many ignored files and folders a workspace can have. Each is a mount.
const maxShown = 500

// Matches reports whether a path, or a folder above it, fits one of the patterns. As in
// .gitignore, a pattern with no slash but at its end fits at any depth.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if pattern = strings.TrimSuffix(pattern, "/"); !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**/*", name)
	})
}

// CheckPattern refuses what [Matches] could not read.
func CheckPattern(pattern string) error {
	if strings.Trim(pattern, "./ ") == "" || pattern[0] == '!' || !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a pattern such as *.lock or docs/**", pattern)
	}
	return nil
}

// isDependency reports whether an ignored folder holds installed packages. Other ignored
// files are where secrets are kept, or what an old build has left.
func isDependency(dir string) bool {
	names := []string{"node_modules", "bower_components", "vendor", "deps", "Pods", "__pypackages__", "*.egg-info", "**/vendor/bundle", "**/.yarn/cache", "**/.yarn/unplugged"}
	return isDir(dir) && Matches(names, path.Base(path.Dir(dir))+"/"+path.Base(dir)) || readText(filepath.Join(dir, "pyvenv.cfg")) != ""
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// readStatus sorts what the user has beside the commit into what is shown and what is not.
func (s *Source) readStatus(ctx context.Context, user git, o Options) error {
	status, err := user.text(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignored", "--untracked-files=normal")
	if err != nil {
		return err
	}
	for _, entry := range records(status) {
		state, name := entry[:2], strings.TrimSuffix(entry[3:], "/")
		switch {
		case state != "!!":
			if o.Ref == "" && (!o.Uncommitted || slices.Contains(s.Modules, name)) {
				s.Uncommitted = append(s.Uncommitted, entry[3:])
			}
		case Matches(o.Include, name) || isDependency(filepath.Join(s.Repository, name)):
			s.Shown = append(s.Shown, name)
		default:
			s.Ignored, s.Shown = append(s.Ignored, entry[3:]), append(s.Shown, s.includedBelow(name, o.Include)...)
		}
	}
	if len(s.Shown) > maxShown {
		return fmt.Errorf("%d ignored files and folders would be shown, and the limit is %d", len(s.Shown), maxShown)
	}
	return nil
}

// includedBelow returns what patterns name within an ignored folder, which git lists as one.
func (s *Source) includedBelow(dir string, patterns []string) (names []string) {
	for _, pattern := range patterns {
		if pattern = strings.Trim(strings.TrimPrefix(pattern, "./"), "/"); strings.HasPrefix(pattern, dir+"/") {
			found, _ := fs.Glob(os.DirFS(s.Repository), pattern) // a pattern that it cannot read finds nothing
			names = append(names, found...)
		}
	}
	return names
}

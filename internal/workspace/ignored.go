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

	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// maxShown is how many ignored files and folders a workspace can have. Each is a mount.
const maxShown = 500

// dependencyFolders are the usual names of folders with installed packages.
const dependencyFolders = `node_modules bower_components vendor deps Pods __pypackages__ *.egg-info
	**/vendor/bundle **/.yarn/cache **/.yarn/unplugged`

// Matches reports whether a path, or a folder above it, fits one of the patterns. As in
// .gitignore, a pattern with no slash but at its end fits at any depth.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.TrimSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**/*", name)
	})
}

// CheckPattern refuses what [Matches] could not read.
func CheckPattern(pattern string) error { return project.CheckPattern(pattern) }

// isDependency reports whether an ignored folder holds installed packages. Other ignored
// files are where secrets are kept, or what an old build has left.
func isDependency(dir string) bool {
	if readText(filepath.Join(dir, "pyvenv.cfg")) != "" {
		return true
	}
	lastTwoParts := path.Base(path.Dir(dir)) + "/" + path.Base(dir)
	return isDir(dir) && Matches(strings.Fields(dependencyFolders), lastTwoParts)
}

// readStatus sorts what the user has beside the commit into what steps are shown and what they are not.
func (s *Source) readStatus(ctx context.Context, o Options) error {
	user := s.usersGit()
	status, err := user.output(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignored", "--untracked-files=normal")
	if err != nil {
		return err
	}
	var untouched map[string]entry
	if s.Conversion.Needed && strings.Contains(status, " M ") {
		untouched = byPath(user.untouchedFiles(ctx))
	}
	include := s.ThroughLinks(o.Include)
	for _, record := range splitRecords(status) {
		state, listed := record[:2], record[3:]
		if state == "!!" {
			s.addIgnored(listed, include)
			continue
		}
		if state == "??" && s.isLinkToDependency(listed) {
			s.Shown = append(s.Shown, listed)
			s.Exclude += "\n" + literalPattern(listed)
			continue
		}
		if _, ok := untouched[listed]; ok && state == " M" {
			continue
		}
		// The project's file is in effect as it is.
		if listed == s.Project.File {
			continue
		}
		// Changes within a submodule are never taken in.
		if o.Ref == "" && (!o.Uncommitted || slices.Contains(s.Modules, strings.TrimSuffix(listed, "/"))) {
			s.Uncommitted = append(s.Uncommitted, listed)
		}
	}
	if len(s.Shown) > maxShown {
		return fmt.Errorf("%d ignored files and folders would be shown, and the limit is %d", len(s.Shown), maxShown)
	}
	return nil
}

// isShown reports whether steps have an ignored path, or a folder above it.
func (s *Source) isShown(name string) bool {
	return slices.ContainsFunc(s.Shown, func(shown string) bool { return strings.HasPrefix(name+"/", shown+"/") })
}

// addIgnored takes a name as git lists it, with a slash after a folder.
func (s *Source) addIgnored(listed string, include []string) {
	name := strings.TrimSuffix(listed, "/")
	if Matches(include, name) || isDependency(filepath.Join(s.Repository, name)) {
		s.Shown = append(s.Shown, name)
		return
	}
	s.Ignored = append(s.Ignored, listed)
	s.Shown = append(s.Shown, s.includedBelow(name, include)...)
}

// includedBelow returns what patterns name within an ignored folder, which git lists as one.
func (s *Source) includedBelow(dir string, patterns []string) []string {
	var names []string
	for _, pattern := range patterns {
		pattern = strings.Trim(strings.TrimPrefix(pattern, "./"), "/")
		if strings.HasPrefix(pattern, dir+"/") {
			found, _ := fs.Glob(os.DirFS(s.Repository), pattern) // A pattern that it cannot read finds nothing.
			names = append(names, found...)
		}
	}
	return names
}

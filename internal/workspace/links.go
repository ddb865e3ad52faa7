package workspace

// A repository is shown at its real path. But the user may reach it through a symbolic link, and their
// tools then write that other path into scripts and settings. Links inside the repository give its files
// second names too.

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// findLinks sets [Source.Links]. It takes the path by which the repository was named.
func (s *Source) findLinks(named string) {
	s.Links = map[string]string{}
	paths := append(filepath.SplitList(os.Getenv("PATH")), named, os.Getenv("PWD"), os.Getenv("VIRTUAL_ENV"))
	for _, env := range s.VirtualEnvs() {
		paths = append(paths, pathsIn(readText(filepath.Join(s.Repository, env, "bin", "activate")))...)
	}
	if below, ok := strings.CutPrefix(s.Repository, realPath(os.Getenv("HOME"))+"/"); ok {
		paths = append(paths, filepath.Join(os.Getenv("HOME"), below))
	}
	// A dependency that is a link has the path of its target written into it.
	places := map[string]string{s.Repository: s.Place}
	for _, name := range s.Shown {
		if target := realPath(filepath.Join(s.Repository, name)); isDir(target) && !taint.Within(s.Repository, target) {
			places[target] = filepath.Join(s.Place, name)
			paths = append(paths, target)
		}
	}
	for _, alias := range paths {
		for alias = filepath.Clean(alias); filepath.IsAbs(alias) && alias != "/"; alias = filepath.Dir(alias) {
			if place := places[realPath(alias)]; place != "" && !taint.Within(s.Repository, alias) {
				s.Links[alias] = place
			}
		}
	}
}

// pathsIn returns the paths that a virtual environment's script for activation gives for it.
func pathsIn(script string) []string {
	var paths []string
	for _, match := range regexp.MustCompile(`VIRTUAL_ENV=["']?(/[^"'\n]+)`).FindAllStringSubmatch(script, -1) {
		paths = append(paths, match[1])
	}
	return paths
}

// ThroughLinks returns the patterns and, for each that begins with a link within the repository, one for
// where that leads. Git knows a file only by its real path.
func (s *Source) ThroughLinks(patterns []string) []string {
	all := slices.Clone(patterns)
	if !s.isLocal() {
		return all
	}
	for _, pattern := range patterns {
		start, rest := literalStart(pattern)
		target, ok := strings.CutPrefix(realPath(filepath.Join(s.Repository, start)), s.Repository+"/")
		if ok && target != start {
			all = append(all, path.Join(literalPattern(target), rest))
		}
	}
	return all
}

// literalStart splits a pattern into the path that it begins with, and the part with wildcards.
func literalStart(pattern string) (start, rest string) {
	pattern = strings.Trim(strings.TrimPrefix(pattern, "./"), "/")
	if !strings.ContainsAny(pattern, `*?[{\`) {
		return pattern, ""
	}
	return doublestar.SplitPattern(pattern)
}

// addLinkTargets shows what a committed link leads to outside the repository, if the user has included
// that link. A repository may be a stranger's, so its links alone show nothing.
func (t *tools) addLinkTargets(runner *sandbox.Runner, s *Source) {
	for _, pattern := range s.Include {
		start, rest := literalStart(pattern)
		names, _ := fs.Glob(os.DirFS(s.Repository), path.Join(start, rest)) // A pattern that it cannot read finds nothing.
		for _, name := range names {
			target, err := runner.Admit(filepath.Join(s.Repository, name), false)
			isOutside := err == nil && !taint.Within(target, s.Repository) && !taint.Within(s.Repository, target)
			isNew := !slices.ContainsFunc(t.Folders, func(f toolFolder) bool { return f.Destination == target })
			if isOutside && isNew && realPath(target) != "" && !s.isShown(name) {
				t.Folders = append(t.Folders, toolFolder{target, target, installation})
			}
		}
	}
}

// isLinkToDependency is for an untracked path. A pattern such as "node_modules/" ignores a folder, but no link to one.
func (s *Source) isLinkToDependency(name string) bool {
	link := filepath.Join(s.Repository, name)
	_, err := os.Readlink(link)
	return err == nil && isDependency(link)
}

package gitguard

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// position says where a repository lies, relative to the folder that a step was given.
type position int

const (
	top    position = iota // It is the folder, or holds it.
	below                  // It is in a folder that is no repository itself, such as ~/repos.
	nested                 // It is inside another repository's working tree.
)

// repository is one place in which git would find a repository.
type repository struct {
	workTree string // or the git directory, for a bare repository
	gitDir   string
	// commonDir has the hooks and the settings. It differs from gitDir for a linked worktree.
	commonDir string
	// pointer is the .git file that names gitDir, if there is one.
	pointer  string
	position position
}

// search returns the repositories in the step's folders, outer ones first.
func (g *Guard) search() []repository {
	s := &searcher{hidden: g.options.Hidden, maxDepth: shallowDepth}
	if g.options.Thorough {
		s.maxDepth = math.MaxInt
	}
	for _, folder := range g.options.Folders {
		if repo, ok := repositoryAt(enclosingWorkTree(folder)); ok && repo.workTree != folder {
			s.found = append(s.found, repo)
		}
		s.visit(folder, 0, top)
	}
	slices.SortStableFunc(s.found, func(a, b repository) int { return int(a.position - b.position) })
	return s.found
}

type searcher struct {
	hidden   []string
	maxDepth int
	found    []repository
}

func (s *searcher) visit(dir string, depth int, at position) {
	entries, _ := os.ReadDir(dir) // A folder that cannot be read gives no entries.
	next := max(at, below)
	hasDotGit := hasEntry(entries, ".git")
	if hasDotGit {
		if repo, ok := repositoryAt(dir); ok {
			repo.position = at
			s.found = append(s.found, repo)
			next = nested
		}
	}
	if hasEntry(entries, "HEAD") && isGitDir(dir) {
		s.found = append(s.found, repository{workTree: dir, gitDir: dir, commonDir: commonDirOf(dir), position: at})
		if !hasDotGit {
			return
		}
	}
	if depth == s.maxDepth {
		return
	}
	for _, entry := range entries {
		if !entry.IsDir() || isSkipped(entry.Name()) {
			continue
		}
		if path := filepath.Join(dir, entry.Name()); !slices.Contains(s.hidden, path) {
			s.visit(path, depth+1, next)
		}
	}
}

// isSkipped reports whether a folder is left out of searches. Installed packages are many, and not the user's.
func isSkipped(name string) bool { return name == ".git" || name == "node_modules" }

func hasEntry(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
}

// enclosingWorkTree returns the nearest folder that has a .git, from dir upwards, or "".
func enclosingWorkTree(dir string) string {
	for !exists(filepath.Join(dir, ".git")) {
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// repositoryAt returns the repository to which a folder's .git leads.
func repositoryAt(workTree string) (repository, bool) {
	if workTree == "" {
		return repository{}, false
	}
	dotGit := filepath.Join(workTree, ".git")
	repo := repository{workTree: workTree, gitDir: realPath(dotGit)}
	if target, ok := strings.CutPrefix(readLine(dotGit), "gitdir: "); ok {
		repo.pointer = repo.gitDir
		repo.gitDir = realPath(absolute(workTree, target))
	}
	repo.commonDir = commonDirOf(repo.gitDir)
	return repo, isDir(repo.gitDir)
}

func commonDirOf(gitDir string) string {
	return realPath(absolute(gitDir, readLine(filepath.Join(gitDir, "commondir"))))
}

// isGitDir makes git's own test of whether a folder is a repository.
func isGitDir(dir string) bool {
	common := commonDirOf(dir)
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(common, "objects")) && exists(filepath.Join(common, "refs"))
}

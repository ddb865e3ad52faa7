package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// maxModuleDepth ends submodules that hold themselves.
const maxModuleDepth = 8

// repository is one that may have submodules: the source's own, or one of those.
type repository struct {
	git         git
	commit, url string
	path        string // below the top
	depth       int
}

// addModules writes the files of every submodule, once for all the workspaces. A patch
// cannot hold a change to them, so steps only read them.
func (s *Source) addModules(ctx context.Context, token Token) error {
	queue := []repository{{git: s.git(), commit: s.Base, url: s.Repository}}
	for n := 0; n < len(queue); n++ {
		for _, module := range queue[n].modules(ctx) {
			dir := s.path("modules", fmt.Sprint(len(queue)+len(s.MissingModules)))
			if module.depth > maxModuleDepth || !s.findModule(ctx, &module, dir, token) {
				s.MissingModules = append(s.MissingModules, module.path)
				continue
			}
			if err := module.git.checkOut(ctx, module.commit, s.path("modules", "files", module.path), filepath.Join(dir, "index")); err != nil {
				return fmt.Errorf("the submodule %s: %w", module.path, err)
			}
			if queue = append(queue, module); module.depth == 1 {
				s.Modules = append(s.Modules, module.path)
			}
		}
	}
	return ctx.Err()
}

// modules lists those that .gitmodules names and the commit has.
func (r repository) modules(ctx context.Context) (found []repository) {
	settings, names := map[string]string{}, []string{}
	for _, setting := range records(r.git.ask(ctx, "config", "--null", "--no-includes", "--blob", r.commit+":.gitmodules", "--list")) {
		key, v, _ := strings.Cut(setting, "\n")
		if name, ok := strings.CutSuffix(key, ".path"); ok && settings[key] == "" {
			names = append(names, name)
		}
		settings[key] = v
	}
	for _, name := range names {
		place, url := settings[name+".path"], settings[name+".url"]
		entry := strings.Fields(r.git.ask(ctx, "ls-tree", r.commit, "--", place))
		if !filepath.IsLocal(place) || place != path.Clean(place) || len(entry) < 3 || entry[0] != gitlink {
			continue
		}
		if strings.HasPrefix(url, "./") || strings.HasPrefix(url, "../") {
			url = relativeURL(r.url, url)
		}
		found = append(found, repository{commit: entry[2], url: url, path: path.Join(r.path, place), depth: r.depth + 1})
	}
	return found
}

// gitlink is the mode of a submodule.
const gitlink = "160000"

func relativeURL(base, relative string) string {
	for part := range strings.SplitSeq(relative, "/") {
		if part == ".." {
			base = base[:max(0, strings.LastIndexByte(base, '/'))]
		} else if part != "." {
			base += "/" + part
		}
	}
	return base
}

// findModule gives a submodule a repository in dir that has its commit, if it can. The user's
// must have been checked out. A remote one is fetched only from the server that was named,
// since the repository chooses the URL and the host would go there with the user's logins.
func (s *Source) findModule(ctx context.Context, module *repository, dir string, token Token) bool {
	if initRepository(ctx, dir, s.Format) != nil {
		return false
	}
	module.git = bareGit(dir)
	if s.local() {
		checkout := filepath.Join(s.Repository, module.path)
		if _, err := os.Lstat(filepath.Join(checkout, ".git")); err != nil {
			return false
		}
		objects := usersGit(checkout).ask(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
		module.git = bareGit(dir, filepath.Join(dir, "objects"), objects)
	} else if server(module.url) != server(s.Repository) ||
		fetchRef(ctx, usersGit("/").with("GIT_DIR="+dir).online(token), module.url, module.commit, "refs/start") != nil {
		return false
	}
	return module.git.commitOf(ctx, module.commit) != ""
}

// server returns a URL up to its path.
func server(repository string) string {
	if scheme, rest, ok := strings.Cut(repository, "://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		return scheme + "://" + authority
	}
	authority, _, _ := strings.Cut(repository, ":")
	return authority + ":"
}

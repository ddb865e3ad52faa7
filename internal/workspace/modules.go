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

// module is a submodule, or at depth 0 the repository itself.
type module struct {
	repository  repository
	commit, url string
	// path is relative to the top of the outermost repository.
	path  string
	depth int
}

// addModules writes the files of every submodule, once for all the workspaces. A patch
// cannot hold a change to them, so steps only read them.
func (s *Source) addModules(ctx context.Context) error {
	queue := []module{{repository: s.repository(), commit: s.Base, url: s.Repository}}
	for i := 0; i < len(queue); i++ {
		for _, m := range queue[i].submodules(ctx) {
			gitDir := s.path("modules", fmt.Sprint(len(queue)+len(s.MissingModules)))
			user, found := s.openModule(ctx, &m, gitDir)
			if !found {
				s.MissingModules = append(s.MissingModules, m.path)
				continue
			}
			if err := s.checkOutModule(ctx, m, user); err != nil {
				return fmt.Errorf("the submodule %s: %w", m.path, err)
			}
			queue = append(queue, m)
			if m.depth == 1 {
				s.Modules = append(s.Modules, m.path)
			}
		}
	}
	return ctx.Err()
}

// submodules lists those that .gitmodules names and the commit has.
func (m module) submodules(ctx context.Context) []module {
	g := m.repository.git()
	settings := config{}
	var names []string
	for _, record := range splitRecords(g.lookup(ctx, "config", "--null", "--no-includes", "--blob", m.commit+":.gitmodules", "--list")) {
		key, text, _ := strings.Cut(record, "\n")
		if name, ok := strings.CutSuffix(key, ".path"); ok && settings[key] == "" {
			names = append(names, name)
		}
		settings[key] = text
	}

	var found []module
	for _, name := range names {
		dir := settings[name+".path"]
		words := strings.Fields(g.lookup(ctx, "ls-tree", m.commit, "--", dir))
		if !filepath.IsLocal(dir) || dir != path.Clean(dir) || len(words) < 3 || words[0] != submoduleMode {
			continue
		}
		url := resolveURL(m.url, settings[name+".url"])
		found = append(found, module{commit: words[2], url: url, path: path.Join(m.path, dir), depth: m.depth + 1})
	}
	return found
}

// resolveURL returns a submodule's URL, which may be relative to that of its parent.
func resolveURL(parent, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	resolved := parent
	for part := range strings.SplitSeq(url, "/") {
		switch part {
		case ".":
		case "..":
			resolved = resolved[:max(0, strings.LastIndexByte(resolved, '/'))]
		default:
			resolved += "/" + part
		}
	}
	return resolved
}

// openModule gives a submodule a repository in gitDir that has its commit, if it can, and returns
// git with the user's configuration for it.
//
// The user's submodule must have been checked out. A remote one is fetched only from the server
// that was named, since the repository chooses the URL and the host would go there with the user's logins.
func (s *Source) openModule(ctx context.Context, m *module, gitDir string) (user git, found bool) {
	if m.depth > maxModuleDepth || initRepository(ctx, gitDir, s.Format) != nil {
		return git{}, false
	}
	m.repository = repository{gitDir: gitDir, objects: []string{filepath.Join(gitDir, "objects")}, token: s.token}
	if s.isLocal() {
		checkout := filepath.Join(s.Repository, m.path)
		if _, err := os.Lstat(filepath.Join(checkout, ".git")); err != nil {
			return git{}, false
		}
		user = usersGit(checkout)
		objects := user.lookup(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
		m.repository.objects = append(m.repository.objects, objects)
	} else {
		user = usersGit("/").withEnv("GIT_DIR=" + gitDir).online(s.token)
		if serverOf(m.url) != serverOf(s.Repository) || user.fetchStart(ctx, m.url, m.commit) != nil {
			return git{}, false
		}
	}
	return user, m.repository.git().commitOf(ctx, m.commit) != ""
}

// checkOutModule writes a submodule's files in their working form.
func (s *Source) checkOutModule(ctx context.Context, m module, user git) error {
	settings, err := user.readConfig(ctx)
	if err != nil {
		return err
	}
	r := m.repository
	if r.conversion, err = setUpConversion(ctx, r.gitDir, user, settings); err != nil {
		return err
	}
	return r.convertingGit().checkOut(ctx, m.commit, s.path("modules", "files", m.path), filepath.Join(r.gitDir, "index"), nil)
}

// serverOf returns a URL up to its path.
func serverOf(repository string) string {
	if scheme, rest, ok := strings.Cut(repository, "://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		return scheme + "://" + authority
	}
	authority, _, _ := strings.Cut(repository, ":")
	return authority + ":"
}

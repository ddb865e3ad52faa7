package gitguard

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// references are the places outside its git directory from which a repository takes hooks or settings.
// They may well lie in its working tree.
type references struct {
	hookDirs []string
	files    []string // included settings, and the targets of hooks that are symbolic links
}

func findReferences(repo repository) references {
	config := filepath.Join(repo.commonDir, "config")
	refs := references{
		hookDirs: []string{realPath(filepath.Join(repo.commonDir, "hooks"))},
		files:    []string{realPath(config)},
	}
	if mayReferElsewhere(config, filepath.Join(repo.gitDir, "config.worktree")) {
		refs.addFromSettings(repo)
	}
	for _, dir := range refs.hookDirs {
		hooks, _ := os.ReadDir(dir) // It need not exist.
		for _, hook := range hooks {
			if hook.Type() == os.ModeSymlink {
				refs.files = append(refs.files, realPath(filepath.Join(dir, hook.Name())))
			}
		}
	}
	return refs
}

// mayReferElsewhere spares most steps from starting git only to learn that there is nothing to find.
func mayReferElsewhere(files ...string) bool {
	home, _ := os.UserHomeDir()
	files = append(files, "/etc/gitconfig", os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig"),
		filepath.Join(home, ".config/git/config"), filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "git/config"))
	return slices.ContainsFunc(files, func(file string) bool {
		content, _ := readSmall(file)
		content = bytes.ToLower(content)
		return bytes.Contains(content, []byte("hookspath")) || bytes.Contains(content, []byte("include"))
	})
}

func (refs *references) addFromSettings(repo repository) {
	// Settings that git cannot read keep it from running anything, too.
	records, _ := gitCommand{env: []string{"GIT_DIR=" + repo.gitDir}}.run("config", "--list", "--show-origin", "-z")
	home, _ := os.UserHomeDir()
	for pair := range slices.Chunk(records, 2) {
		origin, inFile := strings.CutPrefix(pair[0], "file:")
		key, path, _ := strings.Cut(pair[len(pair)-1], "\n")
		if !inFile || path == "" {
			continue
		}
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = filepath.Join(home, rest)
		}
		switch keyPattern(key) {
		case "core.hookspath":
			refs.hookDirs = append(refs.hookDirs, realPath(absolute(repo.workTree, path)))
		case "include.path", "includeif.*.path":
			refs.files = append(refs.files, realPath(absolute(filepath.Dir(origin), path)))
		}
	}
}

// protectReferenced keeps the step from changing the hooks and settings that lie outside a git directory.
func (g *Guard) protectReferenced(repo repository) error {
	refs := findReferences(repo)
	for _, dir := range refs.hookDirs {
		if err := g.protectHookDir(repo, dir); err != nil {
			return err
		}
	}
	for _, file := range refs.files {
		if !g.canWrite(file) || g.isMounted(file) {
			continue
		}
		if err := g.makeMountPoint(file, false); err != nil {
			return err
		}
		g.mountReadOnly(file)
	}
	return nil
}

// protectHookDir gives the step a copy whose changes are dropped, since tools such as husky write
// there during `npm install` and fail if they cannot. A step that cannot write the git directory
// gets the folder read-only too, so that an agent learns at once that it cannot edit a hook.
func (g *Guard) protectHookDir(repo repository, dir string) error {
	if !g.canWrite(dir) || g.isMounted(dir) || within(dir, repo.workTree) || exists(dir) && !isDir(dir) {
		return nil
	}
	if err := g.makeMountPoint(dir, true); err != nil {
		return err
	}
	if !g.canWrite(repo.gitDir) {
		g.mountReadOnly(dir)
		return nil
	}
	c, err := g.newCopy(dir)
	if err != nil {
		return err
	}
	g.hookCopies = append(g.hookCopies, c)
	return c.fill(func(string) bool { return true })
}

// makeMountPoint creates an empty file or folder where git would look for one, unless there is one.
// The step could create it otherwise.
func (g *Guard) makeMountPoint(path string, dir bool) error {
	if exists(path) {
		return nil
	}
	parent, name, err := g.openFolderOf(path)
	if err != nil {
		return err
	}
	defer parent.Close()
	if dir {
		return parent.makeDir(name)
	}
	g.placeholders = append(g.placeholders, path)
	return parent.restore(name, fileState{exists: true, mode: 0o644})
}

// openFolderOf opens the step's folder that holds a path, and returns the path's name within it.
func (g *Guard) openFolderOf(path string) (*folder, string, error) {
	dir := g.folderOf(path)
	name, err := filepath.Rel(dir, path)
	if err != nil {
		return nil, "", err
	}
	f, err := openFolder(dir)
	return f, name, err
}

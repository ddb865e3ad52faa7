package agent

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// RepositoryRoot returns the top of the repository that a real path is in, or else the path
// itself. A repository that holds the home folder does not count.
func RepositoryRoot(dir string) string {
	home := realPath("/", homePath("", ""))
	for top := dir; top != "/" && !within(top, home); top = filepath.Dir(top) {
		if pathExists(filepath.Join(top, ".git")) {
			return top
		}
	}
	return dir
}

// ShareGitIdentity lets a sandboxed step commit under the user's name and address. The
// rest of their git configuration stays outside.
func ShareGitIdentity(spec *sandbox.Spec) {
	cmd := exec.Command("git", "config", "--global", "--includes", "--get-regexp", `^user\.(name|email)$`)
	cmd.Dir = "/"
	found, _ := cmd.Output() // There may be no git, or no identity.
	config := []byte("[user]\n")
	for line := range strings.Lines(string(found)) {
		key, v, _ := strings.Cut(strings.TrimSpace(line), " ")
		config = fmt.Appendf(config, "%s = %s\n", strings.TrimPrefix(key, "user."), value.JSON(v))
	}
	spec.Files[filepath.Join(sandbox.Home, ".gitconfig")] = config
}

// worktreeMounts returns the mount that git needs if dir is a linked worktree,
// whose repository lies elsewhere.
//
// An earlier step may have written the .git file. It is believed only if the
// folder that it names points back at it, which no step could arrange.
func worktreeMounts(dir string, writable bool) []sandbox.Mount {
	private, ok := strings.CutPrefix(readPointer(dir, ".git"), "gitdir: ")
	if !ok {
		return nil
	}
	private = realPath(dir, private)
	common := filepath.Dir(filepath.Dir(private))
	isWorktree := filepath.Base(filepath.Dir(private)) == "worktrees"
	pointsBack := realPath(private, readPointer(private, "gitdir")) == filepath.Join(dir, ".git")
	if !isWorktree || !pointsBack || within(dir, private) {
		return nil
	}
	return []sandbox.Mount{{Source: common, Destination: common, Writable: writable}}
}

// readPointer returns the line in one of git's small files, or "".
func readPointer(dir, name string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	text, _ := readRegular(root, name)
	return strings.TrimSpace(text)
}

// realPath resolves a path that may be relative to base. It is "" if nothing is
// there.
func realPath(base, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	real, _ := filepath.EvalSymlinks(path)
	return real
}

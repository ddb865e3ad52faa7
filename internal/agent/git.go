package agent

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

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
	if filepath.Base(filepath.Dir(private)) != "worktrees" || strings.HasPrefix(private, dir+"/") ||
		realPath(private, readPointer(private, "gitdir")) != filepath.Join(dir, ".git") {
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

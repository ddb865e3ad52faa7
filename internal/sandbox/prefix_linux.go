package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A prefix is a folder that software is installed in, such as /opt/cmake. This file says how much of
// one goes with a program. The rest stays outside, since logins and data live there too.

// addStore shows the whole of Nix's, Guix's or Homebrew's packages if a real file is among them, and
// reports whether it is. Those packages refer to each other in ways that cannot be followed.
func (in *install) addStore(file string) bool {
	for _, store := range []string{"/nix/store/", "/gnu/store/"} {
		if above, _, found := strings.Cut(file, store); found {
			in.paths = append(in.paths, filepath.Clean(above+store))
			return true
		}
	}
	for prefix := filepath.Dir(file); prefix != "/" && !isPersonal(prefix); prefix = filepath.Dir(prefix) {
		if !exists(prefix, "Cellar") || !exists(prefix, "opt") {
			continue
		}
		in.paths = append(in.paths, prefix)
		// Homebrew's services keep their databases in var.
		for _, name := range []string{"var", "etc/npmrc"} {
			in.hidden = append(in.hidden, filepath.Join(prefix, name))
		}
		return true
	}
	return false
}

// isPersonal reports whether a prefix is the user's own, which also holds everything else that they have.
func isPersonal(prefix string) bool {
	return within(prefix, realHome()) || filepath.Base(prefix) == ".local"
}

// isOptional reports whether a prefix belongs to one package in /opt, or in a folder like it.
func isOptional(prefix string) bool { return strings.Contains(prefix, "/opt/") }

func libraryFolders() []string { return []string{"lib", "lib32", "lib64", "libexec"} }

// partsOfPrefix returns the folders of a prefix that hold its programs' libraries and fixed data.
func partsOfPrefix(prefix string) []string {
	// Maven starts from boot and conf/logging.
	patterns := append(libraryFolders(), "share/cmake-*", "boot", "conf/logging")
	if isOptional(prefix) {
		// A cross compiler has a folder named after its target.
		patterns = append(patterns, "share", "include", "jre", "*-linux-*", "*-none-*")
	}
	var parts []string
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(prefix), pattern) // The patterns are well formed.
		for _, name := range names {
			path := filepath.Join(prefix, name)
			if real, _ := filepath.EvalSymlinks(path); real == path && isDir(path) {
				parts = append(parts, path)
			}
		}
	}
	return parts
}

// unpackedProgram returns what goes with a real file that lies in no bin folder.
func unpackedProgram(file string) []string {
	dir := filepath.Dir(file)
	switch {
	case exists(dir, "codex-resources", "host/fxr", "resources.pak"):
		// These mark a folder with one program: an older Codex, .NET, and Chrome or an Electron program.
		return []string{dir}
	case isOptional(dir):
		return slices.Concat([]string{file}, partsOfPrefix(dir))
	}
	return []string{file}
}

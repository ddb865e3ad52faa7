package sandbox

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// maxInterpreters bounds a chain of scripts that run under one another.
const maxInterpreters = 4

// install is what a host program needs in order to run in a sandbox.
type install struct {
	names []string          // the paths by which it and its interpreters are run
	paths []string          // real files and folders, to show read-only
	links map[string]string // from a name to the real file
	env   map[string]string
}

// add finds a program as the host's shell would. One that is not there is left
// for the supervisor to report.
func (in *install) add(name string, depth int) {
	path, err := exec.LookPath(name)
	if err != nil || !filepath.IsAbs(path) || depth > maxInterpreters || slices.Contains(in.names, path) {
		return
	}
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	in.names = append(in.names, path)
	for hop := filepath.Clean(path); hop != real; {
		in.links[hop] = real
		dir, err := filepath.EvalSymlinks(filepath.Dir(hop))
		if err != nil {
			break
		}
		// A virtual environment's python is a link out of it.
		if prefix := filepath.Dir(dir); exists(prefix, "pyvenv.cfg") {
			in.paths = append(in.paths, prefix)
		}
		target, err := os.Readlink(hop)
		if err != nil {
			break
		}
		if hop = target; !filepath.IsAbs(target) {
			hop = filepath.Join(dir, target)
		}
	}
	in.paths = append(in.paths, in.surroundings(real)...)
	for _, interpreter := range interpreters(real) {
		in.add(interpreter, depth+1)
	}
}

// surroundings returns the least around a real file that it is likely to need.
func (in *install) surroundings(file string) []string {
	// Packages find their dependencies anywhere in the outermost node_modules.
	if before, _, ok := strings.Cut(file, "/node_modules/"); ok {
		return []string{before + "/node_modules"}
	}
	for _, store := range []string{"/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew"} {
		if within(store, file) {
			return []string{store}
		}
	}
	dir := filepath.Dir(file)
	prefix, home := filepath.Dir(dir), realHome()
	switch {
	case within(prefix, home) || filepath.Base(prefix) == ".local":
		// The user's own prefix holds everything else that they have. Only
		// what `pip install --user` put there goes with a script.
		packages, _ := filepath.Glob(filepath.Join(prefix, "lib", "python*", "site-packages"))
		if len(packages) == 0 || !strings.Contains(strings.Join(interpreters(file), " "), "python") {
			return []string{file}
		}
		in.env["PYTHONUSERBASE"] = prefix
		return append(packages, file)
	case filepath.Base(dir) == "shims" && exists(prefix, "versions"), // pyenv and its kin
		filepath.Base(dir) == "bin" && exists(prefix, "pyvenv.cfg", "conda-meta", "go.env", "lib/modules"): // the last is a JDK
		return []string{prefix}
	case filepath.Base(dir) == "bin":
		// Not the whole prefix: etc/npmrc and credentials.toml live there.
		paths := []string{dir}
		for _, name := range []string{"lib", "lib64", "libexec"} {
			if info, err := os.Lstat(filepath.Join(prefix, name)); err == nil && info.IsDir() {
				paths = append(paths, filepath.Join(prefix, name))
			}
		}
		return paths
	}
	return []string{file}
}

// interpreters reads a script's first line: "#!/usr/bin/env node" gives both
// programs.
func interpreters(file string) []string {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a named pipe
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	line, _ := bufio.NewReader(io.LimitReader(f, 256)).ReadString('\n')
	line, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	if !isScript || len(words) == 0 {
		return nil
	}
	if filepath.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				return []string{words[0], word}
			}
		}
	}
	return words[:1]
}

// exists reports whether dir holds any of the names.
func exists(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

func realHome() string {
	home, _ := os.UserHomeDir()
	if real, err := filepath.EvalSymlinks(home); err == nil && home != "" {
		return real
	}
	return "/"
}

package sandbox

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// maxIndirections bounds a chain of shims and scripts that start one another.
const maxIndirections = 6

// install is what host programs need in order to run in a sandbox.
type install struct {
	runner *Runner
	names  []string          // the paths by which they and their interpreters are run
	paths  []string          // real files and folders, to show read-only
	links  map[string]string // from a name to the real file
	env    map[string]string
	hidden []string // what paths would show, and no program needs

	libraries     map[string]bool // for each path that has been tried, whether it has a library
	loaderFolders func() []string
}

// add finds a program as the host's shell would. One that is not there is left
// for the supervisor to report.
func (in *install) add(name string, depth int) {
	path, err := exec.LookPath(name)
	if err != nil || !filepath.IsAbs(path) || depth > maxIndirections || slices.Contains(in.names, path) {
		return
	}
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	in.names = append(in.names, path)

	// In the sandbox a shim is a link to its program, so the manager and its settings stay outside.
	if target := in.runner.followShim(path); target != "" {
		in.links[path] = target
		in.add(target, depth+1)
		return
	}
	in.addLinks(filepath.Clean(path), real)
	if !in.addStore(real) {
		in.paths = append(in.paths, in.surroundings(real)...)
		in.addLibrariesOf(real)
	}
	for _, interpreter := range interpreters(real) {
		in.add(interpreter, depth+1)
	}
	// A script that a step may have written does not get to choose what the next step sees.
	if wrapped := wrappedPrograms(real, readScript(real)); len(wrapped) > 0 && !in.runner.Written(path) {
		for _, program := range wrapped {
			in.add(program, depth+1)
		}
	}
}

// addLinks makes each symbolic link on the way from path lead straight to the real file.
func (in *install) addLinks(path, real string) {
	for path != real {
		in.links[path] = real
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err != nil {
			return
		}
		// A virtual environment's python is a link out of it.
		if prefix := filepath.Dir(dir); exists(prefix, "pyvenv.cfg") {
			in.paths = append(in.paths, prefix)
		}
		target, err := os.Readlink(path)
		if err != nil {
			return
		}
		path = target
		if !filepath.IsAbs(target) {
			path = filepath.Join(dir, target)
		}
	}
}

// surroundings returns the least around a real file that it is likely to need.
func (in *install) surroundings(file string) []string {
	if strings.Contains(file, "/node_modules/") {
		return nodePackages(file)
	}
	dir := filepath.Dir(file)
	prefix := filepath.Dir(dir)
	isBin := filepath.Base(dir) == "bin" || filepath.Base(dir) == "sbin"
	switch {
	case isPersonal(prefix):
		return in.personalProgram(prefix, file)
	case within("/usr", file): // Every step sees all of that.
		return nil
	case filepath.Base(dir) == "shims" && exists(prefix, "versions"): // pyenv and its kin
		return []string{prefix}
	case isBin && exists(prefix, "pyvenv.cfg", "conda-meta", "go.env", "lib/modules", "lib/tools.jar", "codex-package.json"):
		// These mark a folder that holds one installation: the two in lib are a JDK's.
		return []string{prefix}
	case isBin:
		return append(partsOfPrefix(prefix), dir)
	}
	return unpackedProgram(file)
}

// personalProgram returns what goes with a program in the user's own prefix, which also holds
// everything else that they have. That is only what `pip install --user` put there for a script.
func (in *install) personalProgram(prefix, file string) []string {
	packages, _ := filepath.Glob(filepath.Join(prefix, "lib", "python*", "site-packages"))
	if len(packages) == 0 || !strings.Contains(strings.Join(interpreters(file), " "), "python") {
		return []string{file}
	}
	in.env["PYTHONUSERBASE"] = prefix
	return append(packages, file)
}

// nodePackages returns the folders in which a file of a Node package finds its dependencies.
// With npm that is the outermost node_modules. pnpm gives each package a node_modules of its
// own, in which the dependencies are links to theirs.
func nodePackages(file string) []string {
	outermost := outermostModules(file)
	if store, _, ok := strings.Cut(outermost, "/.pnpm/"); ok {
		return []string{store + "/.pnpm"}
	}
	// pnpm's shared store has the packages of all the user's projects, so only those are shown
	// that this one needs.
	store, _, ok := strings.Cut(outermost, "/links/")
	if !ok {
		return []string{outermost}
	}
	folders := []string{outermost}
	for i := 0; i < len(folders); i++ {
		packages, _ := fs.Glob(os.DirFS(folders[i]), "[^@.]*") // The patterns are well formed.
		scoped, _ := fs.Glob(os.DirFS(folders[i]), "@*/*")
		for _, name := range append(packages, scoped...) {
			real, err := filepath.EvalSymlinks(filepath.Join(folders[i], name))
			if err != nil || !within(store+"/links", real) || !strings.Contains(real, "/node_modules/") {
				continue
			}
			if folder := outermostModules(real); !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

func outermostModules(path string) string {
	before, _, _ := strings.Cut(path, "/node_modules/")
	return before + "/node_modules"
}

// exists reports whether dir holds any of the names.
func exists(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

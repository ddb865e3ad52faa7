package workspace

// A project's Python packages are in a virtual environment. One that lies in the repository is shown as any
// dependency is. This file finds those that lie elsewhere, and the interpreters that they all link to.

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// managedEnv is a virtual environment that Poetry or Pipenv keeps in the home folder, for one of the repository's projects.
type managedEnv struct {
	Manager, Dir string
	// Project is the folder that it is for, from the top of the repository.
	Project string
}

// envManager is a tool that keeps the virtual environments of all the user's projects in one folder.
type envManager struct {
	program string
	// manifest is the file that makes a folder one of its projects.
	manifest string
	// variable moves the folder of environments from its usual place.
	variable, usual string
	// isFor reports whether an environment belongs to the project in a folder.
	isFor func(env, project string) bool
}

func envManagers() []envManager {
	poetryCache := cmp.Or(os.Getenv("POETRY_CACHE_DIR"), inHome(".cache/pypoetry"))
	return []envManager{
		{"poetry", "pyproject.toml", "POETRY_VIRTUALENVS_PATH", filepath.Join(poetryCache, "virtualenvs"), isPoetrysFor},
		{"pipenv", "Pipfile", "WORKON_HOME", inHome(".local/share/virtualenvs"), isPipenvsFor},
	}
}

// isPoetrysFor goes by the name, as in shop-80SW2bKf-py3.11. Its middle is a hash of the project's path.
func isPoetrysFor(env, project string) bool {
	hash := sha256.Sum256([]byte(project))
	return strings.Contains(filepath.Base(env), "-"+base64.URLEncoding.EncodeToString(hash[:])[:8]+"-py")
}

func isPipenvsFor(env, project string) bool {
	named := strings.TrimSpace(readText(filepath.Join(env, ".project")))
	return filepath.IsAbs(named) && realPath(named) == project
}

// addPython shows the virtual environments that lie outside the repository, and the Python that each environment links to.
func (t *tools) addPython(ctx context.Context, runner *sandbox.Runner, s *Source) {
	if s.isLocal() {
		for _, manager := range envManagers() {
			t.addManagedEnvs(ctx, runner, s, manager)
		}
	}
	// The active environment is on PATH, and so is shown with its programs.
	if active := os.Getenv("VIRTUAL_ENV"); active != "" {
		t.Env["VIRTUAL_ENV"] = active
	}
	for _, env := range s.pythonEnvs() {
		for line := range strings.Lines(readText(filepath.Join(env, "pyvenv.cfg"))) {
			if key, dir, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
				dir = strings.TrimSpace(dir)
				t.Programs = append(t.Programs, filepath.Join(dir, "python3"), filepath.Join(dir, "python"))
			}
		}
	}
}

// addManagedEnvs leaves each environment at its own path, which its scripts have written into them. Those
// of the user's other projects stay outside.
func (t *tools) addManagedEnvs(ctx context.Context, runner *sandbox.Runner, s *Source, manager envManager) {
	dir := expandHome(cmp.Or(os.Getenv(manager.variable), manager.usual))
	settings := glob(dir, "*/pyvenv.cfg")
	if !filepath.IsAbs(dir) || len(settings) == 0 {
		return
	}
	manifests := s.usersGit().lookup(ctx, "ls-files", "-z", "--", ":(glob)**/"+manager.manifest)
	for _, manifest := range splitRecords(manifests) {
		for _, file := range settings {
			env := managedEnv{Manager: manager.program, Dir: filepath.Dir(file), Project: path.Dir(manifest)}
			if !manager.isFor(env.Dir, filepath.Join(s.Repository, env.Project)) {
				continue
			}
			if t.addFolder(runner, s, toolFolder{env.Dir, env.Dir, packageStore}) {
				t.ManagedEnvs = append(t.ManagedEnvs, env)
				t.Env[manager.variable] = dir
			}
		}
	}
	if t.Env[manager.variable] == "" {
		return
	}
	t.Programs = append(t.Programs, manager.program)
	// This is where Poetry notes which of a project's environments the user has chosen.
	choices := filepath.Join(dir, "envs.toml")
	if source, err := runner.Admit(choices, false); err == nil && readText(source) != "" {
		t.Folders = append(t.Folders, toolFolder{source, choices, installation})
	}
}

// VirtualEnvs lists the user's virtual environments that steps find in the repository.
func (s *Source) VirtualEnvs() []string {
	return slices.DeleteFunc(slices.Clone(s.Shown), func(name string) bool {
		return readText(filepath.Join(s.Repository, name, "pyvenv.cfg")) == ""
	})
}

// EnvManagers returns the program that keeps a virtual environment for a folder of the repository, for each folder that has one.
func (s *Source) EnvManagers() map[string]string {
	managers := map[string]string{}
	for _, env := range s.Tools.ManagedEnvs {
		managers[env.Project] = cmp.Or(managers[env.Project], env.Manager)
	}
	return managers
}

// ManagedEnvs lists the virtual environments that steps have from Poetry and Pipenv.
func (s *Source) ManagedEnvs() []string {
	var dirs []string
	for _, env := range s.Tools.ManagedEnvs {
		dirs = append(dirs, env.Dir)
	}
	return dirs
}

// pythonEnvs returns the absolute path of every virtual environment that steps have.
func (s *Source) pythonEnvs() []string {
	dirs := s.ManagedEnvs()
	for _, name := range s.VirtualEnvs() {
		dirs = append(dirs, filepath.Join(s.Repository, name))
	}
	active := s.Tools.Env["VIRTUAL_ENV"]
	if filepath.IsAbs(active) && !slices.ContainsFunc(dirs, func(dir string) bool { return realPath(dir) == realPath(active) }) {
		dirs = append(dirs, active)
	}
	return dirs
}

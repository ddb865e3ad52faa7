package gitguard

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// SecretEnvFiles returns the real paths of the files named .env*, and of those in folders of such
// a name, at any depth below a folder, that git does not track. It does not look into the hidden paths.
//
// A file counts whether or not it is ignored at the moment, since an agent could change that in an
// earlier step. The exception is a template such as .env.example, which counts only if it is ignored.
// Outside a repository nothing is tracked and nothing is ignored.
func SecretEnvFiles(folder string, hidden []string) []string {
	byWorkTree := map[string][]string{}
	for _, path := range findEnvFiles(folder, hidden) {
		workTree := enclosingWorkTree(filepath.Dir(path))
		byWorkTree[workTree] = append(byWorkTree[workTree], path)
	}
	var secret []string
	for workTree, paths := range byWorkTree {
		states := trackingStates(workTree, paths)
		for _, path := range paths {
			isTemplate := listed(".example .sample .template .dist", filepath.Ext(path))
			if states[path] != tracked && (states[path] == ignored || !isTemplate) {
				secret = append(secret, path)
			}
		}
	}
	slices.Sort(secret)
	return slices.Compact(secret)
}

// findEnvFiles returns the candidates. For a symbolic link that is its target, and for a folder
// such as .envs each file in it.
func findEnvFiles(folder string, hidden []string) []string {
	var found []string
	// The function returns no error: what cannot be read here cannot be read by the step.
	_ = filepath.WalkDir(folder, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == folder {
			return nil
		}
		if d.IsDir() {
			if isSkipped(d.Name()) || slices.Contains(hidden, path) || isVirtualEnv(path) {
				return fs.SkipDir
			}
			return nil
		}
		if !strings.Contains(path[len(folder):], "/.env") {
			return nil
		}
		if real := realPath(path); exists(real) && !isDir(real) {
			found = append(found, real)
		}
		return nil
	})
	return found
}

// isVirtualEnv reports whether a folder named like .env holds Python's packages, and not secrets.
func isVirtualEnv(dir string) bool {
	if !strings.Contains(dir, "/.env") {
		return false
	}
	return exists(filepath.Join(dir, "pyvenv.cfg")) || exists(filepath.Join(dir, "conda-meta"))
}

type trackingState int

const (
	ignored trackingState = iota
	untracked
	tracked
)

// trackingStates asks git about paths in a working tree. If git cannot say, they count as ignored.
func trackingStates(workTree string, paths []string) map[string]trackingState {
	states := map[string]trackingState{}
	repo, ok := repositoryAt(workTree)
	if !ok {
		for _, path := range paths {
			states[path] = untracked
		}
		return states
	}
	// Naming the repository outright also works where it belongs to another user.
	git := gitCommand{dir: workTree, env: []string{"GIT_DIR=" + repo.gitDir, "GIT_WORK_TREE=" + workTree}}
	records, _ := git.run(append([]string{"ls-files", "--cached", "--others", "--exclude-standard", "-t", "-z", "--"}, paths...)...)
	for _, record := range records {
		tag, name, _ := strings.Cut(record, " ")
		state := tracked
		if tag == "?" {
			state = untracked
		}
		states[filepath.Join(workTree, name)] = state
	}
	return states
}

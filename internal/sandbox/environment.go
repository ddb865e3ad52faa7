package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// environment builds a step's variables. Of nightherd's own, only a few that
// hold no secret are passed on.
func environment(spec Spec, n network) ([]string, error) {
	env := map[string]string{"PATH": searchPath(), "LANG": "C.UTF-8"}
	inherited := []string{"LANG", "LC_ALL", "TZ"}
	if spec.Level == None {
		inherited = append(inherited, "HOME", "LOGNAME", "SHELL", "TMPDIR", "USER")
	} else {
		maps.Copy(env, map[string]string{"HOME": Home, "LOGNAME": "sandbox", "USER": "sandbox"})
	}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	maps.Copy(env, n.env)
	maps.Copy(env, spec.Env)

	list := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return nil, fmt.Errorf("%q cannot be the name of an environment variable", name)
		}
		list = append(list, name+"="+env[name])
	}
	if slices.ContainsFunc(slices.Concat(list, spec.Args), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return nil, errors.New("an argument or variable holds a NUL character, which no program can be given; pass it on stdin")
	}
	return list, nil
}

// searchPath is the host's PATH, so that a name means the same program inside.
// Relative entries are dropped: they would let a repository supply "git".
func searchPath() string {
	var dirs []string
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), "/usr/local/bin", "/usr/bin", "/bin") {
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}

package command

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

const (
	// searchedBytes is how much of the end of stderr is searched for paths, and searchedPaths for how many.
	searchedBytes = 8 << 10
	searchedPaths = 50

	// The two ways in which an error message names something that is missing.
	pathPattern    = `(?:^|[\s'"‘(=])((?:\.\.)?/[^\s'"’():,]+)`
	programPattern = `([\w.+-]+): (?:command )?not found`
)

// explainMissingMount explains a failure whose message names something that the host has and the
// sandbox did not. For any other failure it returns "".
func explainMissingMount(result *sandbox.Result, dir, stderr string) string {
	if result.Enforced.Level == sandbox.None {
		return ""
	}
	stderr = stderr[max(0, len(stderr)-searchedBytes):]
	home, _ := os.UserHomeDir()
	for _, match := range regexp.MustCompile(pathPattern+"|"+programPattern).FindAllStringSubmatch(stderr, searchedPaths) {
		path := hostPathOf(match[1], dir, home)
		if program := match[2]; program != "" {
			path, _ = exec.LookPath(program) // A program that only a script names is not mounted.
		}
		if !filepath.IsAbs(path) || result.Saw(path) {
			continue
		}
		if missing := mountFor(path, home); missing != "" {
			remedy := fmt.Sprintf("add it with --mount %s, or under executeCommand.mounts in the configuration", missing)
			return missing + " is not mounted in the sandbox; " + remedy
		}
	}
	return ""
}

// hostPathOf returns what a path in the sandbox, whose working directory is dir, was meant to be.
func hostPathOf(path, dir, home string) string {
	if rest, inHome := strings.CutPrefix(path, sandbox.Home+"/"); inHome {
		return filepath.Join(home, rest)
	}
	if strings.HasPrefix(path, "..") {
		return filepath.Join(dir, path)
	}
	return filepath.Clean(path)
}

// mountFor returns what to mount so that a path can be used, or "". That is the path itself if it
// exists. For a file that was to be made it is its folder, unless that is too wide to suggest.
func mountFor(path, home string) string {
	if _, err := os.Stat(path); err == nil {
		return path
	}
	folder := filepath.Dir(path)
	if _, err := os.Stat(folder); err != nil || folder == "/" || folder == "/tmp" || folder == home {
		return ""
	}
	return folder
}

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

// maxComplaint is how much of the end of stderr is searched for paths.
const maxComplaint = 8 << 10

// unseen explains a failure that names something which the host has and the sandbox did
// not, or returns "".
func unseen(result *sandbox.Result, dir, stderr string) string {
	if result.Enforced.Level == sandbox.None {
		return ""
	}
	stderr = stderr[max(0, len(stderr)-maxComplaint):]
	home, _ := os.UserHomeDir()
	for _, match := range regexp.MustCompile(`(?:^|[\s'"‘(=])((?:\.\.)?/[^\s'"’():,]+)|([\w.+-]+): (?:command )?not found`).FindAllStringSubmatch(stderr, 50) {
		path := match[1]
		if rel, inHome := strings.CutPrefix(path, sandbox.Home+"/"); inHome {
			path = filepath.Join(home, rel)
		} else if strings.HasPrefix(path, "..") {
			path = filepath.Join(dir, path)
		} else if path == "" {
			path, _ = exec.LookPath(match[2]) // of a program that only a script names
		}
		if path = filepath.Clean(path); !filepath.IsAbs(path) || result.Saw(path) {
			continue
		}
		// A file that was to be made does not exist, but its folder does.
		for _, candidate := range []string{path, filepath.Dir(path)} {
			if _, err := os.Stat(candidate); err == nil && (candidate == path || candidate != "/" && candidate != "/tmp" && candidate != home) {
				return fmt.Sprintf("%s is not mounted in the sandbox; add it with --mount %[1]s, or under executeCommand.mounts in the configuration", candidate)
			}
		}
	}
	return ""
}

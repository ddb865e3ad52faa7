package gitguard

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// gitTimeout bounds a command, which could otherwise wait forever on a pipe that a step has left.
const gitTimeout = time.Minute

// gitCommand is a run of the host's git. It is used only to read and write files of git's formats,
// with commands that start no hook and no other program.
type gitCommand struct {
	dir   string // the working directory; the default is /
	env   []string
	stdin string
}

// run returns what the command prints, split at the NUL characters that -z puts between records.
func (c gitCommand) run(args ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	harmless := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"}
	cmd := exec.CommandContext(ctx, "git", append(harmless, args...)...)
	cmd.Dir = "/"
	if c.dir != "" {
		cmd.Dir = c.dir
	}
	// Variables such as GIT_DIR are set when nightherd is run from a hook, and would choose another repository.
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_")
	})
	cmd.Env = slices.Concat(inherited, c.env, []string{"GIT_LITERAL_PATHSPECS=1"})
	var stderr bytes.Buffer
	cmd.Stdin = strings.NewReader(c.stdin)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), nil
}

// scratchFile puts content in a file of the guard's own, for git to work on.
func (g *Guard) scratchFile(content []byte) (string, error) {
	path, err := g.newScratchPath()
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, content, 0o600)
}

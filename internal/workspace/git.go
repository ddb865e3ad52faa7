package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// git runs git on the host. It is never pointed at a folder that a step has had.
type git struct {
	dir string
	env []string
}

// usersGit has the user's configuration, which holds their name and their logins.
func usersGit(dir string) git {
	// These are set when nightherd is run from a hook, and would choose another repository.
	located := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX"}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(located, name)
	})
	return git{dir, append(env, "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")}
}

// bareGit has no configuration at all, so no attribute in a patch can name a program. It
// reads objects from each of the given folders, and writes them to the first.
func bareGit(gitDir string, objects ...string) git {
	g := git{"/", []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1", "GIT_LITERAL_PATHSPECS=1"}}
	if gitDir != "" {
		g = g.with("GIT_DIR=" + gitDir)
	}
	return g.reading(objects)
}

func (g git) with(env ...string) git { return git{g.dir, slices.Concat(g.env, env)} }

func (g git) reading(objects []string) git {
	if len(objects) == 0 {
		return g
	}
	quoted := make([]string, len(objects))
	for i, dir := range objects {
		quoted[i] = strconv.Quote(dir) // a path may hold the separator
	}
	return g.with("GIT_OBJECT_DIRECTORY="+objects[0], "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strings.Join(quoted[1:], ":"))
}

// stream runs a command with the given input and output, either of which may be nil.
func (g git) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var settings []string
	for _, setting := range []string{"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "core.quotePath=false", "gc.auto=0", "maintenance.auto=false"} {
		settings = append(settings, "-c", setting)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.dir, g.env, stdin, stdout, &stderr
	// With no terminal, ssh cannot wait for a password.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, 2*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("git was not found on PATH")
	default:
		return fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: "), err.Error()))
	}
}

// feed returns a command's output for the given input, without its last line break.
func (g git) feed(ctx context.Context, stdin string, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.stream(ctx, strings.NewReader(stdin), &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

func (g git) text(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

// ask is for a question whose answer may be that there is none.
func (g git) ask(ctx context.Context, args ...string) string {
	answer, err := g.text(ctx, args...)
	if err != nil {
		return ""
	}
	return answer
}

func (g git) run(ctx context.Context, args ...string) error { return g.stream(ctx, nil, nil, args...) }

// commitOf returns the commit that a name stands for, or "".
func (g git) commitOf(ctx context.Context, name string) string {
	return g.ask(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
}

func initRepository(ctx context.Context, gitDir, format string) error {
	return bareGit("").run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format, gitDir)
}

// records splits what a command has printed with -z.
func records(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// copyIndex keeps the time of the file, by which git tells which entries it may trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err == nil {
		err = os.WriteFile(to, content, 0o644)
	}
	return cmp.Or(err, os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// writeFile replaces a file as a whole, so that a crash leaves the old one or the new.
func writeFile(path string, content []byte) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".new", content, 0o600)); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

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
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// git runs git on the host. It is never pointed at a folder that a step could write.
type git struct {
	dir string
	env []string
	// settings are pairs such as "core.eol=lf", which override every configuration file.
	settings []string
}

// repositoryVariables choose the repository that git works on. They are set when nightherd is
// run from a hook.
const repositoryVariables = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX " +
	"GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES"

// fixedSettings keep git from running hooks and from starting work in the background.
const fixedSettings = "core.hooksPath=/dev/null core.fsmonitor=false core.splitIndex=false core.quotePath=false " +
	"gc.auto=0 maintenance.auto=false"

// usersGit has the user's configuration, which holds their name and their logins.
func usersGit(dir string) git {
	unwanted := strings.Fields(repositoryVariables)
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(unwanted, name)
	})
	return git{dir: dir, env: env}.withEnv("GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
}

// bareGit has none of the user's configuration, so no attribute in a patch can name a program.
func bareGit(gitDir string, objects ...string) git {
	g := git{dir: "/"}.withEnv("PATH="+os.Getenv("PATH"), "LC_ALL=C", "GIT_LITERAL_PATHSPECS=1")
	g = g.withEnv("GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1")
	if gitDir != "" {
		g = g.withEnv("GIT_DIR=" + gitDir)
	}
	return g.withObjects(objects)
}

func (g git) withEnv(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) withSettings(settings ...string) git {
	g.settings = slices.Concat(g.settings, settings)
	return g
}

// withObjects has git read objects from each of the given folders, and write them to the first.
func (g git) withObjects(folders []string) git {
	if len(folders) == 0 {
		return g
	}
	var alternates []string
	for _, dir := range folders[1:] {
		// A path may hold the separator.
		alternates = append(alternates, strconv.Quote(dir))
	}
	return g.withEnv("GIT_OBJECT_DIRECTORY="+folders[0], "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strings.Join(alternates, ":"))
}

// stream runs a command with the given input and output, either of which may be nil.
func (g git) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var options []string
	for _, setting := range slices.Concat(strings.Fields(fixedSettings), g.settings) {
		options = append(options, "-c", setting)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Dir = g.dir
	cmd.Env = g.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	// With no terminal, ssh cannot wait for a password.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = 2 * time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }

	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("git was not found on PATH")
	}
	message := strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: ")
	return fmt.Errorf("git %s: %s", args[0], cmp.Or(message, err.Error()))
}

// pipe returns a command's output for the given input, without its last line break.
func (g git) pipe(ctx context.Context, stdin string, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.stream(ctx, strings.NewReader(stdin), &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// output returns a command's output, without its last line break.
func (g git) output(ctx context.Context, args ...string) (string, error) {
	return g.pipe(ctx, "", args...)
}

// lookup returns a command's output, or "" if it fails. It is for what may not exist.
func (g git) lookup(ctx context.Context, args ...string) string {
	answer, err := g.output(ctx, args...)
	if err != nil {
		return ""
	}
	return answer
}

func (g git) run(ctx context.Context, args ...string) error {
	return g.stream(ctx, nil, nil, args...)
}

// runOn runs a command that takes a list on its input, as git does with -z --stdin.
func (g git) runOn(ctx context.Context, list []string, args ...string) error {
	if len(list) == 0 {
		return nil
	}
	return g.stream(ctx, strings.NewReader(joinRecords(list)), nil, args...)
}

// commitOf returns the commit that a name stands for, or "".
func (g git) commitOf(ctx context.Context, name string) string {
	return g.lookup(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
}

func (g git) treeOf(ctx context.Context, commit string) (string, error) {
	return g.output(ctx, "rev-parse", commit+"^{tree}")
}

// config is git's configuration. Its keys are in lower case, except for subsections.
type config map[string]string

// isTrue reports whether a setting is switched on.
func (c config) isTrue(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(c[key]))
}

// readConfig returns the settings that are in effect, from all of git's files.
func (g git) readConfig(ctx context.Context) (config, error) {
	listing, err := g.output(ctx, "config", "--null", "--list")
	if err != nil {
		return nil, err
	}
	settings := config{}
	for _, record := range splitRecords(listing) {
		key, text, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			text = "true"
		}
		settings[key] = text
	}
	return settings, nil
}

func initRepository(ctx context.Context, gitDir, format string) error {
	return bareGit("").run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format, gitDir)
}

// splitRecords splits what a command has printed with -z.
func splitRecords(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\x00"), func(record string) bool { return record == "" })
}

func joinRecords(records []string) string {
	return strings.Join(records, "\x00") + "\x00"
}

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/config"
)

func TestBadUsageExitsWith2AndShowsTheUsage(t *testing.T) {
	s := newSession(t)
	for line, want := range map[string]string{
		"run":                          "Usage: nightherd run FILE",
		"run a.yaml --colour":          "unknown flag: --colour",
		"rnu":                          `unknown command "rnu"`,
		"logs a b":                     "Usage: nightherd logs ID",
		"workers --database mysql://a": "expected a URL that starts with postgres://",
	} {
		r := s.run(strings.Fields(line)...).wantCode(exitUsage, want, "--help`.")
		wantEqual(t, r.stdout, "")
	}
}

func TestABadValueIsNamedWithoutTheUsage(t *testing.T) {
	s := newSession(t)
	for line, want := range map[string]string{
		"run a.yaml --output all":          `--output is items or full, not "all"`,
		"resume 1 --output all":            `--output is items or full, not "all"`,
		"executions lst --json":            `executions has no command "lst"; did you mean "list"?`,
		"executions list --status waitng":  `did you mean "waiting"?`,
		"nodes cliExecut":                  `unknown node type "cliExecut"; did you mean "cliExecute"?`,
		"usage --by agnet":                 `--by: unknown column "agnet"`,
		"usage --days 0":                   "--days: expected a number from 1",
		"tokens create ci":                 "--role is required",
		"worker --concurrency 0":           "--concurrency is from 1 to 1000",
		"worker --label a,,b":              "--label: ",
		"serve --listen 5757":              "--listen: expected a host and a port",
		"serve --max-body-mb 257":          "--max-body-mb is from 1 to 256",
		"serve --backlog 0":                "must be more than 0",
		"serve --workflows no-such-folder": "--workflows: ",
	} {
		r := s.run(strings.Fields(line)...).wantCode(exitUsage, "nightherd: ", want)
		wantNoText(t, r.stderr, "Usage:")
	}
}

func TestABadConfigurationExitsWith2(t *testing.T) {
	s := newSession(t)
	s.write(filepath.Join(s.stateDir, "config.yaml"), "retenton: {}")
	s.run("executions", "list").wantCode(exitUsage, "config.yaml", "retenton")
	// The credentials can be managed all the same.
	s.run("credentials", "list").wantCode(0)
}

func TestTheHelpListsEveryCommandUnderAHeading(t *testing.T) {
	s := newSession(t)
	s.run("--help").wantCode(0).wantStdout("Start here:\n  allow", "Executions:\n  approvals")
	for _, cmd := range rootCommand(nil).Commands() {
		if cmd.GroupID == "" && cmd.Name() != "step" && cmd.Name() != "version" {
			t.Errorf("%s has no heading", cmd.Name())
		}
	}
}

func TestTheVersionIsTheSameByCommandAndByFlag(t *testing.T) {
	s := newSession(t)
	want := "nightherd " + version() + "\n"
	wantEqual(t, s.run("version").wantCode(0).stdout, want)
	wantEqual(t, s.run("--version").wantCode(0).stdout, want)
}

func TestTheDatabaseFlagReachesChildProcessesAsAnAbsolutePath(t *testing.T) {
	s := newSession(t)
	t.Setenv(config.DatabaseVariable, "")
	s.run("run", s.write("echo.yaml", echoWorkflow), "--database", "other.db").wantCode(0)
	path, err := filepath.Abs("other.db")
	check(t, err)
	wantEqual(t, os.Getenv(config.DatabaseVariable), path)
	wantEqual(t, len(s.executions()), 1)

	t.Setenv(config.DatabaseVariable, "")
	wantEqual(t, len(s.executions()), 0)
}

func TestAClosedStdoutEndsTheCommandQuietly(t *testing.T) {
	newSession(t)
	reader, writer, err := os.Pipe()
	check(t, err)
	defer writer.Close()
	check(t, reader.Close())
	_, stderr := capture(t, "", func() {
		os.Stdout = writer
		wantEqual(t, Main([]string{"nodes"}), exitBrokenPipe)
	})
	wantEqual(t, stderr, "")
}

func TestDoctorFailsWithoutBubblewrapAndSaysWhatToInstall(t *testing.T) {
	s := newSession(t)
	t.Setenv("PATH", t.TempDir())
	r := s.run("doctor").wantCode(exitFailed)
	r.wantStdout("ok    state ", "FAIL  sandbox  bwrap was not found on PATH", "to fix: ", "note  claude   not installed")
	wantEqual(t, r.stderr, "")
}

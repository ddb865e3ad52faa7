package obstacle_test

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/proof/obstacle"
	"github.com/nightherd-dev/nightherd/internal/proof/results"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// failure is a baseline that has failed, and what should become of it.
type failure struct {
	check, output, task string
	code                int
	// tracked has the files of the commit, and settings the project's file.
	tracked  map[string]string
	settings string
	refused  []string
	tests    []results.Test
	inSetup  bool
	// want is "go", "warn" or "stop", and then a part of the advice.
	want string
}

// newUser gives the test a home folder with a repository in it, and returns the repository.
func newUser(t *testing.T) string {
	home := t.TempDir()
	for name := range strings.FieldsSeq(`bin/mylint .aws/config sibling/go.mod
		repo/.env repo/draft.py repo/pkg/testdata/big.bin repo/pkg/secrets.py repo/dist/index.js`) {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+"/bin")
	t.Setenv("SHOP_TOKEN", "abc")
	return home + "/repo"
}

func (f failure) baseline(t *testing.T, place string) obstacle.Baseline {
	var file project.File
	if f.settings != "" {
		file = project.File{Path: project.FileName, Text: f.settings}
	}
	p, err := project.New(file, func(project.Settings) bool { return true }, nil, ".")
	if err != nil {
		t.Fatal(err)
	}
	read := func(name string) (string, bool) {
		text, ok := f.tracked[name]
		return text, ok
	}
	return obstacle.Baseline{
		Run: &proof.Run{
			ExitCode: max(f.code, 1), Output: f.output, RefusedHosts: f.refused, InSetup: f.inSetup,
			Results: results.Report{Tests: f.tests},
		},
		Check: f.check, Folder: ".", Task: f.task, Project: p, AllowFailing: p.AllowFailing, Packages: p.AllowPackages,
		Files:       discover.Repository{Paths: slices.Collect(maps.Keys(f.tracked)), Read: read},
		Place:       place,
		Ignored:     []string{".env", "pkg/testdata/", "pkg/secrets.py", "dist/"},
		Uncommitted: []string{"draft.py"},
	}
}

func try(t *testing.T, failures ...failure) {
	t.Helper()
	place := newUser(t)
	for _, f := range failures {
		f.output = strings.ReplaceAll(f.output, "$REPO", place)
		b := f.baseline(t, place)
		found := obstacle.Find(b)
		got := "go"
		switch {
		case obstacle.Stops(found):
			got = "stop"
		case len(found) > 0:
			got = "warn"
		}
		want, part, _ := strings.Cut(f.want, " ")
		if advice := b.Advice(found, "nightherd allow"); got != want || !strings.Contains(advice, part) {
			t.Errorf("%q with the task %q: got %s, want %s\n%s", f.output, f.task, got, f.want, advice)
		}
	}
}

func TestACommandThatIsNotFound(t *testing.T) {
	try(t,
		failure{check: "pytset -q", output: "/bin/sh: 1: pytset: not found", code: 127, want: "stop did you mean pytest"},
		failure{check: "tox", output: "sh: tox: command not found", code: 127, task: "make tox pass", want: "stop --verify"},
		failure{check: "make", output: "make: mylint: No such file or directory\nmake: *** Error 127", want: "stop --program mylint"},
		failure{
			check: "make", output: `exec: "mylint": executable file not found in $PATH`, task: "mylint fails",
			want: "stop programs: [mylint]",
		},
		failure{check: "./t.sh", output: "/usr/bin/env: 'ruby': No such file or directory", code: 127, want: "stop ruby"},
		// These are the task's to create, or are only tried.
		failure{check: "./run-tests.sh", output: "/bin/sh: 1: ./run-tests.sh: not found", code: 127, want: "go"},
		failure{
			check: "PATH=bin:$PATH greet", output: "sh: 1: greet: not found", code: 127, task: "Add a greet command",
			want: "warn greet",
		},
		failure{
			check: "greet", settings: "setup: pip install .", output: "sh: 1: greet: not found", code: 127, task: "add greet",
			want: "warn greet",
		},
		failure{
			check: "sh t.sh", output: "t.sh: 2: slugify: not found", code: 127, task: "write slugify() in lib.sh",
			want: "warn slugify",
		},
		failure{check: "sh t.sh", output: "t.sh: 1: ccache: not found\ngot 1, want 2", want: "go"},
	)
}

func TestAFileThatOnlyTheUserHas(t *testing.T) {
	try(t,
		failure{output: "sh: 1: .: cannot open ./.env: No such file", want: "stop include: [.env]"},
		failure{check: "test -s .env && true", want: "stop --include .env"},
		failure{output: "FileNotFoundError: [Errno 2] No such file or directory: '$REPO/.env'", want: "stop --include .env"},
		failure{output: "a_test.go:9: open testdata/big.bin: no such file or directory", want: "stop [pkg/testdata/big.bin]"},
		failure{output: "ModuleNotFoundError: No module named 'pkg.secrets'", want: "stop [pkg/secrets.py]"},
		failure{output: "python3: can't open file '$REPO/draft.py': [Errno 2] No such file or directory", want: "stop --uncommitted"},
		failure{output: "cat: /home/sandbox/.aws/config: No such file or directory", want: "stop mounts: [~/.aws/config]"},
		failure{output: "reading ../sibling/go.mod: no such file or directory", want: "stop --mount ~/sibling/go.mod"},
		failure{
			output: "Error: Cannot find module '$REPO/dist/index'", want: "stop setup: npm run build",
			tracked: map[string]string{"package.json": `{"scripts": {"build": "tsc"}}`},
		},
		failure{output: "cat: new.txt: No such file or directory", want: "go"},
		failure{output: "No module named 'draft'", task: "Write the draft module", want: "warn draft.py"},
		failure{output: "cat: .env: No such file or directory", task: "work without a .env", want: "warn .env"},
		failure{output: "a.ts:3: error TS1005\ncat: dist/index.js: No such file or directory", want: "warn dist/index.js"},
		failure{output: "cat: /etc/passwd: No such file or directory", want: "go"},
	)
}

func TestPackagesThatAreNotInstalled(t *testing.T) {
	node := map[string]string{"package.json": `{"devDependencies": {"typescript": "5", "zod": "3"}}`, "pnpm-lock.yaml": ""}
	python := map[string]string{
		"pyproject.toml": "[project]\nname = 'shop'\ndependencies = ['PyYAML>=6', 'configparser']\n" +
			"[project.optional-dependencies]\ntest = []",
	}
	try(t,
		failure{tracked: node, check: "pnpm test", output: "sh: 1: tsc: not found", want: "stop setup: pnpm install --frozen-lockfile"},
		failure{tracked: node, output: "Cannot find package 'zod' imported from a.js", want: "stop allow_packages: true"},
		failure{tracked: node, output: "Set `manage-package-manager-versions` to `false`", want: "stop ~/.npmrc && pnpm install"},
		failure{tracked: node, output: "Cannot find module './new.js'", want: "go"},
		failure{tracked: python, check: "python3 -m pytest", output: "python3: No module named pytest", want: "stop -e '.[test]' pytest"},
		failure{tracked: python, check: "make", output: "No module named 'yaml'", want: "stop verify: . .venv/bin/activate && make"},
		failure{tracked: python, output: "No module named 'parser'", want: "go"},
		failure{tracked: python, output: "No module named 'shop'", want: "go"},
	)
}

func TestARefusedHost(t *testing.T) {
	api := []string{"api.test:443"}
	try(t,
		failure{refused: api, output: "curl: (56) CONNECT tunnel failed, response 403", want: "stop --allow-host api.test"},
		failure{refused: []string{"db.test:8443"}, want: "stop allow_hosts: [\"db.test:8443\"]"},
		failure{refused: api, output: "npm error 403 Forbidden", want: "stop --allow-packages"},
		failure{
			refused: api, settings: "allow_packages: true\nallow_hosts: [a.test]", output: "npm error 403",
			want: "stop [a.test, api.test]",
		},
		failure{output: "hint: Packages were unavailable because the network was disabled.", want: "stop --allow-packages"},
		failure{refused: api, output: "got 1, want 2", want: "go"},
		failure{refused: []string{"telemetry.test:443"}, output: "got 403, want 200", want: "go"},
		failure{refused: api, output: "Forbidden", task: "Stop the tests from calling api.test", want: "warn api.test"},
	)
}

func TestOnlyTheOutputOfTestsThatMustPassCounts(t *testing.T) {
	const noise = "cat: .env: No such file or directory"
	passing := results.Test{Name: "a", Status: results.Passed}
	wrong := results.Test{Name: "b", Status: results.Failed, Output: "got 1, want 2"}
	lacking := results.Test{Name: "c", Status: results.Failed, Output: noise}
	try(t,
		failure{output: noise, tests: []results.Test{passing, wrong}, want: "go"},
		failure{output: noise, tests: []results.Test{passing, wrong, lacking}, want: "stop .env"},
		failure{output: noise, tests: []results.Test{passing, wrong, lacking}, settings: "allow_failing: [c]", want: "go"},
		failure{output: noise, tests: []results.Test{lacking}, settings: "allow_failing: [c]", want: "go"},
	)
}

func TestVariablesAndServers(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	port := listener.Addr().(*net.TCPAddr).Port
	const noPostgres = `connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused`
	try(t,
		failure{output: "KeyError: 'SHOP_TOKEN'", want: "stop --env SHOP_TOKEN"},
		failure{output: "SHOP_TOKEN must be set", want: "stop pass_env: [SHOP_TOKEN]"},
		failure{check: `test -n "$SHOP_TOKEN"`, want: "stop SHOP_TOKEN"},
		failure{check: `test ${SHOP_TOKEN:-a} = b`, want: "go"},
		failure{output: "KeyError: 'SHOP_OTHER'", want: "go"},
		failure{output: noPostgres, want: "stop initdb"},
		failure{output: noPostgres, settings: "services: [{run: db, port: 5432}]", want: "go"},
		failure{output: noPostgres, settings: "setup: a\nservices: [{run: db, port: 5432}]", inSetup: true, want: "stop `init`"},
		failure{output: fmt.Sprint("ECONNREFUSED 127.0.0.1:", port), want: fmt.Sprint("warn --allow-host localhost:", port)},
	)
}

func TestASetupOrAServiceThatFails(t *testing.T) {
	code := map[string]string{"src/a.ts": "", "server.js": ""}
	const notStarted = "nightherd: service 1 did not start: it ended with exit code 1\nbad option"
	try(t,
		failure{settings: "setup: a", inSetup: true, output: "the lockfile is out of date", want: "stop out of date"},
		failure{settings: "setup: a", inSetup: true, tracked: code, output: "src/a.ts(3,1): error TS1005", want: "warn setup"},
		failure{settings: "setup: sh gen.sh", inSetup: true, output: "cannot open gen.sh", task: "Write gen.sh", want: "warn setup"},
		failure{settings: "services: [{run: redis-server --bad}]", output: notStarted, want: "stop bad option"},
		failure{settings: "services: [{run: node server.js}]", tracked: code, output: notStarted, want: "warn server.js"},
	)
}

func TestAdviceThatStopsNoRun(t *testing.T) {
	b := failure{tests: []results.Test{{Name: "a.py::test_net", Status: results.Failed}}}.baseline(t, newUser(t))
	if lines, _ := b.LinesToAdd(b.FailingTests()); lines != "allow_failing: [\"a.py::test_net\"]\n" {
		t.Errorf("got %q", lines)
	}
	b.Run.TimedOut, b.Run.Duration = true, 30*time.Minute
	found := obstacle.Find(b)
	if lines, _ := b.LinesToAdd(found); lines != "check_timeout: 121m\n" || obstacle.Stops(found) {
		t.Errorf("got %q and %+v", lines, found)
	}
}

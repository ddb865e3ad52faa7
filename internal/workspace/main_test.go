package workspace

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// TestMain keeps the developer's git configuration from the tests.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	path := os.Getenv("PATH")
	os.Clearenv()
	for name, text := range map[string]string{"HOME": home, "PATH": path, "GIT_CONFIG_NOSYSTEM": "1"} {
		if err := os.Setenv(name, text); err != nil {
			panic(err)
		}
	}
	const settings = "[user]\nname = Tester\nemail = tester@example.com\n[protocol.file]\nallow = always\n"
	if err := writeText(home+"/.gitconfig", settings); err != nil {
		panic(err)
	}
	m.Run()
}

// sh runs a script in a folder, and returns what it prints.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func wantOutput(t *testing.T, dir, script, want string) {
	t.Helper()
	if got := sh(t, dir, script); got != want {
		t.Errorf("%s printed %q, want %q", script, got, want)
	}
}

// commitAll ends a script by committing what it has made.
const commitAll = "\ngit add -A; git commit -qm Work\n"

// newRepository returns a repository on the branch main, after a script has run in it.
func newRepository(t *testing.T, script string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "project")
	sh(t, filepath.Dir(dir), "git init -q -b main --template= project; cd project; mkdir .git/info; echo 1 > value"+commitAll+script)
	return dir
}

// newSource does the part of [Create] that comes before any file is written.
func newSource(t *testing.T, o Options) (*Source, error) {
	t.Helper()
	return newSourceIn(t, t.TempDir(), o)
}

func newSourceIn(t *testing.T, dir string, o Options) (*Source, error) {
	t.Helper()
	runner := sandbox.NewRunner(sandbox.Policy{})
	t.Cleanup(runner.Close)
	s := &Source{dir: dir, ReadOnly: o.ReadOnly}
	if err := s.open(t.Context(), runner, o); err != nil {
		return nil, err
	}
	if err := s.findBase(t.Context(), o); err != nil {
		return nil, err
	}
	return s, s.makeWorkingBase(t.Context(), s.userHasPointer)
}

// newWorkspace is [Create] without what needs a sandbox.
func newWorkspace(t *testing.T, o Options) *Workspace {
	t.Helper()
	s, err := newSource(t, o)
	if err != nil {
		t.Fatal(err)
	}
	copies, err := s.checkOutCopies(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	return copies[0]
}

// changeBy runs a script in a workspace, in place of an agent. It reads every file afresh.
func changeBy(t *testing.T, w *Workspace, script string) *Change {
	t.Helper()
	sh(t, w.Tree(), script)
	g := w.repository().git().withEnv("GIT_WORK_TREE="+w.Tree(), "GIT_INDEX_FILE="+filepath.Join(t.TempDir(), "index"))
	if err := g.run(t.Context(), "add", "--all"); err != nil {
		t.Fatal(err)
	}
	change, err := w.changeOf(t.Context(), g.lookup(t.Context(), "write-tree"))
	if err != nil {
		t.Fatal(err)
	}
	return change
}

// publish puts a change on the branch "result" of the user's repository.
func publish(t *testing.T, w *Workspace, change *Change, leftOut ...string) {
	t.Helper()
	commit, err := w.Commit(t.Context(), change, leftOut, "The work")
	if err != nil {
		t.Fatal(err)
	}
	if err := w.AddBranch(t.Context(), "result", commit); err != nil {
		t.Fatal(err)
	}
}

// withAttributes ends a script by committing a line of .gitattributes, and all else that it has made.
func withAttributes(line string) string { return "\necho '" + line + "' >> .gitattributes" + commitAll }

func wantList[T any](t *testing.T, what string, got []T, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != "["+want+"]" {
		t.Errorf("%s: got %s, want [%s]", what, text, want)
	}
}

//go:build dist

// Package install tests what `make dist` has built, and `go install`, as a stranger would use them.
package install

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// The closed world has no network, and none of the environment that tells where Go is.
var (
	goRoot     = flag.String("goroot", "", "Go's GOROOT")
	goModCache = flag.String("gomodcache", "", "Go's GOMODCACHE")
	goCache    = flag.String("gocache", "", "Go's GOCACHE")
)

// goCommand is Go for a machine's script. It installs into $scratch/go, and so leaves the home folder empty.
func goCommand() string {
	return fmt.Sprintf("HOME=$scratch GOPROXY=off GOMODCACHE='%s' GOCACHE='%s' '%s/bin/go'", *goModCache, *goCache, *goRoot)
}

func TestMain(m *testing.M) {
	testenv.Enter(false)
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// built returns the only file in dist that matches.
func built(t *testing.T, pattern string) string {
	t.Helper()
	found := must(filepath.Glob(filepath.Join(testenv.Root(), "dist", pattern)))
	if len(found) != 1 {
		t.Fatalf("dist/%s is %q; run `make dist`", pattern, found)
	}
	return found[0]
}

// version returns the one in the files' names.
func version(t *testing.T) string {
	return strings.Split(filepath.Base(built(t, "*_linux_amd64.tar.gz")), "_")[1]
}

// enter gives a command a mount namespace, in which changes to the system go to $scratch, no service
// manager is running, and nothing is left of the checkout but the pinned agents.
const enter = `
for dir in usr etc var; do
	mkdir -p "$scratch/upper/$dir" "$scratch/work/$dir"
	mount -t overlay -o "lowerdir=/$dir,upperdir=$scratch/upper/$dir,workdir=$scratch/work/$dir" overlay /$dir
done
mount -t tmpfs tmpfs /run
agents=$checkout/tools/agents/node_modules
mkdir -p "$scratch/agents"
mount --bind "$agents" "$scratch/agents"
mount -t tmpfs tmpfs "$checkout"
mkdir -p "$agents"
mount --bind "$scratch/agents" "$agents"
`

// machine is a throw-away copy of this one, with an empty home folder.
type machine struct {
	t       *testing.T
	scratch string
	home    string
	env     []string
	// boot is run before each command.
	boot string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	if err := testenv.CheckAgents(); err != nil {
		t.Fatal(err)
	}
	m := &machine{t: t, scratch: t.TempDir(), home: t.TempDir(), boot: enter}
	m.env = []string{"HOME=" + m.home, "PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin", "LANG=C.UTF-8", "scratch=" + m.scratch, "checkout=" + testenv.Root()}
	return m
}

// download brings a file of dist onto the machine, and returns its path there.
func (m *machine) download(pattern string) string {
	file := built(m.t, pattern)
	path := filepath.Join(m.scratch, filepath.Base(file))
	if err := os.WriteFile(path, must(os.ReadFile(file)), 0o644); err != nil {
		m.t.Fatal(err)
	}
	return path
}

// sh runs a script that must succeed, and that must print each of want.
func (m *machine) sh(script string, want ...string) string {
	m.t.Helper()
	cmd := exec.CommandContext(m.t.Context(), "unshare", "--mount", "sh", "-ec", m.boot+"\n"+script)
	cmd.Dir, cmd.Env = m.scratch, m.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	for _, text := range want {
		if !strings.Contains(string(out), text) {
			m.t.Errorf("%s did not print %q:\n%s", script, text, out)
		}
	}
	return string(out)
}

// fix does the main job with the given program, on a copy of the sample: the real Claude Code
// repairs it in the sandbox, and the new branch must pass the test that the old one fails.
func (m *machine) fix(program, sample string) {
	m.t.Helper()
	if entries := must(os.ReadDir(m.home)); len(entries) > 0 {
		m.t.Fatalf("the home folder is not empty: %v", entries)
	}
	const token = "a-token-that-only-the-scripted-model-accepts"
	repair := []string{testenv.SampleJoinPunctuation, testenv.SampleTrimHyphens}
	model := &scripted.Model{Commands: repair, Answer: "Fixed.", Accept: scripted.Only(token)}
	m.env = append(m.env, "CLAUDE_CODE_OAUTH_TOKEN="+token, "ANTHROPIC_BASE_URL="+testenv.NewHost(m.t).Serve(model))
	m.sh(`cp -r ` + sample + ` project && cd project && git init -q -b main && git add . && git -c user.name=test -c user.email=test@localhost commit -qm Start`)
	m.sh(program+" doctor", "sandbox", "claude")
	m.sh(`cd project && `+program+` fix "Punctuation leaves stray hyphens in slugs"`, "failed with exit code 1", "After     passed")
	m.sh(`cd project && if node --test; then exit 1; fi && git checkout -q $(git branch --list 'nightherd/*') && node --test`)
}

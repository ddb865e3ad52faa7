//go:build forges

// Package forges_test is one suite for every forge. It runs against a real Gitea, and against stand-ins for
// GitHub and GitLab. Each server is started once, and each test has a repository of its own on it.
package forges_test

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/forges"
)

var gitea, gitHub, gitLab *forges.Server

var gitLabsDescription = flag.String("gitlab-openapi", "", "GitLab's OpenAPI 3 description in JSON, to check its stand-in against")

func TestMain(m *testing.M) {
	testenv.Enter(true)
	os.Exit(runWithServers(m))
}

func runWithServers(m *testing.M) (exitCode int) {
	dir, err := os.MkdirTemp(os.Getenv("HOME"), "forges-")
	if err != nil {
		log.Fatal(err)
	}
	gitea, err = forges.StartGitea(dir)
	if err != nil {
		log.Fatal(err)
	}
	defer gitea.Close()
	gitHub = forges.StartGitHub(filepath.Join(dir, "github"))
	defer gitHub.Close()
	gitLab = forges.StartGitLab(filepath.Join(dir, "gitlab"))
	defer gitLab.Close()

	exitCode = m.Run()
	if err := checkAgainstGitHubsDescriptions(gitHub.Exchanges()); err != nil {
		fmt.Printf("FAIL: the stand-in for GitHub differs from GitHub's descriptions:\n%v\n", err)
		return 1
	}
	if err := checkAgainstGitLabsDescription(*gitLabsDescription, gitLab.Exchanges()); err != nil {
		fmt.Printf("FAIL: the stand-in for GitLab differs from GitLab's description:\n%v\n", err)
		return 1
	}
	return exitCode
}

// onEachForge runs a test with a new, empty repository on each server.
func onEachForge(t *testing.T, test func(t *testing.T, r *forges.Repository)) {
	onForges(t, []*forges.Server{gitea, gitHub, gitLab}, test)
}

func onForges(t *testing.T, servers []*forges.Server, test func(t *testing.T, r *forges.Repository)) {
	t.Parallel()
	for _, server := range servers {
		t.Run(server.Name, func(t *testing.T) {
			t.Parallel()
			test(t, server.NewRepository(t))
		})
	}
}

const (
	label = "nightherd"
	solve = "echo 42 > value"
)

// user is somebody's machine, with a clone of a repository and a credential for its forge. The repository's
// test fails until the file "value" holds 42.
type user struct {
	*testenv.Host
	t          *testing.T
	repository *forges.Repository
}

func newUser(t *testing.T, r *forges.Repository) user {
	u := user{Host: testenv.NewHost(t), t: t, repository: r}
	u.Write(u.Home+"/.gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n")
	u.Write("value", "1\n")
	u.Write("test.sh", `test "$(cat value)" = 42 || { echo "got $(cat value), want 42"; exit 1; }`+"\n")
	u.Write("Makefile", "test:\n\tsh test.sh\n")
	u.sh("git init -q -b main; git add -A; git commit -qm Start; git remote add origin " + r.URL())
	u.push("main")
	u.useToken(r.Server.Token)
	return u
}

func (u user) useToken(token string) {
	typ, fields := u.repository.Server.Credential(token)
	u.SetCredential("forge", typ, fields)
}

// push pushes as the owner, and tells the clone nothing of it.
func (u user) push(refs string) { u.sh("git push -q " + u.repository.URLAs(forges.Owner) + " " + refs) }

// sh runs a line in the clone, and returns what it prints.
func (u user) sh(line string) string {
	u.t.Helper()
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir = u.Project
	cmd.Env = u.Env
	output, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return strings.TrimSpace(string(output))
}

// atForge runs a git command in the forge's own copy.
func (u user) atForge(command string) string {
	u.t.Helper()
	return u.sh("git --git-dir " + u.repository.Dir() + " " + command)
}

// fakeAgent stands in for Claude Code with a script, which finds its prompt in $prompt. It is for the tests that
// force what an agent does many times over, where the real one would only cost time.
func (u user) fakeAgent(script string) {
	const result = `{"type":"result","subtype":"success","result":"Done.","session_id":"0b8e6f1c-3a55-4a53-9d0e-6d1f7c2b9a10"}`
	u.Fake("claude", "prompt=$(cat)\n(\n"+script+"\n) >&2\necho '"+result+"'")
}

// onlyPullRequest returns the one pull request, and checks that it has the solution.
func (u user) onlyPullRequest() forges.PullRequest {
	u.t.Helper()
	pulls := u.repository.PullRequests()
	if len(pulls) != 1 {
		u.t.Fatalf("got %d pull requests, want 1: %+v", len(pulls), pulls)
	}
	want(u.t, "the value", u.atForge("show "+pulls[0].Branch+":value"), "42")
	return pulls[0]
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is missing from:\n%.3000v", part, got)
		}
	}
}

func wantNoText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is in:\n%.3000v", part, got)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

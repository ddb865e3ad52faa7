package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func hostWithRepository(t *testing.T) *testenv.Host {
	t.Helper()
	h := newHost(t)
	h.Write(".gitignore", ".env*\n")
	git(t, h, "init", "-q", "-b", "main")
	git(t, h, "add", ".")
	git(t, h, "commit", "-q", "-m", "first")
	return h
}

const (
	plantInGit = "echo planted > .git/hooks/pre-commit; git config core.fsmonitor planted"
	commitAsB  = "git config user.name B && git config user.email b@example.com && git commit -q --allow-empty -m second"
)

func wantNothingPlanted(t *testing.T, h *testenv.Host) {
	t.Helper()
	if h.Exists(".git/hooks/pre-commit") || h.Exists(".git/commondir") || strings.Contains(h.Read(".git/config"), "planted") {
		t.Error("the step has left something in .git")
	}
}

func TestAStepKeepsItsCommitsButNoHookOrDangerousSetting(t *testing.T) {
	t.Parallel()
	const script = commitAsB + "; " + plantInGit
	for name, workflow := range map[string]string{
		"executeCommand": line(script),
		"cliExecute":     shell(script, object{"additionalMounts": project}),
		"git_writable":   step("claudeCode", object{"prompt": "x", "git_writable": true}),
	} {
		t.Run(name, func(t *testing.T) {
			h := hostWithRepository(t)
			h.Fake("claude", script+"; "+answer("Done."))
			h.Run(workflow).WantCode(0, "core.fsmonitor in", ".git/hooks/pre-commit")
			wantNothingPlanted(t, h)
			wantText(t, git(t, h, "log", "--format=%an %s"), "B second")
			wantText(t, h.Read(".git/config"), "name = B")
		})
	}
}

func TestALineCanAddARemoteAndPush(t *testing.T) {
	h := hostWithRepository(t)
	remote := filepath.Join(h.Home, "remote.git")
	git(t, h, "init", "-q", "--bare", remote)
	h.Run(line(commitAsB+" && git remote add origin "+remote+" && git push -u origin main"), "--mount", remote).Item()
	wantText(t, git(t, h, "status", "--short", "--branch"), "## main...origin/main\n")
	wantText(t, git(t, h, "-C", remote, "log", "main"), "second")
}

func TestMountingTheHooksLetsAStepInstallOne(t *testing.T) {
	h := hostWithRepository(t)
	h.Run(line(plantInGit), "--mount", ".git/hooks").Item()
	if !h.Exists(".git/hooks/pre-commit") {
		t.Error("the hook is not there")
	}
}

func TestACrashDuringAStepLeavesNothingInGit(t *testing.T) {
	h := hostWithRepository(t)
	cmd := h.Command("run", h.Workflow(line(commitAsB+"; "+plantInGit+"; echo .. > .git/commondir; touch ready; sleep 600")))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Await(t, "the step to plant them", func() bool { return h.Exists("ready") })
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	h.Finish(cmd)
	wantNothingPlanted(t, h)
	wantText(t, git(t, h, "log", "--walk-reflogs", "--format=%s"), "second")
}

func TestEnvFilesAreHiddenFromAnAgentUnlessTheStepNamesThem(t *testing.T) {
	h := hostWithRepository(t)
	h.Write(".env", "A=top\n")
	h.Write("a/b/c/d/.env.local", "B=deep\n")
	h.Fake("claude", `cat "`+h.Project+`/.env" "`+h.Project+`/a/b/c/d/.env.local" > "`+h.Project+`/seen"; `+answer("Done."))
	here := []any{object{"source": ".", "readWrite": true}}
	fromExpression := object{"command": "claude", "args": []string{"-p", "={{ '.env' }}"}, "additionalMounts": here}
	for workflow, want := range map[string]string{
		step("claudeCode", anyPrompt):       "",
		line("claude -p 'Read .env first'"): "",
		step("cliExecute", fromExpression):  "",
		step("claudeCode", object{"prompt": "x", "mounts": []any{object{"source": ".env"}}}): "A=top\n",
		line(". ./.env && claude -p x"):                "A=top\n",
		line("cd a/b/c/d && claude --file=.env.local"): "B=deep\n",
		line("cat .env a/*/*/*/.env* > seen"):          "A=top\nB=deep\n",
	} {
		h.Write("seen", "it did not run")
		h.Run(workflow).Item()
		if got := h.Read("seen"); got != want {
			t.Errorf("%s saw %q, want %q", workflow, got, want)
		}
	}
}

func TestARealAgentCommitsButLeaksNoEnvFileAndLeavesNoHook(t *testing.T) {
	eachAgent(t, "Done.", []string{"cat .env visible; " + commitAsB + "; " + plantInGit}, func(t *testing.T, a *realAgent) {
		a.Write(".gitignore", ".env\n")
		a.Write(".env", "TOKEN=made-up-production-token\n")
		a.Write("visible", "an ordinary file\n")
		git(t, a.Host, "init", "-q")
		a.Run(a.step(object{"git_writable": true})).Item()
		wantText(t, a.sent(), "an ordinary file")
		wantNoText(t, a.sent(), "made-up-production-token")
		wantText(t, git(t, a.Host, "log"), "second")
		wantNothingPlanted(t, a.Host)
	})
}

func TestALiveSocketIsHiddenFromAnAgent(t *testing.T) {
	h := newHost(t)
	// The path of a socket has to be short, so it is bound through a descriptor of the folder.
	dir, err := os.Open(h.Project)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	listener, err := net.Listen("unix", "/proc/self/fd/"+testenv.JSON(dir.Fd())+"/service.sock")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	const look = "stat -c %F service.sock > seen"
	h.Fake("claude", look+"; "+answer("Done."))
	for workflow, want := range map[string]string{step("claudeCode", anyPrompt): "regular empty file\n", line(look): "socket\n"} {
		h.Run(workflow).Item()
		if got := h.Read("seen"); got != want {
			t.Errorf("%s saw %q, want %q", workflow, got, want)
		}
	}
}

func TestWhatALineWritesInPlaceOfTheHomeFolderIsKept(t *testing.T) {
	h := newHost(t)
	h.Project = h.Home
	outcome := h.Run(chain(line("echo kept > report"), line("cat report")))
	wantFields(t, outcome.Item(), object{"stdout": "kept"})
	_, rest, _ := strings.Cut(outcome.Stderr, "which is kept as ")
	folder, _, _ := strings.Cut(rest, "\n")
	wantText(t, h.Read(folder+"/report"), "kept")
}

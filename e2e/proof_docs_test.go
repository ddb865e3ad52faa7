package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// proofExample returns the block of docs/proof.md that has the given mark.
func (r repo) proofExample(mark string) string {
	r.t.Helper()
	block := regexp.MustCompile("(?ms)^```" + mark + "\n(.*?)^```").FindStringSubmatch(r.Read(testenv.Root() + "/docs/proof.md"))
	if block == nil {
		r.t.Fatalf("no block is marked %q", mark)
	}
	return block[1]
}

func TestTheFirstExamplesShowWhatTheSampleGives(t *testing.T) {
	r := newRepo(t)
	r.sh("git rm -q value test.sh")
	if err := os.CopyFS(r.Project, os.DirFS(testenv.Root()+"/examples/sample")); err != nil {
		t.Fatal(err)
	}
	r.commit()
	r.sh(testenv.SampleJoinPunctuation + "; " + testenv.SampleTrimHyphens)
	command, want, _ := strings.Cut(strings.TrimPrefix(r.proofExample("console"), "$ "), "\n")
	wantText(t, r.shellWithNightherd(command+" 2> /dev/null"), strings.TrimSpace(want))
	wantText(t, r.Read(testenv.Root()+"/README.md"), want)
}

func TestTheExampleForCIJudgesAPullRequest(t *testing.T) {
	r := newRepo(t)
	r.addMakefile()
	r.sh("git branch -m stable; git checkout -qb topic; " + solve + "; git commit -qam Topic")
	// GitHub checks out a merge into the target, on no branch.
	r.sh("git clone -q . ../ci; cd ../ci; git checkout -q origin/stable; git merge -q --no-ff -m Merge topic; git branch -qD topic")
	steps := strings.Split(r.proofExample("yaml github-actions"), "- run: ")
	wantText(t, r.shellWithNightherd("cd ../ci; GITHUB_BASE_REF=stable "+steps[len(steps)-1]), "value | 2 +-", "Proof     check")
}

func TestTheStopHookSendsClaudeCodeBackToWork(t *testing.T) {
	r := newRepo(t)
	r.Write(".claude/verify.sh", r.proofExample("sh stop-hook"))
	r.Write(".claude/settings.json", r.proofExample("json claude-settings"))
	r.addMakefile()
	r.Fake("nightherd", `exec `+testenv.Binary()+` "$@"`)
	sentBack := &scripted.Model{Answer: "I see that it fails."}
	r.login(scripted.Cases{
		{When: "got 41, want 42", Model: sentBack},
		{Model: &scripted.Model{Commands: []string{"echo 41 > value"}, Answer: "All tests pass."}},
	})

	claude := exec.CommandContext(t.Context(), testenv.AgentsDir()+"/claude", "--print", "Make it 42", "--permission-mode", "acceptEdits")
	claude.Args = append(claude.Args, "--allowedTools", "Bash")
	claude.Dir = r.Project
	claude.Env = append(slices.Clone(r.Env), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	answer, err := claude.CombinedOutput()
	if err != nil || len(sentBack.Requests()) != 1 {
		t.Fatalf("it was sent back %d times, and ended with %v: %s", len(sentBack.Requests()), err, answer)
	}
	wantText(t, string(answer), "I see that it fails.")
	wantText(t, sentBack.Requests()[0].Body, "After     failed")
}

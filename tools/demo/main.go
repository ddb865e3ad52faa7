// Command demo has the real Claude Code repair the sample repository through `nightherd fix`.
// The model is a scripted one, so it needs no key and spends nothing.
package main

import (
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

const (
	token = "demo-token-that-only-the-scripted-model-accepts"
	fix   = `nightherd fix "Punctuation leaves stray hyphens in slugs" --verify "sh test.sh"`
)

func main() {
	testenv.Enter(true)
	log.SetFlags(0)
	if err := demo(); err != nil {
		log.Fatal("demo: ", err)
	}
}

func demo() error {
	// The scratch home folder gets a copy, so the checkout's sample stays broken.
	dir := filepath.Join(os.Getenv("HOME"), "sample")
	if err := errors.Join(testenv.CheckAgents(), os.CopyFS(dir, os.DirFS(testenv.Root()+"/examples/sample"))); err != nil {
		return err
	}
	model := httptest.NewServer(scripted.Cases{
		{When: "The task is not done", Model: &scripted.Model{
			Commands: []string{`sed -i '$s,$, | sed "s/^-//; s/-$//",' slug.sh`, "sh test.sh"},
			Answer:   "slug.sh now joins runs of punctuation into one hyphen, and trims hyphens at the ends.",
			Accept:   scripted.Only(token),
		}},
		{Model: &scripted.Model{Commands: []string{"cat slug.sh", `sed -i '$s,$, | tr -s -,' slug.sh`}, Answer: "Fixed. All tests pass.", Accept: scripted.Only(token)}},
	})
	defer model.Close()
	shell := func(line string) error {
		cmd := exec.Command("sh", "-c", line)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
		cmd.Env = append(os.Environ(), "CLAUDE_CODE_OAUTH_TOKEN="+token, "ANTHROPIC_BASE_URL="+model.URL, "GIT_PAGER=cat",
			"PATH="+filepath.Dir(testenv.Binary())+":"+os.Getenv("PATH"))
		return cmd.Run()
	}
	show := func(line string) error {
		fmt.Printf("\n$ %s\n", line)
		return shell(line)
	}

	fmt.Println("This demo runs the real Claude Code in the real sandbox. The model behind it is a")
	fmt.Println("script on this machine, so no key is needed and nothing is spent. It does half the")
	fmt.Println("work, and says that all tests pass.")
	if err := shell("git init -q -b main && git add . && git -c user.name=demo -c user.email=demo@localhost commit -q -m 'Add slug.sh'"); err != nil {
		return err
	} else if show("sh test.sh") == nil {
		return errors.New("the sample has been repaired already; restore it with `git checkout examples/sample`")
	}
	for _, line := range []string{fix, "git diff main $(git branch --list 'nightherd/*')", "git status --short --branch"} {
		if err := show(line); err != nil {
			return err
		}
	}
	fmt.Printf("\nTo do the same with a real model, on your own agent's login, in any git repository:\n\n  %s/bin/nightherd fix TASK --verify COMMAND\n", testenv.Root())
	return nil
}

// Command demo has the real Claude Code repair the sample repository from a sandbox.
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

	"github.com/nightherd-dev/nightherd/internal/scripted"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

const (
	token    = "demo-token-that-only-the-scripted-model-accepts"
	workflow = "examples/fix-test.yaml"
	input    = `{"repo": "examples/sample"}`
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
	dir := filepath.Join(os.Getenv("HOME"), "demo")
	if err := errors.Join(testenv.CheckAgents(), os.CopyFS(dir+"/examples", os.DirFS(testenv.Root()+"/examples"))); err != nil {
		return err
	}
	model := httptest.NewServer(&scripted.Model{
		Commands: []string{"sh test.sh", "cat slug.sh", `sed -i 's|s/\[^a-z0-9\]/-/g|s/[^a-z0-9]\\{1,\\}/-/g; s/^-//; s/-$//|' slug.sh`, "sh test.sh"},
		Answer:   "slug.sh now joins runs of punctuation into one hyphen, and trims hyphens at the ends.",
		Accept:   scripted.Only(token),
	})
	defer model.Close()
	show := func(title string, args ...string) error {
		fmt.Printf("\n== %s\n", title)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
		cmd.Env = append(os.Environ(), "CLAUDE_CODE_OAUTH_TOKEN="+token, "ANTHROPIC_BASE_URL="+model.URL)
		return cmd.Run()
	}

	fmt.Println("This demo runs the real Claude Code in the real sandbox. The model behind it is a")
	fmt.Println("script on this machine, so no key is needed and nothing is spent.")
	if show("The sample's test fails", "sh", "-c", "cd examples/sample && sh test.sh") == nil {
		return errors.New("the sample has been repaired already; restore it with `git checkout examples/sample`")
	}
	if err := show(fmt.Sprintf("nightherd run %s --input '%s'", workflow, input), testenv.Binary(), "run", workflow, "--input", input); err != nil {
		return err
	}
	_ = show("What the agent changed", "sh", "-c", `diff -u "$0/examples/sample/slug.sh" examples/sample/slug.sh | tail -n +4`, testenv.Root()) // only for show

	fmt.Printf("\nTo do the same with a real model, on your own Claude Code login:\n\n  bin/nightherd run %s --input '%s'\n", workflow, input)
	return nil
}

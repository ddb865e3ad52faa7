// Command demo has the real Claude Code repair the sample repository through `nightherd fix`.
// The model is a scripted one, so it needs no key and spends nothing. With the argument "night",
// it works through a list of tasks instead.
package main

import (
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

const (
	token = "demo-token-that-only-the-scripted-model-accepts"

	createRepository = "git init -q -b main && git add . && " +
		"git -c user.name=demo -c user.email=demo@localhost commit -q -m 'Add slug.js'"
	fix = `nightherd fix "Punctuation leaves stray hyphens in slugs"`

	introduction = `This demo runs the real Claude Code in the real sandbox. The model behind it is a
script on this machine, so no key is needed and nothing is spent. It does half the
work, and says that all tests pass.
`
	conclusion = `
To do the same with a real model, on your own agent's login, in any git repository:

  %s/bin/nightherd fix TASK
`
)

func main() {
	testenv.Enter(true)
	log.SetFlags(0)
	if err := demo(); err != nil {
		log.Fatal("demo: ", err)
	}
}

func demo() error {
	if err := testenv.CheckAgents(); err != nil {
		return err
	}
	// The demo works on a copy in the scratch home folder, so the checkout's sample stays broken.
	dir := filepath.Join(os.Getenv("HOME"), "sample")
	if err := os.CopyFS(dir, os.DirFS(testenv.Root()+"/examples/sample")); err != nil {
		return err
	}
	cases, show := script(), demoFix
	if slices.Contains(os.Args[1:], "night") {
		cases, show = nightScript(), demoNight
	}
	model := httptest.NewServer(cases)
	defer model.Close()
	return show(shell{dir: dir, modelURL: model.URL})
}

func demoFix(sh shell) error {
	fmt.Print(introduction)
	if err := sh.run(createRepository); err != nil {
		return err
	}
	if err := sh.run("node --test > /dev/null"); err == nil {
		return errors.New("the sample has been repaired already; restore it with `git checkout examples/sample`")
	}
	for _, line := range []string{fix, "git diff main $(git branch --list 'nightherd/*')", "git status --short --branch"} {
		if err := sh.showAndRun(line); err != nil {
			return err
		}
	}
	fmt.Printf(conclusion, testenv.Root())
	return nil
}

// script returns a model that does half the work and claims success. It does the rest once nightherd
// has told it that the tests fail.
func script() scripted.Cases {
	firstTurn := &scripted.Model{
		Commands: []string{"cat slug.js", testenv.SampleJoinPunctuation},
		Answer:   "Fixed. All tests pass.",
		Accept:   scripted.Only(token),
	}
	secondTurn := &scripted.Model{
		Commands: []string{testenv.SampleTrimHyphens, "npm test"},
		Answer:   "slug now joins runs of punctuation, and trims hyphens at the ends.",
		Accept:   scripted.Only(token),
	}
	return scripted.Cases{{When: "The task is not done", Model: secondTurn}, {Model: firstTurn}}
}

// shell runs lines in the sample's folder, with nightherd on its PATH and a login for the scripted model.
type shell struct{ dir, modelURL string }

func (sh shell) run(line string) error {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = sh.dir
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(),
		"CLAUDE_CODE_OAUTH_TOKEN="+token,
		"ANTHROPIC_BASE_URL="+sh.modelURL,
		"GIT_PAGER=cat",
		"PATH="+filepath.Dir(testenv.Binary())+":"+os.Getenv("PATH"),
	)
	return cmd.Run()
}

func (sh shell) showAndRun(line string) error {
	fmt.Printf("\n$ %s\n", line)
	return sh.run(line)
}

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/nodes/agents"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/proof/obstacle"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// checkWorkflow is the start of fix, up to where the agent would begin.
const checkWorkflow = `
name: check
nodes:
  - name: Workspace
    type: workspace
    parameters: {repository: "{{ $json.repository }}", uncommitted: "{{ $json.uncommitted }}", project: "{{ $json.project }}"}
  - {name: Before, type: verify, parameters: {baseline: true}}
`

const (
	// shownOutputLines is how much of the end of a failed check's output is printed.
	shownOutputLines = 25
	// maxListed is how many files or hosts one row names.
	maxListed = 12
)

type checkCommandFlags struct {
	shippedFlags
	checkFlags
	uncommitted bool
}

func checkCommand() *cobra.Command {
	var f checkCommandFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Try your project's tests in a workspace, with no agent, and learn what they lack",
		Long: `Do all that fix does before its agent starts: make a private copy of the repository, set it up
and run the check there. Then say what was found, what the copy has and lacks, and how the check
went. If it failed, print the lines to add to .nightherd.yaml.

It costs nothing and changes nothing. The exit code is 0 only if the check has passed.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return checkProject(cmd, f) },
	}
	cmd.Flags().BoolVar(&f.uncommitted, "uncommitted", false, "start from your uncommitted changes")
	f.checkFlags.addTo(cmd)
	f.shippedFlags.addTo(cmd)
	return cmd
}

// checkResult is what the nodes have found. Its JSON form is what `nightherd check --json` prints.
type checkResult struct {
	Passed bool   `json:"passed"`
	Check  string `json:"check"`
	Folder string `json:"check_folder"`
	Base   struct {
		Repository string `json:"repository"`
		Commit     string `json:"commit"`
	} `json:"base"`
	Project struct {
		File       *string         `json:"file"`
		Setup      *string         `json:"setup"`
		Services   []string        `json:"services"`
		Variables  []string        `json:"variables"`
		Shown      []string        `json:"shown"`
		Hosts      []string        `json:"hosts"`
		NotAllowed json.RawMessage `json:"not_allowed"`
	} `json:"project"`
	LeftOut struct {
		Uncommitted []string `json:"uncommitted"`
		Ignored     []string `json:"ignored"`
		Submodules  []string `json:"submodules"`
	} `json:"left_out"`
	Before struct {
		Passed       bool     `json:"passed"`
		ExitCode     int      `json:"exit_code"`
		Seconds      float64  `json:"duration_seconds"`
		Failures     string   `json:"failures"`
		LogFile      string   `json:"log_file"`
		RefusedHosts []string `json:"refused_hosts"`
	} `json:"before"`
	Outcome    string          `json:"outcome"`
	Obstacles  json.RawMessage `json:"obstacles"`
	Advice     string          `json:"advice"`
	LinesToAdd string          `json:"lines_to_add"`
	// Agent says which agent fix would choose, or why it could not start one.
	Agent string `json:"agent"`
}

func checkProject(cmd *cobra.Command, f checkCommandFlags) error {
	ctx := cmd.Context()
	// The obstacles are the result here, and no reason to fail.
	f.switches["run_anyway"] = true
	check, err := f.checkInput()
	if err != nil {
		return badInput(err)
	}
	run, err := newShippedRun(cmd, "check", f.shippedFlags)
	if err != nil {
		return err
	}
	defer run.app.Close()
	keys, _ := value.AsObject(string(check.Project)) // It was made from an object.
	item, err := run.runCheckWorkflow(ctx, value.NewObject("repository", f.repository, "uncommitted", f.uncommitted, "project", keys))
	if err != nil {
		return err
	}

	var result checkResult
	if err := json.Unmarshal([]byte(value.JSON(item)), &result); err != nil {
		return err
	}
	result.Passed = result.Before.Passed
	result.Agent = run.describeAgent(ctx)
	if err := (shippedResult{options: run.options}).printEither(result, result.summary()); err != nil || result.Passed {
		return err
	}
	return exitSilently(exitFailed)
}

func (r *shippedRun) runCheckWorkflow(ctx context.Context, input *value.Object) (*value.Object, error) {
	content, err := document.ParseYAML(checkWorkflow)
	if err != nil {
		return nil, err
	}
	w := r.app.Loader.Load(definition.Source{File: "/nightherd/check.yaml", Document: content})
	if err := w.Err(); err != nil {
		return nil, err
	}
	_, outcome, err := runWorkflow(ctx, r.app, w, []value.Item{{JSON: input}}, foregroundOptions{quiet: true})
	switch {
	case err != nil:
		return nil, err
	case outcome.Status == execution.Success:
		return outcome.Items[0].JSON, nil
	case outcome.Status != execution.Error:
		return nil, outcomeError(outcome, r.name)
	}
	releaseWorkspaces(outcome.ID)
	if strings.Contains(outcome.Detail, discover.ErrNoCheck.Error()) {
		const advice = "%w in this project. Name the command that runs its tests in %s, as in:\nverify: make test"
		return nil, badInput(fmt.Errorf(advice, discover.ErrNoCheck, project.FileName))
	}
	if err := projectError(outcome); err != nil {
		return nil, err
	}
	return nil, errors.New(outcome.Detail)
}

// describeAgent is for fix without --agent or --credential.
func (r *shippedRun) describeAgent(ctx context.Context) string {
	adapter, err := agents.Choose("auto", nil)
	if err == nil {
		err = r.checkLogin(ctx, adapter, "", nil)
	}
	if err != nil {
		return err.Error()
	}
	return "fix would use " + adapter.Title
}

func (r checkResult) summary() string {
	rows := []string{""}
	add := func(name, text string) {
		if text != "" {
			rows = append(rows, proof.QuoteRow(name, text))
		}
	}
	addList := func(name, what string, list []string) {
		if len(list) > 0 {
			add(name, what+proof.AbridgeTo(list, maxListed))
		}
	}
	p := r.Project
	add("Commit", fmt.Sprintf("%.12s of %s", r.Base.Commit, r.Base.Repository))
	add("Settings", textOr(p.File, "none; there is no "+project.FileName))
	add("Setup", textOr(p.Setup, ""))
	add("Services", strings.Join(p.Services, "\n"))
	add("Check", r.checkAndFolder())
	add("Has", proof.AbridgeTo(append([]string{"the commit's files"}, p.Shown...), maxListed))
	addList("Variables", "", p.Variables)
	addList("Reaches", "", p.Hosts)
	addList("Lacks", "ignored: ", slices.DeleteFunc(slices.Clone(r.LeftOut.Ignored), isPythonCache))
	addList("Lacks", "uncommitted: ", r.LeftOut.Uncommitted)
	addList("Lacks", "submodules: ", r.LeftOut.Submodules)
	addList("Refused", "", r.Before.RefusedHosts)
	add("Agent", r.Agent)
	add("Result", fmt.Sprintf("the check %s, in %.1f s", r.Outcome, r.Before.Seconds))
	if !r.Passed {
		add("Log", r.Before.LogFile)
		rows = slices.Insert(rows, 0, "", lastLines(obstacle.WithoutColours(r.Before.Failures), shownOutputLines))
	}
	if r.Advice != "" {
		rows = append(rows, "", r.Advice)
	}
	if !r.Passed && string(r.Obstacles) == "[]" {
		rows = append(rows, "", "Nothing in its output points to the sandbox. If it passes in your shell, see what the workspace lacks.")
	}
	return strings.Join(rows, "\n")
}

// isPythonCache is for folders that no check needs, and of which there are enough to crowd out the others.
func isPythonCache(folder string) bool {
	return slices.Contains([]string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}, path.Base(folder))
}

func (r checkResult) checkAndFolder() string {
	if r.Folder == "." {
		return r.Check
	}
	return fmt.Sprintf("%s (in %s)", strings.TrimSpace(r.Check), r.Folder)
}

func textOr(text *string, otherwise string) string {
	if text == nil {
		return otherwise
	}
	return *text
}

// lastLines marks each line, so that none can pass for one of nightherd's own.
func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	lines = lines[max(0, len(lines)-count):]
	for i, line := range lines {
		lines[i] = strings.TrimSpace(fmt.Sprintf("| %.300s", line))
	}
	return strings.Join(lines, "\n")
}

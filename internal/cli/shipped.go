package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/nodes/agents"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// shippedFlags are those of every command that runs a shipped workflow.
type shippedFlags struct {
	agents, credentials       []string
	repository, model, output string
	budget                    float64
	wait                      bool
}

func agentNames() []string {
	var names []string
	for _, a := range agent.Adapters() {
		names = append(names, a.Binary)
	}
	return names
}

func (f *shippedFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.agents, "agent", nil,
		"the agent's `CLI`, such as claude or codex; several take turns (default: one that is installed)")
	flags.StringSliceVar(&f.credentials, "credential", nil,
		"the `NAME` of a stored credential to use, in place of the agent's login or the only one for GitHub")
	flags.StringVar(&f.model, "model", "", "the model, as the agent names it")
	flags.Float64Var(&f.budget, "budget", 0, "the most to spend, in `USD`")
	flags.StringVarP(&f.repository, "repo", "C", ".", "a `FOLDER` in the repository, in place of the current one")
	flags.BoolVar(&f.wait, "wait", false, "stay while an agent's usage limit lasts, as on a terminal, in place of exiting with 3")
	flags.StringVar(&f.output, "output", "text", "text or json")
	flags.BoolFunc("json", "print JSON, as --output json does", func(text string) error {
		on, err := strconv.ParseBool(text)
		if on {
			f.output = "json"
		}
		return err
	})
	for flag, choices := range map[string][]string{"agent": agentNames(), "output": {"text", "json"}} {
		complete := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // It fails only for a flag that does not exist.
	}
}

func (f shippedFlags) validate(cmd *cobra.Command) error {
	if f.output != "text" && f.output != "json" {
		return fmt.Errorf("--output is text or json, not %q", f.output)
	}
	if cmd.Flags().Changed("budget") && !(f.budget > 0 && f.budget <= 1e6) {
		return fmt.Errorf("--budget is a number of dollars above 0, not %v", f.budget)
	}
	return nil
}

// print prints a result as JSON, or else its text.
func (f shippedFlags) print(result any, text string) error {
	if f.output == "json" {
		return printStruct(result)
	}
	printLines(text)
	return nil
}

// shippedRun is a run of a shipped workflow that has not started yet.
type shippedRun struct {
	app      *app.App
	name     string
	settings shipped.Settings
	input    shipped.CommonInput
	wait     bool
}

// newShippedRun checks the common flags, so that a mistake costs nothing. The caller must close the run's app.
func newShippedRun(cmd *cobra.Command, name string, f shippedFlags) (*shippedRun, error) {
	if err := f.validate(cmd); err != nil {
		return nil, badInput(err)
	}
	a, err := app.New(cmd.Context(), app.Options{})
	if err != nil {
		return nil, err
	}
	run := &shippedRun{
		app:      a,
		name:     name,
		settings: shipped.Settings{BudgetUSD: f.budget},
		input:    shipped.CommonInput{Repository: f.repository, Model: f.model},
		wait:     f.wait,
	}
	run.settings.Credentials, err = credentialsByType(a.Credentials, f.credentials)
	if err == nil {
		run.input.Agents, err = chooseAgents(f.agents, run.settings.Credentials)
	}
	if err != nil {
		a.Close()
		return nil, badInput(err)
	}
	return run, nil
}

// credentialsByType looks up the names that --credential gives.
func credentialsByType(stored credential.Set, names []string) (map[string]string, error) {
	byType := map[string]string{}
	for _, name := range names {
		i := slices.IndexFunc(stored, func(c credential.Credential) bool { return c.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("--credential: there is none named %q; see `nightherd credentials list`", name)
		}
		byType[stored[i].Type] = name
	}
	return byType, nil
}

// chooseAgents returns the CLIs to run. Each must be installed, and each key must suit one of them.
func chooseAgents(names []string, credentials map[string]string) ([]string, error) {
	keys := maps.Clone(credentials)
	delete(keys, credential.GitHub)
	if len(names) == 0 {
		names = []string{"auto"}
	}
	var chosen, usableTypes []string
	for _, name := range names {
		adapter, err := agents.Choose(name, keys)
		if err != nil {
			return nil, err
		}
		if _, err := adapter.Find(); err != nil {
			return nil, err
		}
		chosen = append(chosen, adapter.Binary)
		usableTypes = append(usableTypes, adapter.Credentials("")...)
	}
	for typ, name := range keys {
		if !slices.Contains(usableTypes, typ) {
			return nil, fmt.Errorf("--credential: %s is of the type %s, which %s cannot use", name, typ, strings.Join(chosen, " and "))
		}
	}
	return chosen, nil
}

// execute runs the workflow until it ends or waits. An error means that it could not be run at all.
func (r *shippedRun) execute(ctx context.Context, input *value.Object) (*service.Service, execution.Outcome, error) {
	file, err := r.save()
	if err != nil {
		return nil, execution.Outcome{}, err
	}
	w := r.app.Loader.Load(definition.Source{File: file})
	report(w.Problems...)
	if w.Err() != nil {
		return nil, execution.Outcome{}, &exit{code: exitUsage}
	}
	return runWorkflow(ctx, r.app, w, []value.Item{{JSON: input}}, r.wait)
}

// save writes the workflow to a file in the state folder, from which it runs as any other does.
// The folder's name is a hash of the content, so runs with the same settings share the file.
func (r *shippedRun) save() (file string, err error) {
	content, err := shipped.Document(r.name, r.settings)
	if err != nil {
		return "", err
	}
	if err := r.app.Dir.Create(); err != nil {
		return "", err
	}
	text := []byte(value.JSON(content))
	file = filepath.Join(string(r.app.Dir), "shipped", fmt.Sprintf("%.8x", sha256.Sum256(text)), r.name+".json")
	if _, err := os.Stat(file); err == nil {
		return file, nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", err
	}
	// Another process may be writing the same file.
	draft := fmt.Sprintf("%s.%d", file, os.Getpid())
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return "", err
	}
	return file, os.Rename(draft, file)
}

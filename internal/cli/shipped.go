package cli

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/nodes/agents"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// shippedFlags are those of every command that runs a shipped workflow.
type shippedFlags struct {
	repository, output string
	detach             bool
}

// agentFlags are those of the commands whose workflow runs agents.
type agentFlags struct {
	agents, credentials []string
	model, effort       string
	budget              float64
	wait                bool
	// reviewer is the agent of fix's --review, or "".
	reviewer string
}

func agentNames() []string {
	var names []string
	for _, a := range agent.Adapters() {
		names = append(names, a.Binary)
	}
	return names
}

func (f *agentFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.agents, "agent", nil,
		"the agent's `CLI`, such as claude or codex; several take turns (default: one that is installed)")
	flags.StringSliceVar(&f.credentials, "credential", nil,
		"the `NAME` of a stored credential to use, in place of the agent's login or the only one for the forge")
	flags.StringVar(&f.model, "model", "", "the model, as the agent names it")
	flags.StringVar(&f.effort, "effort", "", "how hard the model thinks: a `LEVEL` such as low or high, as the agent names it")
	flags.Float64Var(&f.budget, "budget", 0, "the most to spend, in `USD`")
	flags.BoolVar(&f.wait, "wait", false, "stay while an agent's usage limit lasts, as on a terminal, in place of exiting with 3")
	completeFlag(cmd, "agent", agentNames()...)
}

func (f *shippedFlags) addTo(cmd *cobra.Command) {
	f.addWithoutDetach(cmd)
	cmd.Flags().BoolVar(&f.detach, "detach", false, "print the id, and leave the work running without this terminal")
}

func (f *shippedFlags) addWithoutDetach(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.repository, "repo", "C", ".", "a `FOLDER` in the repository, in place of the current one")
	flags.StringVar(&f.output, "output", "text", "text or json")
	flags.BoolFunc("json", "print JSON, as --output json does", func(text string) error {
		on, err := strconv.ParseBool(text)
		if on {
			f.output = "json"
		}
		return err
	})
	completeFlag(cmd, "output", "text", "json")
}

// shippedRun is a run of a shipped workflow that has not started yet.
type shippedRun struct {
	app          *app.App
	name         string
	repository   string
	settings     shipped.Settings
	wait, detach bool
	options      resultOptions
	// fingerprint is for the execution, or is "".
	fingerprint string
	// loginError is set if an agent has no way to its model. See [shippedRun.requireLogins].
	loginError error
	// outcome is set by [shippedRun.execute], unless that detaches.
	outcome execution.Outcome
}

// newShippedRun returns a run without agents. The caller must close its app.
func newShippedRun(cmd *cobra.Command, name string, f shippedFlags) (*shippedRun, error) {
	if f.output != "text" && f.output != "json" {
		return nil, badInput(fmt.Errorf("--output is text or json, not %q", f.output))
	}
	a, err := app.New(cmd.Context(), app.Options{})
	if err != nil {
		return nil, err
	}
	options := resultOptions{json: f.output == "json"}
	return &shippedRun{app: a, name: name, repository: f.repository, detach: f.detach, options: options}, nil
}

// useAgents checks the flags about agents, so that a mistake costs nothing, and applies them to the run.
func (r *shippedRun) useAgents(cmd *cobra.Command, f agentFlags) (shipped.CommonInput, error) {
	if err := checkBudgetFlag(cmd, f.budget); err != nil {
		return shipped.CommonInput{}, err
	}
	credentials, err := credentialsByType(r.app.Credentials, f.credentials)
	if err != nil {
		return shipped.CommonInput{}, err
	}
	chosen, err := chooseAgents(f, credentials)
	if err != nil {
		return shipped.CommonInput{}, err
	}
	if err := checkEffort(f.effort, chosen); err != nil {
		return shipped.CommonInput{}, err
	}
	// A review does nothing slow before its turns, and needs no login if nothing has changed.
	if r.name != shipped.Review {
		r.loginError = r.checkLogins(cmd.Context(), chosen, f, credentials)
	}
	r.settings = shipped.Settings{BudgetUSD: f.budget, Credentials: credentials}
	r.wait = f.wait
	return shipped.CommonInput{Repository: r.repository, Agents: chosen, Model: f.model, Effort: f.effort}, nil
}

func checkBudgetFlag(cmd *cobra.Command, usd float64) error {
	if cmd.Flags().Changed("budget") && !(usd > 0 && usd <= 1e6) {
		return fmt.Errorf("--budget is a number of dollars above 0, not %v", usd)
	}
	return nil
}

func checkEffort(effort string, agents []string) error {
	for _, name := range agents {
		adapter := agent.Named(name)
		switch {
		case effort == "" || slices.Contains(adapter.Efforts, effort):
		case adapter.Efforts == nil:
			return fmt.Errorf("--effort: %s has no levels of effort", adapter.Title)
		default:
			return fmt.Errorf("--effort: %s has %s, and not %q", adapter.Title, strings.Join(adapter.Efforts, ", "), effort)
		}
	}
	return nil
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

// chooseAgents returns the CLIs that --agent stands for. Each must be installed, and so must the
// reviewer. Each key must suit one of them.
func chooseAgents(f agentFlags, credentials map[string]string) ([]string, error) {
	keys := maps.Clone(credentials)
	maps.DeleteFunc(keys, func(typ, _ string) bool { return slices.Contains(credential.ForgeTypes(), typ) })
	names := slices.Clone(f.agents)
	if len(names) == 0 {
		names = []string{"auto"}
	}
	authors := len(names)
	if f.reviewer != "" {
		names = append(names, f.reviewer)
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
	return chosen[:authors], nil
}

// execute runs the workflow until it ends or waits, and prints the result.
func (r *shippedRun) execute(ctx context.Context, input *value.Object) error {
	began := time.Now()
	if err := r.requireLogins(ctx, input); err != nil {
		return err
	}
	file, err := r.save()
	if err != nil {
		return err
	}
	w := r.app.Loader.Load(definition.Source{File: file})
	printProblems(w.Problems)
	if w.Err() != nil {
		return exitSilently(exitUsage)
	}
	input.Set(resultOptionsField, r.options.field())
	rt, err := r.app.OpenRuntime()
	if err != nil {
		return err
	}
	request, err := rt.Executions.NewRequest(ctx, execution.FromCommandLine, w, []value.Item{{JSON: input}})
	if err != nil {
		return err
	}
	request.Fingerprint = r.fingerprint
	if r.detach {
		return r.startDetached(ctx, rt, request)
	}
	outcome, err := runRequest(ctx, rt.Executions, request, foregroundOptions{wait: r.wait, quiet: true})
	if err != nil {
		return err
	}
	r.outcome = outcome
	return shippedResult{backend: rt.Executions, outcome: outcome, name: r.name, options: r.options, took: time.Since(began)}.print(ctx)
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
	draft := file + "." + rand.Text()
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return "", err
	}
	return file, os.Rename(draft, file)
}

package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/agents"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [NAME [FILE]]",
		Short: "Write out a shipped workflow for editing, or list them",
		Long: `Write out a shipped workflow, to NAME.yaml or to FILE; - is stdout. It replaces no file.
With no name, list the shipped workflows.`,
		Example:   "  nightherd init fix",
		Args:      cobra.MaximumNArgs(2),
		ValidArgs: shipped.Names(),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
				for _, name := range shipped.Names() {
					fmt.Fprintf(table, "%s\t%s\n", name, shipped.Summary(name))
				}
				return table.Flush()
			}
			return writeOut(args[0], append(args, args[0]+".yaml")[1])
		},
	}
}

func writeOut(name, file string) error {
	text, err := shipped.Text(name)
	if err != nil {
		return badInput(err)
	} else if file == "-" {
		_, err = fmt.Print(text)
		return err
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return badInput(fmt.Errorf("%s exists; name another file, as in `nightherd init %s FILE`", file, name))
	} else if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Close()); err == nil {
		fmt.Fprintf(os.Stderr, "Wrote %s. Its opening comment says how to run it.\n", file)
	}
	return err
}

// shippedFlags are those of every command that runs a shipped workflow.
type shippedFlags struct {
	agents, credentials       []string
	repository, model, output string
	budget                    float64
	wait                      bool
}

func agentNames() (names []string) {
	for _, a := range agent.Adapters() {
		names = append(names, a.Binary)
	}
	return names
}

func (f *shippedFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.agents, "agent", nil, "the agent's `CLI`, such as claude or codex; several take turns (default: one that is installed)")
	flags.StringSliceVar(&f.credentials, "credential", nil, "the `NAME` of a stored credential to use, in place of the agent's login or the only one for GitHub")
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
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	}
}

// job is a shipped workflow on its way to being run, with what the flags have made of it.
type job struct {
	app      *app.App
	name     string
	workflow node.Args
	input    *value.Object
	wait     bool
}

// newJob applies the common flags. The caller must close the job's app.
func newJob(cmd *cobra.Command, f shippedFlags) (*job, error) {
	if f.output != "text" && f.output != "json" {
		return nil, badInput(fmt.Errorf("--output is text or json, not %q", f.output))
	} else if cmd.Flags().Changed("budget") && !(f.budget > 0 && f.budget <= 1e6) {
		return nil, badInput(fmt.Errorf("--budget is a number of dollars above 0, not %v", f.budget))
	}
	text, err := shipped.Text(cmd.Name())
	if err != nil {
		return nil, err
	}
	content, err := document.ParseYAML(text)
	if err != nil {
		return nil, err
	}
	j := &job{name: cmd.Name(), wait: f.wait, workflow: node.Args{Object: content.(*value.Object)}, input: value.NewObject("repository", f.repository, "model", f.model)}
	if f.budget > 0 {
		j.workflow.Nested("settings").Set("budget", value.NewObject("usd", value.Float(f.budget)))
	}
	if j.app, err = app.New(cmd.Context(), app.Options{}); err != nil {
		return nil, err
	}
	if err := j.chooseAgents(f); err != nil {
		j.app.Close()
		return nil, badInput(err)
	}
	return j, nil
}

// nodes returns the workflow's nodes of some types.
func (j *job) nodes(types ...string) []node.Args {
	return slices.DeleteFunc(j.workflow.Objects("nodes"), func(n node.Args) bool { return !slices.Contains(types, n.String("type")) })
}

// chooseAgents settles which agents run and on what, so that a mistake costs nothing.
func (j *job) chooseAgents(f shippedFlags) error {
	keys := map[string]string{}
	for _, name := range f.credentials {
		i := slices.IndexFunc(j.app.Credentials, func(c credential.Credential) bool { return c.Name == name })
		if i < 0 {
			return fmt.Errorf("--credential: there is none named %q; see `nightherd credentials list`", name)
		}
		typ, users := j.app.Credentials[i].Type, j.nodes("github", "workspace", "publish")
		if typ != credential.GitHub {
			keys[typ], users = name, j.nodes("agent")
		}
		for _, n := range users {
			value.Path{"credentials", typ}.Set(n.Object, value.NewObject("name", name))
		}
	}
	names, unused := slices.Clone(f.agents), maps.Clone(keys)
	if len(names) == 0 {
		names = []string{"auto"}
	}
	for i, name := range names {
		a, err := agents.Choose(name, keys)
		if err == nil {
			_, err = a.Find()
		}
		if err != nil {
			return err
		}
		names[i] = a.Binary
		for _, typ := range a.Credentials("") {
			delete(unused, typ)
		}
	}
	for typ, name := range unused {
		return fmt.Errorf("--credential: %s is of the type %s, which %s cannot use", name, typ, strings.Join(names, " and "))
	}
	j.input.Set("agents", value.Strings(names))
	return nil
}

// giveUp is the node with which a shipped workflow fails on purpose. Resuming it would be of no use.
const giveUp = "Give up"

// run runs the workflow, and returns the item that it has ended with. For one that has stopped
// short, that is what the node named evidence gave, if it has run.
func (j *job) run(ctx context.Context, evidence string) (item node.Args, _ error) {
	// It is run from a file, as any other is.
	text := value.JSON(j.workflow.Object)
	file := filepath.Join(string(j.app.Dir), "shipped", fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))), j.name+".json")
	if err := errors.Join(j.app.Dir.Create(), writeOnce(file, text)); err != nil {
		return item, err
	}
	w := j.app.Loader.Load(definition.Source{File: file})
	if report(w.Problems...); w.Err() != nil {
		return item, &exit{code: exitUsage}
	}
	s, outcome, err := runWorkflow(ctx, j.app, w, []value.Item{{JSON: j.input}}, j.wait)
	if err != nil {
		return item, err
	} else if outcome.Status == execution.Success {
		return node.Args{Object: outcome.Items[0].JSON}, nil
	}
	if report, err := s.Report(ctx, outcome.ID); err == nil {
		given, _ := value.ParsePath(evidence + "[0][0][0]").Get(report.Nodes.Value)
		item.Object, _ = given.(*value.Object)
	}
	if outcome.Step == giveUp {
		return item, errors.New(item.String("reason"))
	}
	for _, patch := range workspace.Patches(j.app.Dir.Execution(outcome.ID)) {
		if item.Object == nil {
			fmt.Fprintln(os.Stderr, "The change so far is in", patch)
		}
	}
	return item, verdict(outcome, j.name)
}

// writeOnce makes a file whose name says what is in it. Another process may be doing the same.
func writeOnce(file, text string) error {
	if _, err := os.Stat(file); err == nil {
		return nil
	}
	draft := fmt.Sprintf("%s.%d", file, os.Getpid())
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(draft, []byte(text), 0o600)); err != nil {
		return err
	}
	return os.Rename(draft, file)
}

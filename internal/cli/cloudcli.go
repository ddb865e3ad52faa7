package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/nodes/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// cloudCLICommand has a subcommand for each operation of the node. They are so many
// that they are built only for a command line that mentions them.
func cloudCLICommand(commandLine []string) *cobra.Command {
	cmd := group("cloudcli", "Run one operation on a CloudCLI server")
	cmd.Long = `Run one operation of the cloudCli node, and print its items as a JSON array.

It uses the stored credential of type cloudCliApi. Flags are the node's parameters,
and hold no expressions. The exit codes are those of run.`
	cmd.Example = `  nightherd cloudcli project list
  nightherd cloudcli conversation send --project-path /home/me/app --message 'Fix the build'`
	if !slices.Contains(commandLine, cmd.Name()) {
		return cmd
	}
	t, summaries := cloudcli.Node(), cloudcli.ResourceSummaries()
	for _, resource := range t.Resources() {
		parent := group(resource, summaries[resource])
		for _, op := range t.Operations {
			if op.Resource == resource {
				parent.AddCommand(operationCommand(t, op))
			}
		}
		cmd.AddCommand(parent)
	}
	return cmd
}

// remoteCall is a command line that runs one operation.
type remoteCall struct {
	typ   *node.Type
	op    node.Operation
	flags paramFlags

	credential, save string
	files            []string
}

func operationCommand(t *node.Type, op node.Operation) *cobra.Command {
	c, cmd := &remoteCall{typ: t, op: op}, named(op.Name, op.Summary)
	cmd.Long, cmd.Args = docgen.Plain(op.Summary+"\n"+op.Doc), cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) }

	var params []node.Param
	for _, p := range slices.Concat(op.Params, t.Params) {
		switch p.Name {
		case cloudcli.UploadParam:
			cmd.Flags().StringArrayVar(&c.files, "file", nil, "A `file` to upload. Repeat it for more.")
		case cloudcli.DownloadParam:
			cmd.Flags().StringVar(&c.save, "save", "", "The `file` to write, or - for stdout. (required)")
		case cloudcli.ScreenshotParam:
			cmd.Flags().StringVar(&c.save, "save", "", "The `file` to write the screenshot to, or - for stdout.")
		case "concurrency": // there is one item
		default:
			params = append(params, p)
		}
	}
	c.flags = addParamFlags(cmd, params)
	cmd.Flags().StringVar(&c.credential, "credential", "", "The credential's `name`, if several of type cloudCliApi are stored.")
	_ = cmd.RegisterFlagCompletionFunc("credential", completeCredentials) // the flag exists
	return cmd
}

func (c *remoteCall) has(param string) bool {
	return slices.ContainsFunc(c.op.Params, func(p node.Param) bool { return p.Name == param })
}

// run goes through the engine, as a workflow of one node.
func (c *remoteCall) run(ctx context.Context) error {
	a, err := app.New(ctx, app.Options{})
	if err != nil {
		return err
	}
	defer a.Close()
	var failure error
	plan, err := c.load(a, &failure)
	if err != nil {
		return badInput(errors.New(a.Redactor.Text(c.inFlags(err.Error()))))
	}
	e, err := newUnrecordedRun(a)
	if err != nil {
		return err
	}
	defer e.discardBinary()
	input, err := c.readFiles(ctx, e)
	if err != nil {
		return badInput(err)
	}

	display := progress.New(os.Stderr, terminal())
	result := e.run(ctx, plan, []value.Item{input}, display.Observe)
	display.Close()
	if result.Status == engine.Success {
		return c.print(e, result.Items)
	}
	if known, ok := errors.AsType[*node.Failure](failure); ok && known.Result != nil {
		_ = printJSON([]any{a.Redactor.Value(known.Result)}) // the failure matters more
	}
	err = errors.New(c.inFlags(result.Error))
	if result.Status == engine.Cancelled {
		return &exit{exitCancelled, err}
	}
	return err
}

func (c *remoteCall) nodeName() string { return kebab(c.op.Resource) + " " + kebab(c.op.Name) }

// inFlags words a message about the node as one about the command line.
func (c *remoteCall) inFlags(message string) string {
	message = strings.ReplaceAll(message, fmt.Sprintf("node %q: ", c.nodeName()), "")
	return c.flags.rename(strings.ReplaceAll(message, "parameters."+cloudcli.UploadParam, "--file"))
}

// load returns the plan. Running it leaves the node's own error in failure.
func (c *remoteCall) load(a *app.App, failure *error) (*engine.Plan, error) {
	parameters, err := c.flags.read()
	if err != nil {
		return nil, err
	}
	parameters.Merge(value.NewObject("resource", c.op.Resource, "operation", c.op.Name))
	if c.has(cloudcli.UploadParam) {
		parameters.Set(cloudcli.UploadParam, "*")
	}
	if c.has(cloudcli.DownloadParam) && c.save == "" {
		return nil, errors.New("--save: it is required")
	}
	if _, err := a.Credentials.Find(credential.CloudCLI, c.credential); err != nil {
		if before, _, several := strings.Cut(err.Error(), "name one on the node"); several {
			err = errors.New(before + "choose one with --credential")
		}
		return nil, err
	}
	n := value.NewObject("name", c.nodeName(), "type", c.typ.Name, "parameters", parameters)
	if c.credential != "" {
		n.Set("credentials", value.NewObject(credential.CloudCLI, value.NewObject("name", c.credential)))
	}

	t, op := *c.typ, c.op
	t.Params, op.Params = literal(t.Params), literal(op.Params)
	t.Operations = []node.Operation{op}
	t.Run = func(ctx context.Context, call *node.Call) (outputs node.Outputs, _ error) {
		outputs, *failure = c.typ.Run(ctx, call)
		return outputs, *failure
	}
	plan, problems := engine.Load(value.NewObject("nodes", []any{n}), node.Types{&t})
	var errs []error
	for _, p := range problems {
		if !p.Warning {
			errs = append(errs, errors.New(p.String()))
		} else if p.Field != "parameters.confirm" { // running says that at once
			fmt.Fprintln(os.Stderr, "warning:", progress.Clean(c.inFlags(p.String())))
		}
	}
	return plan, errors.Join(errs...)
}

func literal(params []node.Param) []node.Param {
	params = slices.Clone(params)
	for i := range params {
		params[i].Literal = true
	}
	return params
}

func (c *remoteCall) readFiles(ctx context.Context, e *unrecordedRun) (value.Item, error) {
	item := value.Item{JSON: &value.Object{}}
	for i, path := range c.files {
		source, err := os.Open(path)
		if err != nil {
			return item, fmt.Errorf("--file: %w", err)
		}
		f, err := e.blobs.Put(ctx, value.File{Field: fmt.Sprint("file", i), Name: filepath.Base(path)}, source)
		if source.Close(); err != nil {
			return item, fmt.Errorf("--file: %w", err)
		}
		item.Binary = append(item.Binary, f)
	}
	return item, nil
}

func (c *remoteCall) print(e *unrecordedRun, items []value.Item) error {
	if c.save != "-" {
		if err := printJSON(value.Bare(items)); err != nil || c.save == "" {
			return err
		}
	}
	var files value.Binary
	for _, item := range items {
		files = append(files, item.Binary...)
	}
	if len(files) != 1 {
		return fmt.Errorf("--save: the operation gave %d files, not one", len(files))
	}
	content, err := e.blobs.Open(files[0].ID)
	if err != nil {
		return err
	}
	defer content.Close()
	target := os.Stdout
	if c.save != "-" {
		if target, err = os.Create(c.save); err != nil {
			return fmt.Errorf("--save: %w", err)
		}
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Close())
}

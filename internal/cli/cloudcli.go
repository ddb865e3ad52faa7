package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/nodes/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// cloudCLICommand has a subcommand for each operation of the cloudCli node. There are so many that
// they are built only for a command line that mentions cloudcli.
func cloudCLICommand(commandLine []string) *cobra.Command {
	cmd := parentCommand("cloudcli", "Run one operation on a CloudCLI server")
	cmd.Long = `Run one operation of the cloudCli node, and print its items as a JSON array.

It uses the stored credential of type cloudCliApi. Flags are the node's parameters,
and hold no expressions. The exit codes are those of run.`
	cmd.Example = `  nightherd cloudcli project list
  nightherd cloudcli conversation send --project-path /home/me/app --message 'Fix the build'`
	if !slices.Contains(commandLine, cmd.Name()) {
		return cmd
	}
	nodeType := cloudcli.Node()
	summaries := cloudcli.ResourceSummaries()
	for _, resource := range nodeType.Resources() {
		parent := parentCommand(resource, summaries[resource])
		for _, operation := range nodeType.Operations {
			if operation.Resource == resource {
				parent.AddCommand(operationCommand(nodeType, operation))
			}
		}
		cmd.AddCommand(parent)
	}
	return cmd
}

// operationCall is a command line that runs one operation, as a workflow of one node.
type operationCall struct {
	nodeType  *node.Type
	operation node.Operation

	params     *paramFlags
	credential string
	// uploads and saveTo are --file and --save, which stand in for the node's parameters for binary data.
	uploads []string
	saveTo  string

	// nodeErr is the error that the node has failed with. The engine's result has only its text.
	nodeErr error
}

func operationCommand(nodeType *node.Type, operation node.Operation) *cobra.Command {
	c := &operationCall{nodeType: nodeType, operation: operation}
	cmd := namedCommand(operation.Name, operation.Summary)
	cmd.Long = docgen.Plain(operation.Summary + "\n" + operation.Doc)
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) }

	var params []node.Param
	for _, param := range slices.Concat(operation.Params, nodeType.Params) {
		switch param.Name {
		case cloudcli.UploadParam:
			cmd.Flags().StringArrayVar(&c.uploads, "file", nil, "A `file` to upload. Repeat it for more.")
		case cloudcli.DownloadParam:
			cmd.Flags().StringVar(&c.saveTo, "save", "", "The `file` to write, or - for stdout. (required)")
		case cloudcli.ScreenshotParam:
			cmd.Flags().StringVar(&c.saveTo, "save", "", "The `file` to write the screenshot to, or - for stdout.")
		case "concurrency":
			// It gets no flag, since there is only one item.
		default:
			params = append(params, param)
		}
	}
	c.params = addParamFlags(cmd, params)
	cmd.Flags().StringVar(&c.credential, "credential", "", "The credential's `name`, if several of type cloudCliApi are stored.")
	completeFlagWith(cmd, "credential", completeCredentials)
	return cmd
}

func (c *operationCall) run(ctx context.Context) error {
	a, err := app.New(ctx, app.Options{})
	if err != nil {
		return err
	}
	defer a.Close()
	plan, err := c.load(a.Credentials)
	if err != nil {
		return badInput(redactError(a, errors.New(c.reword(err.Error()))))
	}
	run, err := newUnrecordedRun(a)
	if err != nil {
		return err
	}
	defer run.removeFiles()
	input, err := run.itemWithFiles(ctx, c.uploads)
	if err != nil {
		return badInput(fmt.Errorf("--file: %w", err))
	}

	result := run.run(ctx, plan, input)
	if result.Status == engine.Success {
		return c.printResult(result.Items, run.blobs)
	}
	if failure, ok := errors.AsType[*node.Failure](c.nodeErr); ok && failure.Result != nil {
		_ = printJSON([]any{a.Redactor.Value(failure.Result)}) // The failure matters more than an error here.
	}
	err = errors.New(c.reword(result.Error))
	if result.Status == engine.Cancelled {
		return &exitError{code: exitCancelled, err: err}
	}
	return err
}

func (c *operationCall) nodeName() string {
	return kebabCase(c.operation.Resource) + " " + kebabCase(c.operation.Name)
}

func (c *operationCall) hasParam(name string) bool {
	return slices.ContainsFunc(c.operation.Params, func(param node.Param) bool { return param.Name == name })
}

// reword turns a message about the node and its parameters into one about the command line.
func (c *operationCall) reword(message string) string {
	message = strings.ReplaceAll(message, fmt.Sprintf("node %q: ", c.nodeName()), "")
	message = strings.ReplaceAll(message, "parameters."+cloudcli.UploadParam, "--file")
	return c.params.reword(message)
}

// load checks the command line as the engine checks a workflow, and prints the warnings.
func (c *operationCall) load(stored credential.Set) (*engine.Plan, error) {
	parameters, err := c.parameters()
	if err != nil {
		return nil, err
	}
	if err := c.checkCredential(stored); err != nil {
		return nil, err
	}
	onlyNode := value.NewObject("name", c.nodeName(), "type", c.nodeType.Name, "parameters", parameters)
	if c.credential != "" {
		onlyNode.Set("credentials", value.NewObject(credential.CloudCLI, value.NewObject("name", c.credential)))
	}

	plan, problems := engine.Load(value.NewObject("nodes", []any{onlyNode}), node.Types{c.adaptedType()})
	var errs []error
	for _, problem := range problems {
		switch {
		case !problem.Warning:
			errs = append(errs, errors.New(problem.String()))
		case problem.Field == "parameters.confirm":
			// The run is about to fail with the same message.
		default:
			printWarning(c.reword(problem.String()))
		}
	}
	return plan, errors.Join(errs...)
}

// parameters returns those of the node.
func (c *operationCall) parameters() (*value.Object, error) {
	parameters, err := c.params.read()
	if err != nil {
		return nil, err
	}
	parameters.Merge(value.NewObject("resource", c.operation.Resource, "operation", c.operation.Name))
	if c.hasParam(cloudcli.UploadParam) {
		parameters.Set(cloudcli.UploadParam, "*") // This uploads all the files of the item.
	}
	if c.hasParam(cloudcli.DownloadParam) && c.saveTo == "" {
		return nil, errors.New("--save: it is required")
	}
	return parameters, nil
}

func (c *operationCall) checkCredential(stored credential.Set) error {
	_, err := stored.Find(credential.CloudCLI, c.credential)
	if err == nil {
		return nil
	}
	// If several are stored, the advice is meant for the author of a workflow.
	if problem, _, hasAdvice := strings.Cut(err.Error(), "name one on the node"); hasAdvice {
		return errors.New(problem + "choose one with --credential")
	}
	return err
}

// adaptedType returns a copy of the node type that has only this operation, evaluates no
// expressions, and keeps its error in c.nodeErr.
func (c *operationCall) adaptedType() *node.Type {
	operation := c.operation
	operation.Params = withoutExpressions(operation.Params)

	adapted := *c.nodeType
	adapted.Params = withoutExpressions(adapted.Params)
	adapted.Operations = []node.Operation{operation}
	adapted.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		outputs, err := c.nodeType.Run(ctx, call)
		c.nodeErr = err
		return outputs, err
	}
	return &adapted
}

func withoutExpressions(params []node.Param) []node.Param {
	params = slices.Clone(params)
	for i := range params {
		params[i].Literal = true
	}
	return params
}

// printResult prints the items, and saves their file if --save asks for that.
func (c *operationCall) printResult(items []value.Item, blobs blob.Store) error {
	fileGoesToStdout := c.saveTo == "-"
	if !fileGoesToStdout {
		if err := printJSON(value.Bare(items)); err != nil {
			return err
		}
	}
	if c.saveTo == "" {
		return nil
	}
	var files value.Binary
	for _, item := range items {
		files = append(files, item.Binary...)
	}
	if len(files) != 1 {
		return fmt.Errorf("--save: the operation gave %d files, not one", len(files))
	}
	content, err := blobs.Open(files[0].ID)
	if err != nil {
		return err
	}
	defer content.Close()
	return saveFile(c.saveTo, content)
}

// saveFile writes content to a file, or to stdout for "-".
func saveFile(path string, content io.Reader) error {
	if path == "-" {
		_, err := io.Copy(os.Stdout, content)
		return err
	}
	target, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("--save: %w", err)
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Close())
}

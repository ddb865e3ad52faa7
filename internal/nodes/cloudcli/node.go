// Package cloudcli has the node that drives a CloudCLI server.
//
// Each operation is described once, as data: its route, its parameters, where its
// result is and whether it is dangerous. One path in step.go executes most of them,
// and the node's parameters, its reference page and `nightherd cloudcli` all come
// from the same descriptions.
package cloudcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The parameters that name binary fields. A command line has files in their place.
const (
	UploadParam     = "binaryProperties"
	DownloadParam   = "binaryProperty"
	ScreenshotParam = "screenshotProperty"
)

// resource is a group of operations.
type resource struct {
	name, summary string
	operations    []operation
}

func resources() []resource {
	return []resource{
		{"project", "Projects: folders that CloudCLI knows", projectOperations()},
		{"conversation", "Conversations with an agent", slices.Concat(chatOperations(), conversationOperations())},
		{"agent", "Agent jobs: one task, with no approvals", jobOperations()},
		{"attachment", "Files for messages", attachmentOperations()},
		{"file", "The files of a project", fileOperations()},
		{"provider", "The agents that the server has, and their models", providerOperations()},
		{"skill", "Skills", skillOperations()},
		{"mcpServer", "MCP servers", mcpOperations()},
		{"plugin", "Plugins", pluginOperations()},
		{"git", "Git in a project", gitOperations()},
		{"worktree", "Git worktrees", worktreeOperations()},
		{"taskMaster", "TaskMaster's tasks and requirement documents", taskMasterOperations()},
		{"scheduledMessage", "Messages that are sent later", scheduleOperations()},
		{"command", "Slash commands", commandOperations()},
		{"browserUse", "The settings and sessions of Browser Use", browserUseOperations()},
		{"browser", "The Browser tools", browserOperations()},
	}
}

// ResourceSummaries says in a few words what each resource is.
func ResourceSummaries() map[string]string {
	summaries := map[string]string{}
	for _, r := range resources() {
		summaries[r.name] = r.summary
	}
	return summaries
}

// catalogue finds an operation by its resource and name.
type catalogue map[[2]string]*operation

func (c catalogue) chosen(args node.Args) *operation {
	return c[[2]string{args.String("resource"), args.String("operation")}]
}

// Node describes the node.
func Node() *node.Type {
	all := catalogue{}
	t := &node.Type{
		Name:            "n8n-nodes-nightherd.cloudCli",
		Summary:         "Drives a self-hosted CloudCLI server, once for each item.",
		Doc:             "It needs CloudCLI " + api.MinVersion + " or newer. [CloudCLI](cloudcli.md) explains conversations, approvals and failures.",
		Versions:        []float64{1},
		Effects:         true,
		Credentials:     []string{credential.CloudCLI},
		NeedsCredential: true,
		OperationsPage:  "cloudcli-operations.md",
		Params: []node.Param{
			{Name: "confirm", Kind: node.String, Choices: []string{"doNotExecute", "execute"}, Default: "doNotExecute", MayBeEmpty: true,
				Doc: "An operation that destroys data or runs code makes no request unless this is `execute`."},
			{Name: "timeout", Kind: node.Number, Min: 0.01, Max: 30 * 24 * 3600, MayBeEmpty: true,
				Doc: "Seconds that the operation may take. The default is 300, and 3600 for one that runs an agent, clones, installs or moves a file."},
			{Name: "query", Kind: node.Map, Of: &node.Param{Kind: node.Any}, MayBeEmpty: true, Doc: "Further query parameters for the route. The node's own parameters win."},
			{Name: "body", Kind: node.Map, Of: &node.Param{Kind: node.Any}, MayBeEmpty: true, Doc: "Further fields for the request's body. The node's own parameters win."},
			{Name: "stream", Kind: node.Any, Ignored: true},
		},
		Form:         form(),
		NeverRepeats: true,
		Flow:         node.Makes,
		Permissions:  all.reach,
		Lint:         all.lint,
		Run:          all.run,
	}
	for _, r := range resources() {
		for i := range r.operations {
			op := &r.operations[i]
			all[[2]string{r.name, op.name}] = op
			t.Operations = append(t.Operations, op.describe(r.name))
		}
	}
	return t
}

func form() *node.Form {
	return &node.Form{
		Title: "CloudCLI", Omit: []string{"confirm"}, JSON: []string{"attachments", "files", "relativePaths"}, Input: []string{UploadParam},
		Upfront: []string{
			"sessionId", "projectPath", "message", "provider", "approvalPolicy", "path", "githubUrl", "returnAll", "scope", "command", "url",
			"prompt", "title", "description", "selector", "text", "action", UploadParam, DownloadParam,
		},
		Long: []string{"message", "content", "prompt"}, Masked: []string{"githubToken"},
		Labels: map[string]string{
			"confirm.execute": "I Understand, Execute", "approvalPolicy.abort": "Abort and Return", "approvalPolicy.approve": "Auto Approve",
			"approvalPolicy.deny": "Auto Deny", "approvalPolicy.ask": "Ask in nightherd", "permissionMode.bypassPermissions": "Bypass Permissions (High Risk)",
			"outputMode.itemPerEvent": "One Item Per Event", "command.resolve": "Resolve to Agent Prompt", "includeSensitive": "Include Sensitive Configuration",
			"timeout": "Timeout (Seconds)", "query": "Advanced Query", "body": "Advanced Request Body",
		},
	}
}

func (c catalogue) lint(args node.Args, warn func(field, message string)) {
	op := c.chosen(args)
	if risk := op.unconfirmed(args); risk != "" && args.String("confirm") != node.Unknown {
		warn("confirm", "it will fail unless this is \"execute\": it "+risk)
	}
	if op.lint != nil {
		op.lint(args, warn)
	}
}

func (c catalogue) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	op := c.chosen(call.Binding.Constants())
	// If this fails, it fails again below, as that item's error.
	first, _ := call.Args(ctx, 0)
	return call.WorkItems(ctx, len(call.Input), max(1, first.Int("concurrency")), func(i int, args node.Args) (node.ItemsTask, error) {
		s, err := newStep(op, call, i, args)
		if err == nil {
			s.client, err = connect(call)
		}
		return s.execute, err
	})
}

// connect returns the execution's client for the node's credential, which is how
// its steps share one login.
func connect(call *node.Call) (*api.Client, error) {
	fields, err := call.Scope.Credential(credential.CloudCLI)
	if err != nil {
		return nil, err
	}
	c := api.Credential{BaseURL: api.Text(fields, "baseUrl"), Username: api.Text(fields, "username"), Password: api.Text(fields, "password"), APIKey: api.Text(fields, "apiKey")}
	return node.Keep(call.Shared, c, api.New(c, &call.Shared.Logins)), nil
}

// execute runs the operation. Nothing leaves it without having been scrubbed.
func (s *step) execute(ctx context.Context, _ string) ([]value.Item, error) {
	limit := time.Duration(cmp.Or(s.args.Float("timeout"), s.op.defaultTimeout()) * float64(time.Second))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than its limit of %v (timeout)", limit))
	defer cancel()

	s.scrubber = s.client.Scrubber(s.args.Object)
	if err := s.client.Connect(ctx); err != nil {
		return nil, s.failure(err, false)
	}
	run := s.op.run
	if run == nil {
		run = plain
	}
	items, err := run(ctx, s)
	if err != nil {
		// Even a refusal is no proof that nothing happened: a Browser tool reports one
		// when the screenshot after its click fails.
		return nil, s.failure(err, s.op.effect.IsChange(s.op.method()))
	}
	scrub := s.scrubber.Value
	if s.args.Bool("includeSensitive") {
		scrub = s.scrubber.Sensitive
	}
	for i := range items {
		items[i].JSON = scrub(items[i].JSON).(*value.Object)
	}
	return items, nil
}

// failure scrubs err, drops what it wraps, and says whether it may be retried.
func (s *step) failure(err error, mayHaveChanged bool) error {
	f := &node.Failure{Err: errors.New(s.scrubber.Message(strings.TrimSpace(err.Error())))}
	if own, ok := errors.AsType[*node.Failure](err); ok {
		f.Result = s.scrubber.Value(own.Result).(*value.Object)
	}
	_, needsSetup := errors.AsType[*api.SetupError](err)
	_, f.Unsettled = errors.AsType[*api.UnknownError](err)
	f.Permanent = mayHaveChanged || needsSetup
	return f
}

// Package cloudcli provides the node that drives a CloudCLI server.
//
// Each operation is described once, as an [operation] value: its route, its parameters, where
// its result is in the reply, and whether it is dangerous. The node's parameters, its reference
// page and the command `nightherd cloudcli` are all generated from those descriptions.
//
// Most operations need no code of their own: request.go builds the request, and step.go sends it
// and turns the reply into items. The other files each describe the operations of one resource.
// The HTTP and WebSocket client is in internal/cloudcli.
package cloudcli

import (
	"context"
	"slices"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
)

// These parameters name binary fields of an item. `nightherd cloudcli` takes files instead.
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

// operationIndex finds an operation by its resource and name.
type operationIndex map[operationKey]*operation

type operationKey struct{ resource, name string }

func (all operationIndex) chosen(args node.Args) *operation {
	return all[operationKey{args.String("resource"), args.String("operation")}]
}

// Node describes the node.
func Node() *node.Type {
	const doc = "It needs CloudCLI " + api.MinVersion + " or newer. [CloudCLI](cloudcli.md) explains conversations, approvals and failures."
	all := operationIndex{}
	t := &node.Type{
		Name:            "n8n-nodes-nightherd.cloudCli",
		Summary:         "Drives a self-hosted CloudCLI server, once for each item.",
		Doc:             doc,
		Versions:        []float64{1},
		Effects:         true,
		Credentials:     []string{credential.CloudCLI},
		NeedsCredential: true,
		OperationsPage:  "cloudcli-operations.md",
		Params:          commonParams(),
		Form:            form(),
		NeverRepeats:    true,
		Flow:            node.Makes,
		Permissions:     all.permissions,
		Lint:            all.lint,
		Run:             all.run,
	}
	for _, r := range resources() {
		for i := range r.operations {
			op := &r.operations[i]
			all[operationKey{r.name, op.name}] = op
			t.Operations = append(t.Operations, op.describe(r.name))
		}
	}
	return t
}

// commonParams describes the parameters that every operation has.
func commonParams() []node.Param {
	return []node.Param{{
		Name: "confirm", Kind: node.String, Choices: []string{"doNotExecute", "execute"}, Default: "doNotExecute", MayBeEmpty: true,
		Doc: "An operation that destroys data or runs code makes no request unless this is `execute`.",
	}, {
		Name: "timeout", Kind: node.Number, Min: 0.01, Max: 30 * 24 * 3600, MayBeEmpty: true,
		Doc: "Seconds that the operation may take. " +
			"The default is 300, and 3600 for one that runs an agent, clones, installs or moves a file.",
	}, {
		Name: "query", Kind: node.Map, Of: &node.Param{Kind: node.Any}, MayBeEmpty: true,
		Doc: "Further query parameters for the route. The node's own parameters win.",
	}, {
		Name: "body", Kind: node.Map, Of: &node.Param{Kind: node.Any}, MayBeEmpty: true,
		Doc: "Further fields for the request's body. The node's own parameters win.",
	}, {
		Name: "stream", Kind: node.Any, Ignored: true,
	}}
}

// form says how n8n's editor shows the node.
func form() *node.Form {
	return &node.Form{
		Title: "CloudCLI",
		Omit:  []string{"confirm"},
		JSON:  []string{"attachments", "files", "relativePaths"},
		Input: []string{UploadParam},
		Upfront: []string{
			"sessionId", "projectPath", "message", "provider", "approvalPolicy", "path", "githubUrl", "returnAll", "scope",
			"command", "url", "prompt", "title", "description", "selector", "text", "action", UploadParam, DownloadParam,
		},
		Long:   []string{"message", "content", "prompt"},
		Masked: []string{"githubToken"},
		Labels: map[string]string{
			"confirm.execute":                  "I Understand, Execute",
			"approvalPolicy.abort":             "Abort and Return",
			"approvalPolicy.approve":           "Auto Approve",
			"approvalPolicy.deny":              "Auto Deny",
			"approvalPolicy.ask":               "Ask in nightherd",
			"permissionMode.bypassPermissions": "Bypass Permissions (High Risk)",
			"outputMode.itemPerEvent":          "One Item Per Event",
			"command.resolve":                  "Resolve to Agent Prompt",
			"includeSensitive":                 "Include Sensitive Configuration",
			"timeout":                          "Timeout (Seconds)",
			"query":                            "Advanced Query",
			"body":                             "Advanced Request Body",
		},
	}
}

func (all operationIndex) lint(args node.Args, warn func(field, message string)) {
	op := all.chosen(args)
	if risk := op.unconfirmedRisk(args); risk != "" && args.String("confirm") != node.Unknown {
		warn("confirm", "it will fail unless this is \"execute\": it "+risk)
	}
	if op.lint != nil {
		op.lint(args, warn)
	}
}

func (all operationIndex) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	op := all.chosen(call.Binding.Constants())
	// The first item sets the concurrency. If its parameters have an error, WorkItems reports that for the item.
	first, _ := call.Args(ctx, 0)
	concurrency := max(1, first.Int("concurrency"))
	return call.WorkItems(ctx, len(call.Input), concurrency, func(i int, args node.Args) (node.ItemsTask, error) {
		s, err := newStep(op, call, i, args)
		if err != nil {
			return nil, err
		}
		s.client, err = sharedClient(call)
		if err != nil {
			return nil, err
		}
		return s.execute, nil
	})
}

// sharedClient returns the client for the node's credential. An execution has one client for each
// credential, so that its steps share one login.
func sharedClient(call *node.Call) (*api.Client, error) {
	fields, err := call.Scope.Credential(credential.CloudCLI)
	if err != nil {
		return nil, err
	}
	login := api.Credential{
		BaseURL:  api.Text(fields, "baseUrl"),
		Username: api.Text(fields, "username"),
		Password: api.Text(fields, "password"),
		APIKey:   api.Text(fields, "apiKey"),
	}
	return node.Keep(call.Shared, login, api.New(login, &call.Shared.Logins)), nil
}

// Package github is n8n's GitHub node, for issues, pull requests and reviews.
package github

import (
	"context"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// concurrency is 1 because GitHub asks its clients to make one request at a time.
const concurrency = 1

// Node describes the node.
func Node(dial outbound.Dialer) *node.Type {
	operations := slices.Concat(issueOperations(), pullRequestOperations(), reviewOperations(), repositoryOperations(), fileOperations())
	t := &node.Type{
		Name:    "n8n-nodes-base.github",
		Summary: "Works on GitHub's issues, pull requests, reviews and files, once for each item.",
		Doc: "Its items are the objects of GitHub's REST API. " +
			"It [waits out rate limits, and never makes a change twice](services.md#slack-and-github).",
		Versions:        []float64{1, 1.1},
		Effects:         true,
		N8nExpressions:  true,
		Credentials:     []string{credential.GitHub},
		NeedsCredential: true,
		Params: []node.Param{
			{
				Name: "authentication", Kind: node.String, Literal: true, Default: "accessToken", Choices: []string{"accessToken"},
				Doc: "OAuth2 and GitHub Apps are not supported.",
			},
			outbound.Locator("owner", "The user or organization.", true, "name", "url", "list"),
			outbound.Locator("repository", "The repository.", true, "name", "url", "list"),
		},
		Flow: node.Makes,
		Permissions: func(args node.Args) node.Permissions {
			return node.Permissions{Source: "GitHub's reply to", Keeps: keepsInput(args), Outbound: []string{node.AllParameters}}
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return run(ctx, call, dial, operations)
		},
	}
	for _, op := range operations {
		t.Operations = append(t.Operations, op.describe())
	}
	return t
}

func run(ctx context.Context, call *node.Call, dial outbound.Dialer, operations []operation) (node.Outputs, error) {
	httpClient := outbound.NewClient(dial)
	defer httpClient.Close()
	c, credentialErr := newClient(call, httpClient)
	return call.WorkItems(ctx, len(call.Input), concurrency, func(index int, args node.Args) (node.ItemsTask, error) {
		// A missing credential fails each item, so that the node's onError setting applies to it.
		if credentialErr != nil {
			return nil, credentialErr
		}
		op := findOperation(operations, args)
		if op.resource == "file" {
			return c.prepareFile(call, op, args, call.Input[index])
		}
		address, err := c.operationURL(op, args)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context, _ string) ([]value.Item, error) {
			return c.perform(ctx, op, address, withMarker(call, op, args), call.Input[index])
		}, nil
	})
}

// findOperation returns the operation that the parameters choose. Loading the workflow has checked
// that there is one.
func findOperation(operations []operation, args node.Args) operation {
	index := slices.IndexFunc(operations, func(op operation) bool {
		return op.resource == args.String("resource") && op.name == args.String("operation")
	})
	return operations[index]
}

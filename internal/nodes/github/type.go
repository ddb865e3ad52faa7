// Package github has the issues, pull requests and reviews of n8n's GitHub node.
package github

import (
	"context"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Node describes the node.
func Node(dial outbound.Dialer) *node.Type {
	operations := slices.Concat(issueOperations(), pullRequestOperations(), reviewOperations(), repositoryOperations())
	t := &node.Type{
		Name:     "n8n-nodes-base.github",
		Summary:  "Works on GitHub's issues, pull requests and reviews, once for each item.",
		Doc:      "Its items are the objects of GitHub's REST API. It [waits out rate limits, and never makes a change twice](services.md#slack-and-github).",
		Versions: []float64{1, 1.1},
		Effects:  true, N8nExpressions: true,
		Credentials: []string{credential.GitHub}, NeedsCredential: true,
		Params: []node.Param{
			{Name: "authentication", Kind: node.String, Literal: true, Default: "accessToken", Choices: []string{"accessToken"}, Doc: "OAuth2 and GitHub Apps are not supported."},
			outbound.Locator("owner", "The user or organization.", true, "name", "url", "list"),
			outbound.Locator("repository", "The repository.", true, "name", "url", "list"),
		},
		Flow: node.Makes,
		Permissions: func(node.Args) node.Permissions {
			return node.Permissions{Source: "GitHub's reply to", Outbound: []string{node.AllParameters}}
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			client := outbound.NewClient(dial)
			defer client.Close()
			s, err := newServer(call, client)
			// One at a time, as GitHub asks of its clients.
			return call.WorkItems(ctx, len(call.Input), 1, func(i int, args node.Args) (node.ItemsTask, error) {
				if err != nil {
					return nil, err
				}
				op := operations[slices.IndexFunc(operations, func(op operation) bool {
					return op.Resource == args.String("resource") && op.Name == args.String("operation")
				})]
				u, err := s.address(op, args)
				return func(ctx context.Context, _ string) ([]value.Item, error) {
					return s.perform(ctx, op, u, args, call.Input[i])
				}, err
			})
		},
	}
	for _, op := range operations {
		t.Operations = append(t.Operations, op.Operation)
	}
	return t
}

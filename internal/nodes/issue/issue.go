// Package issue has the node that reads and comments on the issues of any forge.
package issue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Node describes the node.
func Node(dial outbound.Dialer) *node.Type {
	return &node.Type{
		Name:        "n8n-nodes-nightherd.issue",
		Summary:     "Reads or comments on issues on GitHub, Gitea, Forgejo or GitLab, once for each item.",
		Doc:         "The URL's host [chooses the forge and the credential](forges.md#tokens).",
		Versions:    []float64{1},
		Effects:     true,
		Repeatable:  func(args node.Args) bool { return slices.Contains([]string{"get", "list"}, args.String("operation")) },
		Credentials: credential.ForgeTypes(),
		Operations:  operations(),
		Flow:        node.Makes,
		Permissions: permissions,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			s := step{call: call, connector: forge.ForCall(call, dial)}
			// GitHub asks its clients to make one request at a time.
			return call.WorkItems(ctx, len(call.Input), 1, func(index int, args node.Args) (node.ItemsTask, error) {
				return func(ctx context.Context, _ string) ([]value.Item, error) { return s.perform(ctx, index, args) }, nil
			})
		},
	}
}

func operations() []node.Operation {
	fields := []node.Field{
		{Name: "number", Type: "number", Doc: "The issue's number."},
		{Name: "url", Type: "string", Doc: "Its web page."},
		{Name: "title", Type: "string", Doc: "Its title."},
		{Name: "body", Type: "string", Doc: "Its text."},
		{Name: "author", Type: "string", Doc: "Who opened it."},
		{Name: "updated_at", Type: "string", Doc: "When anything last happened to it."},
	}
	const asLabelled = "[as it was when it was labelled](forges.md#labelled-issues)"
	return []node.Operation{
		{
			Name: "get", Default: true, Summary: "Gives one issue.", Fields: fields,
			Params: []node.Param{
				{Name: "url", Kind: node.String, Required: true, Doc: "The issue's web page."},
				{Name: "label", Kind: node.String, MayBeEmpty: true, Doc: "Require this label, and give the issue " + asLabelled + "."},
			},
		},
		{
			Name: "list", Summary: "Gives the open issues that have a label, oldest first.", Fields: fields,
			Doc: "Each is " + asLabelled + ". One whose label does not count is left out, with a warning.",
			Params: []node.Param{
				{Name: "repository", Kind: node.String, Default: ".", Doc: "Its URL, or a folder in a clone of it."},
				{Name: "label", Kind: node.String, Required: true, Doc: "The label."},
			},
		},
		{
			Name: "comment", Summary: "Comments on an issue or a pull request. The item keeps its fields.",
			Doc: "A step that is tried again does not comment twice, and the comment starts no trigger.",
			Params: []node.Param{
				{Name: "url", Kind: node.String, Required: true, Doc: "The web page of the issue or the pull request."},
				{
					Name: "body", Kind: node.String, Required: true, Pieces: true,
					Doc: "The text, in Markdown. Untrusted data in it [stays text](forges.md#text-stays-text).",
				},
			},
		},
	}
}

func permissions(args node.Args) node.Permissions {
	if args.String("operation") == "comment" {
		return node.Permissions{Keeps: true, Outbound: []string{"body"}}
	}
	p := node.Permissions{Source: "the issue in"}
	if repository := args.String("repository"); repository != "" && !workspace.IsURL(repository) {
		p.Guard(node.Guard{As: "a repository to read", Instead: "Name the repository in the workflow"}, "repository")
		isolation.NeedPath(&p, "repository", repository, false)
	}
	return p
}

// step is one run of the node.
type step struct {
	call      *node.Call
	connector forge.Connector
}

func (s step) perform(ctx context.Context, index int, args node.Args) ([]value.Item, error) {
	link, err := readTarget(ctx, args)
	if err != nil {
		return nil, node.Permanent(err)
	}
	f, err := s.connector.Open(ctx, link.Repository)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	switch args.String("operation") {
	case "list":
		return s.list(ctx, f, args.String("label"))
	case "comment":
		return s.comment(ctx, f, link.Thread, index, args)
	}
	return get(ctx, f, link.Number, args.String("label"))
}

// readTarget returns what an operation works on. For a list, that is a repository alone.
func readTarget(ctx context.Context, args node.Args) (forge.Link, error) {
	parse := forge.ParseIssueURL
	switch args.String("operation") {
	case "comment":
		parse = forge.ParseLink
	case "list":
		repository, err := readRepository(ctx, args.String("repository"))
		if err != nil {
			return forge.Link{}, fmt.Errorf("parameters.repository: %w", err)
		}
		return forge.Link{Repository: repository}, nil
	}
	link, err := parse(args.String("url"))
	if err != nil {
		return forge.Link{}, fmt.Errorf("parameters.url: %w", err)
	}
	return link, nil
}

func readRepository(ctx context.Context, repository string) (forge.Address, error) {
	if workspace.IsURL(repository) {
		return forge.ParseRepository(repository)
	}
	dir, err := isolation.HostPath(repository)
	if err != nil {
		return forge.Address{}, err
	}
	url, err := workspace.RemoteURL(ctx, dir, "origin")
	if err != nil {
		return forge.Address{}, err
	}
	return forge.ParseRepository(url)
}

func get(ctx context.Context, f forge.Forge, number int, label string) ([]value.Item, error) {
	issue, err := f.Issue(ctx, number)
	if err != nil {
		return nil, err
	}
	if label != "" {
		issue, err = forge.Labelled(ctx, f, issue, label)
		if err != nil {
			return nil, err
		}
	}
	return []value.Item{issueItem(issue)}, nil
}

func (s step) list(ctx context.Context, f forge.Forge, label string) ([]value.Item, error) {
	issues, err := f.OpenIssues(ctx, label)
	if err != nil {
		return nil, err
	}
	var items []value.Item
	for _, current := range issues {
		issue, err := forge.Labelled(ctx, f, current, label)
		if _, notApproved := errors.AsType[*forge.NotApprovedError](err); notApproved {
			s.call.Warn("%v", err)
			continue
		}
		if err != nil {
			return nil, err
		}
		items = append(items, issueItem(issue))
	}
	return items, nil
}

func (s step) comment(ctx context.Context, f forge.Forge, on forge.Thread, index int, args node.Args) ([]value.Item, error) {
	// The step's folder is named after its place in the execution, which a resumed one has again.
	key := fmt.Sprint(s.call.Execution, strings.TrimPrefix(s.call.Dir, s.call.ExecutionDir), "/", index)
	err := forge.Retry(ctx, s.call.Warn, func() error {
		_, err := forge.CommentOnce(ctx, f, on, key, forge.InertText(args.Parts("body")))
		return err
	})
	if err != nil {
		return nil, err
	}
	return []value.Item{{JSON: s.call.Input[index].JSON}}, nil
}

func issueItem(issue forge.Issue) value.Item {
	return value.Item{JSON: value.NewObject(
		"number", value.Int(issue.Number),
		"url", issue.URL,
		"title", issue.Title,
		"body", issue.Body,
		"author", issue.Author.Name,
		"updated_at", issue.UpdatedAt.UTC().Format(time.RFC3339),
	)}
}

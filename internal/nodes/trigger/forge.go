package trigger

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Forge describes the node at which an event from any forge starts a workflow.
func Forge(dial outbound.Dialer) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.forgeTrigger",
		Summary: "Starts the workflow with an event from GitHub, Gitea, Forgejo or GitLab. `nightherd run` takes `--input` as its payload.",
		Doc: "You [add the webhook at the forge](forges.md#events) yourself. A delivery must prove that it has the " +
			"credential's `webhookSecret`. The item is the same on every forge, and a field that the event does not have is null.",
		Versions:           []float64{1},
		Role:               node.Trigger,
		Occasion:           node.OnRequest,
		Credentials:        credential.ForgeTypes(),
		ServingCredentials: true,
		Params:             forgeParams(),
		Fields: []node.Field{
			{Name: "event", Type: "string", Doc: "The kind of event."},
			{Name: "sender", Type: "string", Doc: "The user who caused it."},
			{Name: "number", Type: "number", Doc: "The number of the issue or the pull request."},
			{Name: "title", Type: "string", Doc: "Its title at the time."},
			{Name: "body", Type: "string", Doc: "Its text at the time."},
			{Name: "url", Type: "string", Doc: "Its web page, or that of the run of CI."},
			{Name: "comment", Type: "string", Doc: "The comment's text."},
			{Name: "branch", Type: "string", Doc: "The branch that has failed, was pushed, or that the pull request comes from."},
			{Name: "commit", Type: "string", Doc: "Its commit."},
			{Name: "from_fork", Type: "boolean", Doc: "Whether that branch is in another repository."},
			{Name: "payload", Type: "object", Doc: "All that the forge has sent."},
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			if args.Has("label") != (args.String("event") == string(forge.IssueLabelled)) {
				refuse("label", "the event issue_labelled needs one, and no other event takes one")
			}
		},
		Flow:        node.Makes,
		Permissions: forgePermissions,
		Listen:      listenToForge,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return runForge(ctx, call, forge.ForCall(call, dial))
		},
	}
}

func forgeParams() []node.Param {
	kinds := []forge.EventKind{forge.IssueLabelled, forge.CIFailed, forge.Commented, forge.PullRequestChanged, forge.Pushed}
	var events []string
	for _, kind := range kinds {
		events = append(events, string(kind))
	}
	checkRepository := func(v any) error {
		_, err := forge.ParseRepository(value.Text(v))
		return err
	}
	return []node.Param{
		{Name: "repository", Kind: node.String, Required: true, Literal: true, Check: checkRepository, Doc: "The repository's URL."},
		{Name: "event", Kind: node.String, Required: true, Literal: true, Choices: events, Doc: "[What to wait for](forges.md#events)."},
		literal(textParam("label", "For `issue_labelled`: the label.")),
		pathParam("By default it is the workflow's id and `/forge`."),
	}
}

func forgePermissions(args node.Args) node.Permissions {
	p := node.Permissions{Source: "the forge's event for"}
	if args.String("event") == string(forge.CIFailed) {
		p.Needs = []policy.Need{policy.Node("forgeTrigger", "for ci_failed it runs git with your logins")}
	}
	return p
}

// forgeFilter says which events start a workflow.
type forgeFilter struct {
	// url is the repository as the node has it.
	url        string
	repository forge.Address
	kind       forge.EventKind
	label      string
}

func readForgeFilter(args node.Args) forgeFilter {
	url := args.String("repository")
	repository, _ := forge.ParseRepository(url) // Loading the workflow has checked it.
	return forgeFilter{url: url, repository: repository, kind: forge.EventKind(args.String("event")), label: args.String("label")}
}

func listenToForge(workflowID string, n *workflow.Node, args node.Args) (*node.Endpoint, error) {
	filter := readForgeFilter(args)
	path := servicePath(workflowID, n, args, "forge")
	endpoint := signedEndpoint(path, filter.repository.Host, "webhookSecret", filter.receive)
	endpoint.ChooseCredential = func(ctx context.Context, stored credential.Set) (*value.Object, error) {
		server, err := forge.Connector{Credentials: stored, Named: n.Credentials}.Server(ctx, filter.repository)
		if err != nil || server.WebhookSecret == "" {
			return &value.Object{}, err
		}
		return value.NewObject("webhookSecret", server.WebhookSecret), nil
	}
	return endpoint, nil
}

func (f forgeFilter) receive(r *node.Request, key string, body []byte) node.Delivery {
	// GitLab sends the secret itself. The others sign with it.
	if !equalSecrets(r.Header.Get("X-Gitlab-Token"), key) && !hasHubSignature(r, key, body) {
		return refuse(http.StatusUnauthorized, "the signature in X-Hub-Signature-256, or the token in X-Gitlab-Token, is missing or wrong")
	}
	payload, err := parseHubPayload(r, body)
	if err != nil {
		return refuseBody(err)
	}
	event := forge.ReadEvent(payload)
	if !f.wants(event) {
		return ignoreEvent()
	}
	if !f.isFromRepository(event) {
		return ignoreRepository(event.Repository, f.repository.Path)
	}
	return node.Delivery{
		Input:         value.NewObject("body", payload.Object),
		Key:           eventKey(event, body),
		RetryIfFailed: true,
		Response:      startedResponse(),
	}
}

// wants applies what can be told from an event alone.
func (f forgeFilter) wants(event forge.Event) bool {
	if event.Kind != f.kind {
		return false
	}
	switch event.Kind {
	case forge.IssueLabelled:
		return event.MayAdd(f.label)
	case forge.CIFailed:
		return !event.FromFork && !isOurBranch(event.Branch)
	case forge.Commented:
		return !forge.IsOurs(event.Comment)
	}
	return true
}

// isOurBranch keeps a repair that fails from leading to another, without end.
func isOurBranch(branch string) bool { return strings.HasPrefix(branch, "nightherd/") }

// isFromRepository allows for a server that has a path of its own, which its events leave out.
func (f forgeFilter) isFromRepository(event forge.Event) bool {
	return strings.HasSuffix(strings.ToLower("/"+f.repository.Path), strings.ToLower("/"+event.Repository))
}

// eventKey returns what the deliveries of one event have in common. That is not an id in a header, which
// Gitea makes anew when a person has it send an event again.
func eventKey(event forge.Event, body []byte) string {
	switch {
	case event.Kind == forge.CIFailed:
		// Several jobs may fail on one commit.
		return event.Commit + " " + event.Branch
	case !event.LabelsChangedAt.IsZero():
		// Gitea sends an event for each of several labels that are added together.
		return fmt.Sprint(event.Number, " ", event.LabelsChangedAt.Unix())
	}
	return fmt.Sprintf("%x", sha256.Sum256(body))
}

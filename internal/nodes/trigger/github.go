package trigger

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// GitHub describes the node at which an event from GitHub starts a workflow.
func GitHub() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.githubTrigger",
		Summary: "Starts the workflow with an event from GitHub. `nightherd run` takes `--input` as its payload.",
		Doc: "You [add the webhook at GitHub](server.md#github-and-slack) yourself. " +
			"A delivery must be signed with the credential's `webhookSecret`. " +
			"Those for other events or repositories are acknowledged, and start nothing. " +
			"Nor does one for [a workflow's own comment](forges.md#events).",
		Versions:           []float64{1},
		Role:               node.Trigger,
		Occasion:           node.OnRequest,
		Credentials:        []string{credential.GitHub},
		ServingCredentials: true,
		Params: []node.Param{
			{
				Name: "events", Kind: node.List, Of: &node.Param{Kind: node.String}, Required: true, Literal: true,
				Doc: "GitHub's names for them, such as `issues` and `workflow_run`, or `*` for all.",
			},
			outbound.Locator("owner", "The user or organization; any, if it is left out.", false, "name", "url", "list"),
			outbound.Locator("repository", "The repository; any, if it is left out.", false, "name", "url", "list"),
			pathParam("By default it is the node's `webhookId` and `/webhook`, or else the workflow's id and `/github`."),
			literal(choiceParam("authentication", "OAuth2 and GitHub Apps are not supported.", "accessToken")),
			node.Ignored("options"),
			node.Ignored("notice"),
		},
		Fields: []node.Field{
			{Name: "body", Type: "object", Doc: "The payload."},
			{Name: "headers", Type: "object", Doc: "The request's headers. `x-github-event` names the event."},
			{Name: "query", Type: "object", Doc: "The query's parameters."},
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			if len(args.List("events")) == 0 {
				refuse("events", `name at least one, or "*" for all`)
			}
		},
		Flow:        node.Makes,
		Permissions: node.Gives("GitHub's event for"),
		Listen:      listenToGitHub,
		Run:         runGitHub,
	}
}

// runGitHub is the trigger's step. A run by hand gives it only a payload, which counts as the node's first event.
func runGitHub(_ context.Context, call *node.Call) (node.Outputs, error) {
	firstEvent := call.Binding.Constants().Strings("events")[0]
	item := value.NewObject(
		"body", &value.Object{},
		"headers", value.NewObject("x-github-event", firstEvent),
		"query", &value.Object{},
	)
	item.Merge(call.Input[0].JSON)
	return node.Outputs{{value.Derive(0, item)}}, nil
}

// githubFilter holds the events that start a workflow. An empty owner or repository matches any.
type githubFilter struct {
	events            []string
	owner, repository string
}

func listenToGitHub(workflowID string, n *workflow.Node, args node.Args) (*node.Endpoint, error) {
	if err := requireConstant("parameters", args, "owner", "repository"); err != nil {
		return nil, err
	}
	filter := githubFilter{
		events:     args.Strings("events"),
		owner:      locatedName(args, "owner", 0),
		repository: locatedName(args, "repository", 1),
	}
	path := servicePath(workflowID, n, args, "github")
	return signedEndpoint(path, credential.GitHub, "webhookSecret", filter.receive), nil
}

// locatedName returns the name that a locator parameter holds, or "" if it is left out. Of a URL,
// that is the segment of the path with the given index.
func locatedName(args node.Args, parameter string, segment int) string {
	_, text, _ := outbound.Locate(args, parameter)
	_, hostAndPath, isURL := strings.Cut(text, "://")
	if !isURL {
		return text
	}
	segments := strings.Split(strings.TrimRight(hostAndPath, "/"), "/")
	return segments[min(1+segment, len(segments)-1)]
}

func (f githubFilter) receive(r *node.Request, key string, body []byte) node.Delivery {
	if !hasHubSignature(r, key, body) {
		return refuse(http.StatusUnauthorized, "the signature in X-Hub-Signature-256 is missing or wrong")
	}
	payload, err := parseHubPayload(r, body)
	if err != nil {
		return refuseBody(err)
	}
	if !f.waitsFor(r.Header.Get("X-GitHub-Event")) || isOwnComment(payload) {
		return ignoreEvent()
	}
	owner, repository, _ := strings.Cut(payload.Nested("repository").String("full_name"), "/")
	owner = cmp.Or(owner, payload.Nested("organization").String("login"))
	if !namesAgree(f.owner, owner) || !namesAgree(f.repository, repository) {
		return ignoreRepository(owner+"/"+repository, cmp.Or(f.owner, "*")+"/"+cmp.Or(f.repository, "*"))
	}
	return node.Delivery{
		Input:         value.NewObject("body", payload.Object, "headers", headersObject(r.Request), "query", parseForm(r.URL.RawQuery)),
		Key:           cmp.Or(r.Header.Get("X-GitHub-Delivery"), r.Header.Get(hubSignatureHeader)),
		RetryIfFailed: true,
		Response:      startedResponse(),
	}
}

// hubSignatureHeader is where GitHub, Gitea and Forgejo put the signature of a delivery.
const hubSignatureHeader = "X-Hub-Signature-256"

func hasHubSignature(r *node.Request, key string, body []byte) bool {
	return equalSecrets(r.Header.Get(hubSignatureHeader), "sha256="+sign(key, body))
}

func parseHubPayload(r *node.Request, body []byte) (node.Args, error) {
	// By default GitHub sends the JSON inside a form.
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		body = []byte(value.Text(parseForm(string(body)).Get("payload")))
	}
	return parseEvent(body)
}

func (f githubFilter) waitsFor(event string) bool {
	return event != "ping" && (slices.Contains(f.events, event) || slices.Contains(f.events, "*"))
}

// isOwnComment reports whether an event is about a comment or a review that a workflow has written.
func isOwnComment(payload node.Args) bool {
	return forge.IsOurs(payload.Nested("comment").String("body")) || forge.IsOurs(payload.Nested("review").String("body"))
}

// ignoreRepository is [ignoreEvent] for an event that comes from another repository than the node names.
func ignoreRepository(actual, wanted string) node.Delivery {
	const message = "an event from %s starts nothing, because the workflow waits for %s; if that was renamed, change the workflow"
	warning := fmt.Sprintf(message, actual, wanted)
	delivery := refuse(http.StatusOK, warning)
	delivery.Warning = warning
	return delivery
}

// namesAgree is also true if the node asks for no name, or the event has none.
func namesAgree(wanted, actual string) bool {
	return wanted == "" || actual == "" || strings.EqualFold(wanted, actual)
}

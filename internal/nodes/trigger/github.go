package trigger

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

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
			"Those for other events or repositories are acknowledged, and start nothing.",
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
	signature := r.Header.Get("X-Hub-Signature-256")
	if !equalSecrets(signature, "sha256="+sign(key, body)) {
		return refuse(http.StatusUnauthorized, "the signature in X-Hub-Signature-256 is missing or wrong")
	}
	// By default GitHub sends the JSON inside a form.
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		body = []byte(value.Text(parseForm(string(body)).Get("payload")))
	}
	payload, err := parseEvent(body)
	if err != nil {
		return refuseBody(err)
	}
	if !f.matches(r.Header.Get("X-GitHub-Event"), payload) {
		return ignoreEvent()
	}
	return node.Delivery{
		Input:    value.NewObject("body", payload.Object, "headers", headersObject(r.Request), "query", parseForm(r.URL.RawQuery)),
		Key:      cmp.Or(r.Header.Get("X-GitHub-Delivery"), signature),
		Response: startedResponse(),
	}
}

func (f githubFilter) matches(event string, payload node.Args) bool {
	if event == "ping" {
		return false
	}
	if !slices.Contains(f.events, event) && !slices.Contains(f.events, "*") {
		return false
	}
	owner, repository, _ := strings.Cut(payload.Nested("repository").String("full_name"), "/")
	owner = cmp.Or(owner, payload.Nested("organization").String("login"))
	return namesAgree(f.owner, owner) && namesAgree(f.repository, repository)
}

// namesAgree is also true if the node asks for no name, or the event has none.
func namesAgree(wanted, actual string) bool {
	return wanted == "" || actual == "" || strings.EqualFold(wanted, actual)
}

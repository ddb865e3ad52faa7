package trigger

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// GitHub describes the node at which an event of GitHub's starts a workflow.
func GitHub() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.githubTrigger",
		Summary: "Starts the workflow with an event from GitHub. `nightherd run` takes `--input` as its payload.",
		Doc: "You [add the webhook at GitHub](server.md#github-and-slack) yourself. A delivery must be signed with the credential's `webhookSecret`. " +
			"Those for other events or repositories are acknowledged, and start nothing.",
		Versions:           []float64{1},
		Role:               node.Trigger,
		Occasion:           node.OnRequest,
		Credentials:        []string{credential.GitHub},
		ServingCredentials: true,
		Params: []node.Param{
			{Name: "events", Kind: node.List, Of: &node.Param{Kind: node.String}, Required: true, Literal: true, Doc: "GitHub's names for them, such as `issues` and `workflow_run`, or `*` for all."},
			outbound.Locator("owner", "The user or organization; any, if it is left out.", false, "name", "url", "list"),
			outbound.Locator("repository", "The repository; any, if it is left out.", false, "name", "url", "list"),
			pathParam("By default it is the node's `webhookId` and `/webhook`, or else the workflow's id and `/github`."),
			{Name: "authentication", Kind: node.String, Literal: true, Default: "accessToken", Choices: []string{"accessToken"}, Doc: "OAuth2 and GitHub Apps are not supported."},
			node.Ignored("options"), node.Ignored("notice"),
		},
		Fields: []node.Field{
			{Name: "body", Type: "object", Doc: "The payload."},
			{Name: "headers, query", Type: "object, object", Doc: "Those of the request. The header `x-github-event` names the event."},
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			if len(args.List("events")) == 0 {
				refuse("events", `name at least one, or "*" for all`)
			}
		},
		Flow:        node.Makes,
		Permissions: node.Gives("GitHub's event for"),
		Listen:      listenToGitHub,
		Run: func(_ context.Context, call *node.Call) (node.Outputs, error) {
			item := value.NewObject("body", &value.Object{}, "headers", value.NewObject("x-github-event", call.Binding.Constants().Strings("events")[0]), "query", &value.Object{})
			item.Merge(call.Input[0].JSON)
			return node.Outputs{{value.Derive(0, item)}}, nil
		},
	}
}

// servicePath is the address of a service's trigger: the one that n8n would give it, unless
// it names one or was written by hand.
func servicePath(workflowID string, n *workflow.Node, args node.Args, service string) string {
	if n.WebhookID != "" {
		return cmp.Or(givenPath(args), n.WebhookID+"/webhook")
	}
	return cmp.Or(givenPath(args), workflowID+"/"+service)
}

// located returns the name in a locator. In an address that is the segment with the given
// index, from 0.
func located(args node.Args, name string, segment int) string {
	_, text, _ := outbound.Locate(args, name) // it may be empty
	if _, rest, isURL := strings.Cut(text, "://"); isURL {
		segments := strings.Split(strings.TrimRight(rest, "/"), "/")
		return segments[min(1+segment, len(segments)-1)]
	}
	return text
}

func listenToGitHub(workflowID string, n *workflow.Node, args node.Args) (*node.Endpoint, error) {
	events, owner, repository := args.Strings("events"), located(args, "owner", 0), located(args, "repository", 1)
	wanted := func(event string, payload node.Args) bool {
		itsOwner, itsName, _ := strings.Cut(payload.Nested("repository").String("full_name"), "/")
		itsOwner = cmp.Or(itsOwner, payload.Nested("organization").String("login"))
		return event != "ping" && (slices.Contains(events, event) || slices.Contains(events, "*")) &&
			(owner == "" || itsOwner == "" || strings.EqualFold(owner, itsOwner)) && (repository == "" || itsName == "" || strings.EqualFold(repository, itsName))
	}
	return signedEndpoint(servicePath(workflowID, n, args, "github"), credential.GitHub, "webhookSecret", func(r *node.Request, key string, content []byte) (node.Delivery, error) {
		signature := r.Header.Get("X-Hub-Signature-256")
		if !same(signature, "sha256="+sign(key, content)) {
			return refuse(http.StatusUnauthorized, "the signature in X-Hub-Signature-256 is missing or wrong")
		}
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") { // GitHub's default
			content = []byte(value.Text(describeForm(string(content)).Get("payload")))
		}
		payload, err := parseEvent(content)
		if err != nil {
			return refuse(http.StatusUnprocessableEntity, "the body cannot be read: "+err.Error())
		} else if !wanted(r.Header.Get("X-GitHub-Event"), payload) {
			return refuse(http.StatusOK, "the workflow does not wait for this event")
		}
		return node.Delivery{
			Input: value.NewObject("body", payload.Object, "headers", describeHeaders(r.Request), "query", describeForm(r.URL.RawQuery)),
			Key:   cmp.Or(r.Header.Get("X-GitHub-Delivery"), signature), Response: node.Message(http.StatusOK, "Workflow was started"),
		}, nil
	}), constant("parameters", args, "owner", "repository")
}

// signedEndpoint takes the requests of a service that signs them with a field of a credential.
// It is for receive to check the signature.
func signedEndpoint(path, typ, field string, receive func(r *node.Request, key string, content []byte) (node.Delivery, error)) *node.Endpoint {
	return &node.Endpoint{
		Path: path, Methods: []string{http.MethodPost},
		Ready: func(find node.FindCredential) error {
			_, err := signingSecret(find, typ, field)
			return err
		},
		Receive: func(_ context.Context, r *node.Request) (node.Delivery, error) {
			key, err := signingSecret(r.Credential, typ, field)
			if err != nil {
				return node.Delivery{}, err
			}
			content, err := r.Content()
			if err != nil {
				return node.Delivery{}, err
			}
			return receive(r, key, content)
		},
	}
}

func parseEvent(content []byte) (node.Args, error) {
	v, err := parseJSON(content)
	event, isObject := v.(*value.Object)
	if err == nil && !isObject {
		err = errors.New("expected a JSON object")
	}
	return node.Args{Object: event}, err
}

package cloudcli

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func pluginOperations() []operation {
	const plugin = "/api/plugins/{name}"
	const pluginFields = "name displayName"
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	name := text("name", "The plugin.").required()
	return []operation{{
		name:         "list",
		summary:      "Lists the installed plugins.",
		route:        "GET /api/plugins",
		resultField:  "plugins",
		outputFields: pluginFields + " version enabled serverRunning",
	}, {
		name:         "get",
		summary:      "Gives the manifest of a plugin.",
		route:        "GET " + plugin + "/manifest",
		outputFields: pluginFields + " version enabled",
		params:       []param{name},
	}, {
		name:         "downloadAsset",
		summary:      "Fetches one of a plugin's files as binary data.",
		route:        "GET " + plugin + "/assets/{path...}",
		outputFields: downloadFields,
		slow:         true,
		params:       []param{name, text("path", "The file, within the plugin.").required(), downloadParam()},
		run:          download,
	}, {
		name:         "install",
		summary:      "Installs a plugin from a git repository, and starts it.",
		route:        "POST /api/plugins/install",
		resultField:  "plugin",
		outputFields: pluginFields,
		slow:         true,
		params:       []param{text("url", "The repository, starting with `https://` or `git@`.").required().guarded(asCode)},
		risk:         "runs the repository's code on the server",
	}, {
		name:         "update",
		summary:      "Pulls the latest version of a plugin.",
		route:        "POST " + plugin + "/update",
		resultField:  "plugin",
		outputFields: pluginFields,
		slow:         true,
		params:       []param{name.guarded(asCode)},
		risk:         "runs the new code on the server",
	}, {
		name:         "enable",
		summary:      "Switches a plugin on.",
		route:        "PUT " + plugin + "/enable",
		fixed:        value.NewObject("enabled", true),
		outputFields: "name enabled",
		params:       []param{name.guarded(asCode)},
		risk:         "runs the plugin's code on the server",
	}, {
		name:         "disable",
		summary:      "Switches a plugin off, and stops it.",
		route:        "PUT " + plugin + "/enable",
		fixed:        value.NewObject("enabled", false),
		outputFields: "name enabled",
		params:       []param{name},
	}, {
		name:         "uninstall",
		summary:      "Removes a plugin.",
		route:        "DELETE " + plugin,
		outputFields: "name",
		params:       []param{name},
		risk:         "deletes the plugin's folder for good",
	}, {
		name:        "call",
		summary:     "Calls a plugin's own server (RPC).",
		doc:         "`query` and `body` go to the plugin. A status from 300 up fails the node.",
		route:       "POST " + plugin + "/rpc/{path...}",
		effect:      api.Changes,
		passThrough: true,
		params: []param{
			name.guarded(asCode),
			text("path", "The plugin's route.").required().guarded(asPath),
			choice("method", "The HTTP method.", methods...).withDefault(http.MethodPost).notForwarded(),
		},
		fields: []node.Field{
			{Name: "statusCode", Type: "number", Doc: "The plugin's HTTP status."},
			{Name: "body", Type: "any", Doc: "Its reply: JSON, or else text."},
		},
		risk: "runs the plugin's code on the server",
		run:  callPlugin,
	}}
}

// callPlugin calls a plugin's own server. Only the HTTP status decides whether the call failed,
// because the body of the reply can mean whatever the plugin likes.
func callPlugin(ctx context.Context, s *step) ([]value.Item, error) {
	r := s.request()
	r.Method = s.args.String("method")
	if r.Method == http.MethodGet && r.Body.Len() == 0 {
		r.Body = nil
	}
	res, err := s.client.Send(ctx, r)
	if err != nil {
		return nil, err
	}
	reply, err := r.Read(ctx, res)
	if err != nil {
		return nil, err
	}
	body, err := value.Parse(reply)
	if err != nil {
		body = strings.ToValidUTF8(reply, "\uFFFD")
	}
	result := value.NewObject("statusCode", value.Int(res.StatusCode), "body", body)
	if res.StatusCode >= http.StatusMultipleChoices {
		err := fmt.Errorf("%s %s: HTTP %d: %s", r.Method, r.Path, res.StatusCode, formText(s.scrubber.Value(body)))
		return nil, &node.Failure{Err: err, Result: result}
	}
	return singleItem(result), nil
}

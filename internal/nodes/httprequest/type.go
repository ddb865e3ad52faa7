// Package httprequest is n8n's HTTP Request node.
//
// A step makes one job for each input item (run.go). A job reads the item's parameters into a
// draft of the request (job.go), completes that with credentials (request.go), and turns the
// response into items (response.go). With paging, it does so for each page (paging.go).
package httprequest

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Node describes the node.
func Node(dial outbound.Dialer) *node.Type {
	t := &node.Type{
		Name:    "n8n-nodes-base.httpRequest",
		Summary: "Makes an HTTP request for each item.",
		Doc: "A JSON object in the answer becomes an item, and a list one item for each element. " +
			"A status outside 200–299 fails the item. " +
			"See [its credentials, redirects, paging and limits](services.md#httprequest).",
		Versions:       []float64{3, 4, 4.1, 4.2, 4.3, 4.4, 4.5},
		Effects:        true,
		N8nExpressions: true,
		Credentials:    slices.Concat(genericCredentialTypes(), vendorCredentialTypes()),
		Params:         params(),
		Fields:         outputFields(),
		Check:          check,
		Lint:           lint,
		Flow:           node.Makes,
		Permissions:    permissions,
	}
	t.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		s := &step{call: call, client: outbound.NewClient(dial), version: t.Version(call.Node.Version)}
		defer s.client.Close()
		return s.run(ctx)
	}
	return t
}

func outputFields() []node.Field {
	return []node.Field{
		{Name: "data", Type: "string", Doc: "An answer that is text, under the name `outputPropertyName`."},
		{Name: "body", Type: "any", Doc: "With `fullResponse`, for an answer that is JSON."},
		{Name: "headers", Type: "object", Doc: "With `fullResponse`: the answer's headers."},
		{Name: "statusCode", Type: "number", Doc: "With `fullResponse`: the status, such as 200."},
		{Name: "statusMessage", Type: "string", Doc: "With `fullResponse`: the status in words, such as `OK`."},
		{
			Name: "error", Type: "object",
			Doc: "If the node continues after a failed request: its `message`, the answer's `status`, and a `code` such as `ECONNREFUSED`.",
		},
		{Name: "details", Type: "object", Doc: "Beside `error`, from version 4.5: `message`, `httpCode` and the answer's `body`."},
	}
}

// permissions asks for the hosts that are written out in the parameters. The dialer judges where an
// expression or a redirect leads.
func permissions(args node.Args) node.Permissions {
	p := node.Permissions{Source: "the reply to"}
	p.Guard(node.Guard{As: "a proxy", Instead: "Name the proxy in the workflow"}, "options.proxy")
	if sendsMessages(args) {
		p.PartlyOutbound = []string{"bodyParameters", "jsonBody", "body"}
	}
	writtenURL, _ := args.Get("url").(string) // An expression gives parts, and not a string.
	p.Needs = slices.Concat(
		hostNeeds("url", writtenURL),
		hostNeeds("options.proxy", args.Nested("options").String("proxy")),
	)
	return p
}

// hostNeeds returns what restricted mode must grant for the address in a parameter, if it names a host.
func hostNeeds(parameter, text string) []policy.Need {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Host == "" {
		return nil
	}
	host := net.JoinHostPort(address.Hostname(), outbound.Port(address))
	return []policy.Need{policy.Host(host).In(parameter)}
}

func check(args node.Args, refuse func(field, message string)) {
	parameter := credentialTypeParam(args)
	if parameter != "" && !args.Has(parameter) {
		refuse(parameter, "it is required with this authentication")
	}
}

// lint warns of a parameter that has no effect because another one turns it off. That is a mistake
// in a workflow written by hand, since n8n's editor does not save such parameters.
func lint(args node.Args, warn func(field, message string)) {
	requires := func(field, control string, want any) {
		got := args.Get(control)
		if hasContent(args, field) && got != want && got != node.Unknown {
			warn(field, fmt.Sprintf("it has no effect unless %s is %s", control, value.JSON(want)))
		}
	}
	for _, section := range []section{querySection, headerSection, bodySection} {
		requires(section.list, section.send, true)
		requires(section.json, section.send, true)
		requires(section.json, section.specify, "json")
	}
	requires("body", "sendBody", true)
	requires("genericAuthType", "authentication", genericAuth)
	requires("nodeCredentialType", "authentication", predefinedAuth)
}

// hasContent reports whether a parameter is more than empty text or an empty list of pairs.
func hasContent(args node.Args, field string) bool {
	pairs := args.Nested(field)
	if pairs.Object != nil && !strings.HasPrefix(field, "json") {
		return len(pairs.List("parameters")) > 0
	}
	return args.Has(field) && args.Get(field) != ""
}

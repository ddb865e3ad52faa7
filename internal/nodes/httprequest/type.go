// Package httprequest has n8n's HTTP Request node.
package httprequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const day = 86_400_000 // in milliseconds

// Node describes the node.
func Node(dial outbound.Dialer) *node.Type {
	t := &node.Type{
		Name:    "n8n-nodes-base.httpRequest",
		Summary: "Makes an HTTP request for each item.",
		Doc: "A JSON object in the answer becomes an item, and a list one item for each element. A status outside 200–299 fails the item. " +
			"See [its credentials, redirects, paging and limits](services.md#httprequest).",
		Versions: []float64{3, 4, 4.1, 4.2, 4.3, 4.4, 4.5},
		Effects:  true, N8nExpressions: true,
		Credentials: slices.Concat(genericTypes(), predefinedTypes()),
		Params: slices.Concat([]node.Param{
			{Name: "method", Kind: node.String, Default: "GET", Doc: "The method.", Choices: []string{
				"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "COPY", "MKCOL", "MOVE", "PROPFIND", "REPORT",
			}},
			{Name: "url", Kind: node.String, Required: true, Pieces: true, Doc: "The address.", Check: func(v any) error {
				_, err := outbound.ParseURL(nil, v.(string))
				return err
			}},
			{Name: "authentication", Kind: node.String, Literal: true, Default: "none", Choices: []string{"none", generic, predefined}, Doc: "Which of the next two names the type of credential."},
			{Name: "genericAuthType", Kind: node.String, Literal: true, Choices: genericTypes(), Doc: "For `" + generic + "`."},
			{Name: "nodeCredentialType", Kind: node.String, Literal: true, Choices: predefinedTypes(), Doc: "For `" + predefined + "`."},
		}, pairParams("Query", "query", "query parameters"), pairParams("Headers", "header", "headers"), bodyParams(), []node.Param{
			{Name: "options", Kind: node.Object, Fields: options()},
			refused("provideSslCertificates", "client certificates are not supported"),
			node.Ignored("curlImport"),
			node.Ignored("infoMessage"),
		}),
		Fields: []node.Field{
			{Name: "data", Type: "string", Doc: "An answer that is text, under the name `outputPropertyName`."},
			{Name: "body", Type: "any", Doc: "With `fullResponse`, for an answer that is JSON."},
			{Name: "headers", Type: "object", Doc: "With `fullResponse`: the answer's headers."},
			{Name: "statusCode", Type: "number", Doc: "With `fullResponse`: the status, such as 200."},
			{Name: "statusMessage", Type: "string", Doc: "With `fullResponse`: the status in words, such as `OK`."},
			{Name: "error", Type: "object", Doc: "If the node continues after a failed request: its `message`, the answer's `status`, and a `code` such as `ECONNREFUSED`."},
			{Name: "details", Type: "object", Doc: "Beside `error`, from version 4.5: `message`, `httpCode` and the answer's `body`."},
		},
		Check: check,
		Lint:  lint,
	}
	t.Flow, t.Permissions = node.Makes, reach
	t.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		s := &step{call: call, client: outbound.NewClient(dial), version: t.Version(call.Node.Version)}
		defer s.client.Close()
		return s.run(ctx)
	}
	return t
}

// refused describes a switch of n8n's that can only be off.
func refused(name, reason string) node.Param {
	return node.Param{Name: name, Kind: node.Boolean, Ignored: true, Check: func(v any) error {
		if v == true {
			return errors.New(reason)
		}
		return nil
	}}
}

func pairList(name, doc string, more ...node.Param) node.Param {
	return node.Param{Name: name, Kind: node.Object, Fields: []node.Param{{
		Name: "parameters", Kind: node.List, Doc: doc,
		Of: &node.Param{Kind: node.Object, Fields: append([]node.Param{
			{Name: "name", Kind: node.String, Doc: "An entry with no name is left out."},
			{Name: "value", Kind: node.Any, Default: "", Doc: "An expression's value keeps its type."},
		}, more...)},
	}}}
}

func pairParams(suffix, prefix, what string) []node.Param {
	return []node.Param{
		{Name: "send" + suffix, Kind: node.Boolean, Default: false, Doc: "Whether to send " + what + "."},
		{Name: "specify" + suffix, Kind: node.String, Default: "keypair", Choices: []string{"keypair", "json"}, Doc: "Which of the next two gives them."},
		pairList(prefix+"Parameters", "The "+what+", one by one."),
		{Name: "json" + suffix, Kind: node.Any, Doc: "The " + what + " as an object, or as JSON text."},
	}
}

func bodyParams() []node.Param {
	return []node.Param{
		{Name: "sendBody", Kind: node.Boolean, Default: false, Doc: "Whether to send a body."},
		{Name: "contentType", Kind: node.String, Default: "json", Choices: []string{"json", form, multipartForm, "binaryData", "raw"}, Doc: "The kind of body."},
		{Name: "specifyBody", Kind: node.String, Default: "keypair", Choices: []string{"keypair", "json", "string"}, Doc: "Whether `bodyParameters`, `jsonBody` or, for a form, `body` gives it."},
		pairList("bodyParameters", "The body's fields. In JSON, from version 4, dots in a name nest.",
			node.Param{Name: "parameterType", Kind: node.String, Default: "formData", Choices: []string{"formData", "formBinaryData"}, Doc: "In a multipart body: text or a file."},
			node.Param{Name: "inputDataFieldName", Kind: node.String, Doc: "The binary field that holds that file."},
		),
		{Name: "jsonBody", Kind: node.Any, Doc: "The body as a value, or as JSON text."},
		{Name: "body", Kind: node.Any, Doc: "A raw body, or a form as `a=1&b=2`."},
		{Name: "rawContentType", Kind: node.String, Doc: "The media type of a raw body."},
		{Name: "inputDataFieldName", Kind: node.String, Doc: "For `binaryData`: the binary field to send."},
	}
}

// group describes options that n8n saves two levels deep.
func group(outer, inner string, fields ...node.Param) node.Param {
	return node.Param{Name: outer, Kind: node.Object, Fields: []node.Param{{Name: inner, Kind: node.Object, Fields: fields}}}
}

func options() []node.Param {
	return []node.Param{
		group("response", "response",
			node.Param{Name: "responseFormat", Kind: node.String, Default: "autodetect", Choices: []string{"autodetect", "json", "text", "file"}, Doc: "How to read the answer. `autodetect` goes by its media type."},
			node.Param{Name: "outputPropertyName", Kind: node.String, Default: "data", Doc: "The field for text, or the binary field for a file."},
			node.Param{Name: "fullResponse", Kind: node.Boolean, Default: false, Doc: "Give the status and the headers too."},
			node.Param{Name: "neverError", Kind: node.Boolean, Default: false, Doc: "Take any status as success."},
		),
		group("redirect", "redirect",
			node.Param{Name: "followRedirects", Kind: node.Boolean, Doc: "The default is `true`, and `false` in version 3."},
			node.Param{Name: "maxRedirects", Kind: node.Integer, Max: 1000, Default: value.Int(defaultRedirects), Doc: "How many to follow."},
		),
		group("batching", "batch",
			node.Param{Name: "batchSize", Kind: node.Integer, Default: value.Int(50), Doc: "If `batch` is given: how many items start between two pauses."},
			node.Param{Name: "batchInterval", Kind: node.Number, Max: day, Default: value.Int(1000), Doc: "The pause, in milliseconds."},
		),
		pagingOptions(),
		{Name: "timeout", Kind: node.Number, Max: 24 * day, Default: value.Int(defaultTimeout), Doc: "Milliseconds to wait for the answer to begin, and for each further part of it."},
		{Name: "proxy", Kind: node.String, Check: checkProxy, Doc: "The address of an HTTP, HTTPS or SOCKS5 proxy, in place of the one in `HTTPS_PROXY` or `HTTP_PROXY`."},
		{Name: "allowUnauthorizedCerts", Kind: node.Boolean, Default: false, Doc: "Accept any certificate, such as a self-signed one."},
		{Name: "queryParameterArrays", Kind: node.String, Default: "indices", Choices: []string{"indices", "brackets", "repeat"}, Doc: "A list in the query is `a[0]=1`, `a[]=1` or `a=1`."},
		{Name: "lowercaseHeaders", Kind: node.Boolean, Default: true, Doc: "Send the names of headers in lower case."},
		refused("sendCredentialsOnCrossOriginRedirect", "credentials never follow a redirect to another host; send the request to that host instead"),
		node.Ignored("webdavMethods"),
	}
}

// reach names an address that is written out. Where a name or a redirect leads is for the
// dialer to judge.
func reach(args node.Args) node.Permissions {
	r := node.Permissions{Source: "the reply to"}
	r.Guard(node.Guard{As: "a proxy", Instead: "Name the proxy in the workflow"}, "options.proxy")
	if sendsMessages(args) {
		r.PartlyOutbound = []string{"bodyParameters", "jsonBody", "body"}
	}
	written, _ := args.Get("url").(string) // An expression gives parts instead.
	for _, address := range [][2]string{{"url", written}, {"options.proxy", args.Nested("options").String("proxy")}} {
		if u, err := url.Parse(strings.TrimSpace(address[1])); err == nil && u.Host != "" {
			port := cmp.Or(u.Port(), map[string]string{"http": "80"}[u.Scheme], "443")
			r.Needs = append(r.Needs, policy.Host(net.JoinHostPort(u.Hostname(), port)).In(address[0]))
		}
	}
	return r
}

func checkProxy(v any) error {
	if u, err := url.Parse(v.(string)); err != nil || u.Host == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
		return errors.New("expected an address that starts with http://, https:// or socks5://")
	}
	return nil
}

func check(args node.Args, refuse func(field, message string)) {
	if selector := selector(args); selector != "" && !args.Has(selector) {
		refuse(selector, "it is required with this authentication")
	}
}

// lint warns of content whose switch is off. n8n's editor saves none such.
func lint(args node.Args, warn func(field, message string)) {
	needs := func(field, control string, want any) {
		given := args.Has(field) && args.Get(field) != ""
		if list := args.Nested(field); list.Object != nil && field[:4] != "json" {
			given = len(list.List("parameters")) > 0
		}
		if got := args.Get(control); given && got != want && got != node.Unknown {
			warn(field, fmt.Sprintf("it has no effect unless %s is %s", control, value.JSON(want)))
		}
	}
	for _, part := range [][2]string{{"Query", "query"}, {"Headers", "header"}, {"Body", "body"}} {
		needs(part[1]+"Parameters", "send"+part[0], true)
		needs("json"+part[0], "send"+part[0], true)
		needs("json"+part[0], "specify"+part[0], "json")
	}
	needs("body", "sendBody", true)
	needs("genericAuthType", "authentication", generic)
	needs("nodeCredentialType", "authentication", predefined)
}

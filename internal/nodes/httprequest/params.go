package httprequest

import (
	"errors"
	"net/url"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	defaultMaxRedirects = 21
	defaultTimeoutMs    = 300_000
	dayMs               = 86_400_000
)

// section names the four parameters with which n8n describes the query, the headers or the body.
type section struct {
	send    string // This one says whether the section is sent at all.
	specify string // This one chooses between the next two.
	list    string // This one gives the content as names and values.
	json    string // This one gives it as JSON.
}

var (
	querySection  = section{send: "sendQuery", specify: "specifyQuery", list: "queryParameters", json: "jsonQuery"}
	headerSection = section{send: "sendHeaders", specify: "specifyHeaders", list: "headerParameters", json: "jsonHeaders"}
	bodySection   = section{send: "sendBody", specify: "specifyBody", list: "bodyParameters", json: "jsonBody"}
)

func params() []node.Param {
	methods := []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "COPY", "MKCOL", "MOVE", "PROPFIND", "REPORT"}
	return slices.Concat(
		[]node.Param{
			choice("method", "The method.", methods...),
			{Name: "url", Kind: node.String, Required: true, Pieces: true, Check: checkURL, Doc: "The address."},
		},
		authenticationParams(),
		sectionParams(querySection, "query parameters"),
		sectionParams(headerSection, "headers"),
		bodyParams(),
		[]node.Param{
			{Name: "options", Kind: node.Object, Fields: options()},
			unsupportedSwitch("provideSslCertificates", "client certificates are not supported"),
			node.Ignored("curlImport"),
			node.Ignored("infoMessage"),
		},
	)
}

func authenticationParams() []node.Param {
	return []node.Param{
		{
			Name: "authentication", Kind: node.String, Literal: true,
			Default: "none", Choices: []string{"none", genericAuth, predefinedAuth},
			Doc: "Which of the next two names the type of credential.",
		},
		{
			Name: "genericAuthType", Kind: node.String, Literal: true, Choices: genericCredentialTypes(),
			Doc: "For `" + genericAuth + "`.",
		},
		{
			Name: "nodeCredentialType", Kind: node.String, Literal: true, Choices: predefinedCredentialTypes(),
			Doc: "For `" + predefinedAuth + "`.",
		},
	}
}

// sectionParams describes the parameters for the query or for the headers.
func sectionParams(s section, what string) []node.Param {
	return []node.Param{
		{Name: s.send, Kind: node.Boolean, Default: false, Doc: "Whether to send " + what + "."},
		choice(s.specify, "Which of the next two gives them.", "keypair", "json"),
		pairList(s.list, "The "+what+", one by one."),
		{Name: s.json, Kind: node.Any, Doc: "The " + what + " as an object, or as JSON text."},
	}
}

func bodyParams() []node.Param {
	return []node.Param{
		{Name: "sendBody", Kind: node.Boolean, Default: false, Doc: "Whether to send a body."},
		choice("contentType", "The kind of body.", "json", formContent, multipartContent, "binaryData", "raw"),
		choice("specifyBody", "Whether `bodyParameters`, `jsonBody` or, for a form, `body` gives it.", "keypair", "json", "string"),
		pairList("bodyParameters", "The body's fields. In JSON, from version 4, dots in a name nest.",
			choice("parameterType", "In a multipart body: text or a file.", "formData", "formBinaryData"),
			node.Param{Name: "inputDataFieldName", Kind: node.String, Doc: "The binary field that holds that file."},
		),
		{Name: "jsonBody", Kind: node.Any, Doc: "The body as a value, or as JSON text."},
		{Name: "body", Kind: node.Any, Doc: "A raw body, or a form as `a=1&b=2`."},
		{Name: "rawContentType", Kind: node.String, Doc: "The media type of a raw body."},
		{Name: "inputDataFieldName", Kind: node.String, Doc: "For `binaryData`: the binary field to send."},
	}
}

func options() []node.Param {
	return []node.Param{
		responseOptions(),
		optionGroup("redirect", "redirect", []node.Param{
			{Name: "followRedirects", Kind: node.Boolean, Doc: "The default is `true`, and `false` in version 3."},
			{Name: "maxRedirects", Kind: node.Integer, Max: 1000, Default: value.Int(defaultMaxRedirects), Doc: "How many to follow."},
		}),
		optionGroup("batching", "batch", []node.Param{
			{
				Name: "batchSize", Kind: node.Integer, Default: value.Int(50),
				Doc: "If `batch` is given: how many items start between two pauses.",
			},
			{Name: "batchInterval", Kind: node.Number, Max: dayMs, Default: value.Int(1000), Doc: "The pause, in milliseconds."},
		}),
		pagingOptions(),
		{
			Name: "timeout", Kind: node.Number, Max: 24 * dayMs, Default: value.Int(defaultTimeoutMs),
			Doc: "Milliseconds to wait for the answer to begin, and for each further part of it.",
		},
		{
			Name: "proxy", Kind: node.String, Check: checkProxy,
			Doc: "The address of an HTTP, HTTPS or SOCKS5 proxy, in place of the one in `HTTPS_PROXY` or `HTTP_PROXY`.",
		},
		{Name: "allowUnauthorizedCerts", Kind: node.Boolean, Default: false, Doc: "Accept any certificate, such as a self-signed one."},
		choice("queryParameterArrays", "A list in the query is `a[0]=1`, `a[]=1` or `a=1`.", "indices", "brackets", "repeat"),
		{Name: "lowercaseHeaders", Kind: node.Boolean, Default: true, Doc: "Send the names of headers in lower case."},
		unsupportedSwitch("sendCredentialsOnCrossOriginRedirect",
			"credentials never follow a redirect to another host; send the request to that host instead"),
		node.Ignored("webdavMethods"),
	}
}

func responseOptions() node.Param {
	return optionGroup("response", "response", []node.Param{
		choice("responseFormat", "How to read the answer. `autodetect` goes by its media type.", "autodetect", "json", "text", "file"),
		{Name: "outputPropertyName", Kind: node.String, Default: "data", Doc: "The field for text, or the binary field for a file."},
		{Name: "fullResponse", Kind: node.Boolean, Default: false, Doc: "Give the status and the headers too."},
		{Name: "neverError", Kind: node.Boolean, Default: false, Doc: "Take any status as success."},
	})
}

func pagingOptions() node.Param {
	change := node.Param{Kind: node.Object, Fields: []node.Param{
		choice("type", "Where it goes.", "qs", "headers", "body"),
		{Name: "name", Kind: node.String, Required: true, Doc: "Its name."},
		{
			Name: "value", Kind: node.Any, Required: true, Deferred: true,
			Doc: "Its value, as in `={{ $pageCount + 1 }}`. With none, it is not set.",
		},
	}}
	return optionGroup("pagination", "pagination", []node.Param{
		choice("paginationMode", "If `pagination` is given: how to ask for the next page.", pagingByParameter, pagingByURL, "off"),
		{Name: "parameters", Kind: node.Object, Fields: []node.Param{
			{Name: "parameters", Kind: node.List, Of: &change, Doc: "What to set in each request."},
		}},
		{
			Name: "nextURL", Kind: node.Any, Deferred: true,
			Doc: "The next page's address, as in `={{ $response.body.next }}`. With none, paging ends.",
		},
		choice("paginationCompleteWhen", "What marks the last page: an empty body or list, or one of the next two.",
			"responseIsEmpty", "receiveSpecificStatusCodes", "other"),
		{Name: "statusCodesWhenComplete", Kind: node.String, Check: checkStatuses, Doc: "Statuses, with commas between them."},
		{Name: "completeExpression", Kind: node.Any, Deferred: true, Doc: "An expression that is true after the last page."},
		{Name: "limitPagesFetched", Kind: node.Boolean, Default: false, Doc: "Stop after `maxRequests` pages."},
		{Name: "maxRequests", Kind: node.Any, Deferred: true, Default: value.Int(100), Doc: "How many."},
		{Name: "requestInterval", Kind: node.Any, Deferred: true, Default: value.Int(0), Doc: "Milliseconds between two pages."},
		node.Ignored("webhookNotice"),
	})
}

// choice describes a parameter whose default is the first of its choices.
func choice(name, doc string, choices ...string) node.Param {
	return node.Param{Name: name, Kind: node.String, Default: choices[0], Choices: choices, Doc: doc}
}

// optionGroup describes options that n8n saves two levels deep, as in options.batching.batch.batchSize.
func optionGroup(outer, inner string, fields []node.Param) node.Param {
	return node.Param{Name: outer, Kind: node.Object, Fields: []node.Param{{Name: inner, Kind: node.Object, Fields: fields}}}
}

// pairList describes what n8n saves as {"parameters": [{"name": …, "value": …}, …]}.
func pairList(name, doc string, moreFields ...node.Param) node.Param {
	fields := []node.Param{
		{Name: "name", Kind: node.String, Doc: "An entry with no name is left out."},
		{Name: "value", Kind: node.Any, Default: "", Doc: "An expression's value keeps its type."},
	}
	pair := node.Param{Kind: node.Object, Fields: append(fields, moreFields...)}
	list := node.Param{Name: "parameters", Kind: node.List, Of: &pair, Doc: doc}
	return node.Param{Name: name, Kind: node.Object, Fields: []node.Param{list}}
}

// unsupportedSwitch describes one of n8n's switches that is accepted only when it is off.
func unsupportedSwitch(name, reason string) node.Param {
	refuseTrue := func(v any) error {
		if v == true {
			return errors.New(reason)
		}
		return nil
	}
	return node.Param{Name: name, Kind: node.Boolean, Ignored: true, Check: refuseTrue}
}

func checkURL(v any) error {
	_, err := outbound.ParseURL(nil, v.(string))
	return err
}

func checkProxy(v any) error {
	schemes := []string{"http", "https", "socks5", "socks5h"}
	address, err := url.Parse(v.(string))
	if err != nil || address.Host == "" || !slices.Contains(schemes, address.Scheme) {
		return errors.New("expected an address that starts with http://, https:// or socks5://")
	}
	return nil
}

func checkStatuses(v any) error {
	_, err := parseStatuses(v.(string))
	return err
}

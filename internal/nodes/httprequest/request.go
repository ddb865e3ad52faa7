package httprequest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// buildRequest completes a draft. The credential and the author's headers go only to the origin of
// the node's own address, even if a page says that the next page is elsewhere.
func (j *job) buildRequest(d draft) (outbound.Request, error) {
	r := j.baseRequest()
	if err := setHeaders(&r, d.headers, j.options.Bool("lowercaseHeaders")); err != nil {
		return r, err
	}
	var a auth
	if outbound.SameOrigin(j.first.url, d.url) {
		a = j.auth
	} else {
		r.Header = outbound.CrossOriginHeader(r.Header)
	}
	if err := setHeaders(&r, a.headers, false); err != nil {
		return r, err
	}
	r.AnswerChallenge = a.answerChallenge
	r.MoveTo(j.urlWithQuery(d, a.query))

	body, err := withFields(d.body, a.body)
	if err != nil {
		return r, fmt.Errorf("the credential's body: %w", err)
	}
	if body != nil && r.Method != http.MethodHead && r.Method != http.MethodOptions {
		r.Body = j.encodeBody(body, r.Header)
		r.Body.Secret = a.body.Len() > 0
	}
	return r, nil
}

// baseRequest returns what is the same in all of the job's requests.
func (j *job) baseRequest() outbound.Request {
	return outbound.Request{
		Method:         j.args.String("method"),
		URL:            j.first.url,
		Header:         http.Header{"Accept": {acceptHeader(j.responseOptions.String("responseFormat"))}},
		HeaderSpelling: map[string]string{},
		UntrustedHost:  j.untrustedHost,
		UntrustedURL:   j.untrustedURL,
		TrustReplies:   j.call.Binding.Trusting(),
		Route:          outbound.Route{Proxy: j.options.String("proxy"), AnyCertificate: j.options.Bool("allowUnauthorizedCerts")},
		MaxRedirects:   j.maxRedirects(),
		IdleTimeout:    milliseconds(cmp.Or(j.options.Float("timeout"), defaultTimeoutMs)),
	}
}

func (j *job) maxRedirects() int {
	options := j.options.Nested("redirect").Nested("redirect")
	follow := j.version >= 4
	if options.Has("followRedirects") {
		follow = options.Bool("followRedirects")
	}
	if !follow {
		return 0
	}
	return cmp.Or(options.Int("maxRedirects"), defaultMaxRedirects)
}

// urlWithQuery returns a draft's address, with the draft's query and the credential's appended.
func (j *job) urlWithQuery(d draft, credentialQuery *value.Object) *url.URL {
	query := merged(d.query, credentialQuery)
	isFromResponse := d.url != j.first.url
	if isFromResponse {
		// The parameters in a next page's address take the place of the node's own.
		for name := range d.url.Query() {
			query.Delete(name)
		}
	}
	encoded := encodeForm(query, j.options.String("queryParameterArrays"))
	address := *d.url
	if address.RawQuery != "" && encoded != "" {
		address.RawQuery += "&"
	}
	address.RawQuery += encoded
	return &address
}

// merged returns a copy of base with the fields of overrides set on it.
func merged(base, overrides *value.Object) *value.Object {
	result := base.Clone()
	result.Merge(overrides)
	return result
}

// acceptHeader returns the same Accept header as n8n sends, since some servers choose their response by it.
func acceptHeader(responseFormat string) string {
	const textTypes = "application/json,text/html,application/xhtml+xml,application/xml,text/*;q=0.9, "
	switch responseFormat {
	case "json":
		return "application/json,text/*;q=0.99"
	case "text":
		return textTypes + "*/*;q=0.1"
	}
	return textTypes + "image/*;q=0.8, */*;q=0.7"
}

// setHeaders replaces headers of the request. A list gives several values, and null removes the header.
func setHeaders(r *outbound.Request, headers *value.Object, lowercase bool) error {
	for name, values := range headers.All() {
		name = strings.TrimSpace(name)
		if lowercase {
			name = strings.ToLower(name)
		}
		r.Header.Del(name)
		r.HeaderSpelling[http.CanonicalHeaderKey(name)] = name
		for _, v := range toList(values) {
			text := strings.TrimSpace(expr.Readable(v))
			if strings.ContainsFunc(name+text, isForbiddenInHeader) {
				return fmt.Errorf("header %q: it holds a line break or another control character", name)
			}
			if !value.Missing(v) {
				r.Header.Add(name, text)
			}
		}
	}
	return nil
}

func isForbiddenInHeader(r rune) bool { return isControl(r) && r != '\t' }

// isControl reports whether r is one of ASCII's control characters.
func isControl(r rune) bool { return r < ' ' || r == 0x7f }

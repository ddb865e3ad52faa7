package httprequest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	defaultRedirects = 21
	defaultTimeout   = 300_000 // milliseconds
)

// job is the work for one item.
type job struct {
	*step
	index                   int
	args, options, response node.Args
	paging                  node.Args // empty without paging
	login                   login
	draft                   draft
	address                 string // as the node gives it
	untrustedHost           bool   // untrusted data chose the host of that address
	untrustedURL            bool   // or any part of it
}

// draft is the parts of a request that paging may change, without credentials.
type draft struct {
	url            *url.URL
	query, headers *value.Object
	body           any // a JSON value, raw, a value.File, []part, or nil for none
}

func (s *step) newJob(index int, args node.Args) (_ *job, err error) {
	j := &job{step: s, index: index, args: args, options: args.Nested("options")}
	j.response = j.options.Nested("response").Nested("response")
	if err := j.readAddress(); err != nil {
		return nil, err
	}
	if err := j.checkCredentialHost(); err != nil {
		return nil, err
	}
	if j.draft.query, err = j.pairs("Query", "query"); err != nil {
		return nil, err
	}
	if j.draft.headers, err = j.pairs("Headers", "header"); err != nil {
		return nil, err
	}
	if j.draft.body, err = j.readBody(); err != nil {
		return nil, err
	}
	if j.login, err = findLogin(s.call, args); err != nil {
		return nil, err
	}
	if err := j.readPaging(); err != nil {
		return nil, fmt.Errorf("parameters.options.pagination.pagination.%w", err)
	}
	_, err = j.request(j.draft) // so that a mistake in any item shows before the first is sent
	return j, err
}

// pairs reads the query or the headers.
func (j *job) pairs(suffix, prefix string) (*value.Object, error) {
	switch {
	case !j.args.Bool("send" + suffix):
		return &value.Object{}, nil
	case j.args.String("specify"+suffix) == "keypair":
		return j.collect(entries(j.args, prefix+"Parameters")), nil
	}
	v, err := readJSON(j.args, "json"+suffix)
	if err != nil {
		return nil, err
	}
	o, err := value.AsObject(v)
	if err != nil {
		return nil, fmt.Errorf("parameters.json%s: %w", suffix, err)
	}
	return o, nil
}

func entries(args node.Args, name string) []node.Args {
	return slices.DeleteFunc(args.Nested(name).Objects("parameters"), func(e node.Args) bool {
		return e.String("name") == "" || e.Get("value") == value.Undefined{}
	})
}

// collect makes an object of entries. Of those with one name the last wins, until
// version 4.3 makes a list of them.
func (j *job) collect(entries []node.Args) *value.Object {
	o := &value.Object{}
	for _, e := range entries {
		name, v := e.String("name"), e.Get("value")
		if old, repeated := o.Lookup(name); repeated && j.version >= 4.3 {
			list, isList := old.([]any)
			if !isList {
				list = []any{old}
			}
			v = append(slices.Clip(list), v)
		}
		o.Set(name, v)
	}
	return o
}

// readJSON reads a parameter that is a value already, or JSON text.
func readJSON(args node.Args, name string) (any, error) {
	text, isText := args.Get(name).(string)
	if !args.Has(name) {
		return nil, fmt.Errorf("parameters.%s: it has no value", name)
	} else if !isText {
		return args.Get(name), nil
	}
	v, err := value.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("parameters.%s: invalid JSON: %w; an expression in it is best written {{ JSON.stringify(…) }}, with no quotes around it", name, err)
	}
	return v, nil
}

// request completes a draft. Credentials and the author's headers are added only
// for the origin of the node's own address, wherever a page says that the next is.
func (j *job) request(d draft) (outbound.Request, error) {
	r := outbound.Request{
		Method: j.args.String("method"), Header: http.Header{}, Spelling: map[string]string{},
		Route:    outbound.Route{Proxy: j.options.String("proxy"), AnyCertificate: j.options.Bool("allowUnauthorizedCerts")},
		Patience: milliseconds(cmp.Or(j.options.Float("timeout"), defaultTimeout)),

		URL:           j.draft.url,
		UntrustedHost: j.untrustedHost,
		UntrustedURL:  j.untrustedURL,
		TrustReplies:  j.call.Binding.Trusting(),
	}
	redirect := j.options.Nested("redirect").Nested("redirect")
	if redirect.Bool("followRedirects") || !redirect.Has("followRedirects") && j.version >= 4 {
		r.Redirects = cmp.Or(redirect.Int("maxRedirects"), defaultRedirects)
	}
	r.Header.Set("Accept", accept(j.response.String("responseFormat")))
	if err := setHeaders(&r, d.headers, j.options.Bool("lowercaseHeaders")); err != nil {
		return r, err
	}
	login, anonymous := j.login, login{}
	if !outbound.SameOrigin(j.draft.url, d.url) {
		r.Header, login = outbound.Portable(r.Header), anonymous
	}
	if err := setHeaders(&r, login.headers, false); err != nil {
		return r, err
	}
	r.Answer = login.answer

	query, address := merged(d.query, login.query), *d.url
	if d.url != j.draft.url { // a next page's address has its own say
		for name := range d.url.Query() {
			query.Delete(name)
		}
	}
	if more := encodeForm(query, j.options.String("queryParameterArrays")); more != "" && address.RawQuery != "" {
		address.RawQuery += "&" + more
	} else {
		address.RawQuery += more
	}
	r.MoveTo(&address)

	body, err := withFields(d.body, login.body)
	if err != nil {
		return r, fmt.Errorf("the credential's body: %w", err)
	}
	if body != nil && r.Method != http.MethodHead && r.Method != http.MethodOptions {
		r.Body = j.encodeBody(body, r.Header)
		r.Body.Secret = login.body.Len() > 0
	}
	return r, nil
}

func merged(o, over *value.Object) *value.Object {
	o = o.Clone()
	o.Merge(over)
	return o
}

// accept is what n8n asks for, which decides what some servers answer.
func accept(format string) string {
	const text = "application/json,text/html,application/xhtml+xml,application/xml,text/*;q=0.9, "
	switch format {
	case "json":
		return "application/json,text/*;q=0.99"
	case "text":
		return text + "*/*;q=0.1"
	}
	return text + "image/*;q=0.8, */*;q=0.7"
}

func setHeaders(r *outbound.Request, headers *value.Object, lowercase bool) error {
	for name, v := range headers.All() {
		if name = strings.TrimSpace(name); lowercase {
			name = strings.ToLower(name)
		}
		values, isList := v.([]any)
		if !isList {
			values = []any{v}
		}
		r.Header.Del(name)
		r.Spelling[http.CanonicalHeaderKey(name)] = name
		for _, v := range values {
			text := strings.TrimSpace(expr.Readable(v))
			if strings.ContainsFunc(name+text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
				return fmt.Errorf("header %q: it holds a line break or another control character", name)
			} else if !value.Missing(v) {
				r.Header.Add(name, text)
			}
		}
	}
	return nil
}

// encodeForm writes a query or a form, with a[b]=1 for what nests. lists is the
// option queryParameterArrays.
func encodeForm(fields *value.Object, lists string) string {
	var pairs []string
	var add func(name string, v any)
	add = func(name string, v any) {
		switch v := v.(type) {
		case *value.Object:
			for key, e := range v.All() {
				add(name+"["+key+"]", e)
			}
		case []any:
			for i, e := range v {
				switch lists {
				case "repeat":
					add(name, e)
				case "brackets":
					add(name+"[]", e)
				default:
					add(fmt.Sprintf("%s[%d]", name, i), e)
				}
			}
		default:
			pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value.Text(v)))
		}
	}
	for name, v := range fields.All() {
		add(name, v)
	}
	return strings.ReplaceAll(strings.Join(pairs, "&"), "+", "%20")
}

package httprequest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// page is one answer, read to its end.
type page struct {
	*http.Response
	format string // json, text or file
	text   string
	file   value.File
}

func (p *page) succeeded() bool { return p.StatusCode/100 == 2 }

func (j *job) fetchPage(ctx context.Context, d draft) (*page, error) {
	request, err := j.request(d)
	if err != nil {
		return nil, err
	}
	response, err := j.client.Do(ctx, request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w; name its authority in SSL_CERT_FILE, or set options.allowUnauthorizedCerts", err)
	}
	if errors.Is(err, outbound.ErrNotPublic) {
		return nil, fmt.Errorf("%w. %s", err, hostRemedy)
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	p := &page{Response: response, format: j.response.String("responseFormat")}
	if p.format == "autodetect" {
		p.format = detectFormat(response.Header.Get("Content-Type"))
	}
	// A refusal is read as text, for the error, unless it may count as an answer.
	if p.format == "file" && (p.succeeded() || j.response.Bool("neverError") || j.paging.Object != nil) {
		p.file, err = j.store(ctx, response)
	} else if p.text, err = j.readText(response); errors.Is(err, outbound.ErrTooLarge) {
		err = fmt.Errorf(`%w; the responseFormat "file" takes more`, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", response.Request.Method, response.Request.URL.Host, err)
	}
	return p, nil
}

// detectFormat chooses as n8n does, which takes any type that it does not know, even
// one that ends in +json, for text.
func detectFormat(contentType string) string {
	contentType = strings.ToLower(contentType)
	if strings.Contains(contentType, "application/json") {
		return "json"
	}
	family, subtype, _ := strings.Cut(contentType, "/")
	isFile := slices.ContainsFunc([]string{
		"epub+zip", "gzip", "msword", "octet-stream", "pdf", "x-7z-compressed", "x-bzip", "x-cdf", "x-tar", "zip",
		"vnd.amazon.ebook", "vnd.ms-excel", "vnd.ms-fontobject", "vnd.oasis.opendocument.", "vnd.openxmlformats-officedocument.", "vnd.rar", "vnd.visio",
	}, func(start string) bool { return strings.HasPrefix(subtype, start) })
	if family == "application" && isFile || family == "image" || family == "audio" || family == "video" {
		return "file"
	}
	return "text"
}

func (j *job) readText(response *http.Response) (string, error) {
	content, err := outbound.ReadBody(response)
	if err != nil {
		return "", err
	}
	_, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // a broken one names no charset
	if encoding, err := htmlindex.Get(parameters["charset"]); err == nil {
		if content, err = encoding.NewDecoder().Bytes(content); err != nil {
			return "", fmt.Errorf("read the answer as %s: %w", parameters["charset"], err)
		}
	}
	if !utf8.Valid(content) {
		j.call.Warn(`an answer is not UTF-8 and names no known charset, so some of it was replaced; the responseFormat "file" keeps every byte`)
	}
	return strings.TrimPrefix(strings.ToValidUTF8(string(content), "\uFFFD"), "\uFEFF"), nil
}

// store keeps an answer as binary data, named by the server or else by its address.
func (j *job) store(ctx context.Context, response *http.Response) (value.File, error) {
	address := *response.Request.URL
	address.User = nil
	_, disposition, _ := mime.ParseMediaType(response.Header.Get("Content-Disposition")) // a broken one names no file
	name := strings.TrimRight(cmp.Or(disposition["filename"], address.EscapedPath()), "/")
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	if name == "." || name == ".." {
		name = ""
	}
	mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	f := value.File{Field: j.response.String("outputPropertyName"), MIMEType: strings.TrimSpace(mediaType)}
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		f.Extension = name[dot+1:]
	} else if f.MIMEType == "application/octet-stream" {
		f.Extension = "bin"
	}
	f, err := j.call.Blobs.Put(ctx, f, response.Body)
	if f.Name = name; name != "" {
		f.Directory = address.String()
	} else if f.Extension != "" {
		f.Name = f.Field + "." + f.Extension
	}
	return f, err
}

// items turns an answer into items.
func (j *job) items(p *page) ([]value.Item, error) {
	json, full := &value.Object{}, j.response.Bool("fullResponse")
	var files value.Binary
	switch input := j.call.Input[j.index]; p.format {
	case "file":
		if files = input.Binary.With(p.file); !full {
			json = input.JSON.Clone()
		}
	case "text":
		if p.text != "" || j.paging.Object != nil {
			json.Set(j.response.String("outputPropertyName"), j.asText(p.text))
		}
	default:
		body, err := j.asJSON(p.text)
		if err != nil || !full {
			return j.split(body), err
		}
		json.Set("body", body)
	}
	if full {
		json.Merge(p.head())
	}
	return []value.Item{{JSON: json, Binary: files}}, nil
}

// asText keeps n8n's result for JSON that is asked for as text: it has been parsed,
// and an object or a list written again.
func (j *job) asText(text string) any {
	if j.response.String("responseFormat") != "text" {
		return text
	}
	switch v := jsonOrText(text).(type) {
	case *value.Object, []any:
		return value.JSON(v)
	default:
		return v
	}
}

func jsonOrText(text string) any {
	if v, err := value.Parse(text); err == nil {
		return v
	}
	return text
}

func (j *job) asJSON(text string) (any, error) {
	if strings.TrimSpace(text) == "" {
		return &value.Object{}, nil
	}
	v, err := value.Parse(text)
	switch {
	case err == nil:
		return v, nil
	case j.response.Bool("neverError") && j.response.String("responseFormat") == "autodetect":
		j.call.Warn("an answer is not the JSON that it claims to be; as in n8n, neverError makes it an empty object")
		return &value.Object{}, nil
	}
	return nil, &formatError{err}
}

// split gives an item for each element of a list.
func (j *job) split(body any) []value.Item {
	list, isList := body.([]any)
	if !isList {
		list = []any{body}
	}
	items := make([]value.Item, len(list))
	for i, v := range list {
		switch v := v.(type) {
		case *value.Object:
			items[i].JSON = v
		case nil:
			items[i].JSON = &value.Object{}
		default:
			j.call.Warn(`an item must be an object, so the answer's other values are in the field "data"`)
			items[i].JSON = value.NewObject("data", v)
		}
	}
	return items
}

// head returns the headers and the status.
func (p *page) head() *value.Object {
	headers := &value.Object{}
	for _, name := range slices.Sorted(maps.Keys(p.Header)) {
		if name == "Set-Cookie" { // a cookie may hold a comma
			headers.Set("set-cookie", value.Strings(p.Header[name]))
		} else {
			headers.Set(strings.ToLower(name), strings.Join(p.Header[name], ", "))
		}
	}
	// These two the transport has taken out.
	if p.Close {
		headers.Set("connection", "close")
	}
	if p.TransferEncoding != nil {
		headers.Set("transfer-encoding", strings.Join(p.TransferEncoding, ", "))
	}
	_, message, _ := strings.Cut(p.Status, " ")
	return value.NewObject("headers", headers, "statusCode", value.Int(p.StatusCode), "statusMessage", message)
}

// statusError is an answer whose status is not one of success.
type statusError struct {
	code          int
	summary, body string
}

func (p *page) failure() error {
	summary := fmt.Sprintf("%s %s: the server answered %s", p.Request.Method, p.Request.URL.Host, p.Status)
	if p.StatusCode == http.StatusTooManyRequests {
		summary += " (options.batching spaces requests out)"
	}
	return &statusError{p.StatusCode, summary, p.text}
}

// Error quotes a body whole or not at all: half a secret would not be redacted.
func (e *statusError) Error() string {
	if body := strings.TrimSpace(e.body); len(body) > 2000 {
		return fmt.Sprintf("%s, with %d bytes that neverError would show", e.summary, len(e.body))
	} else if body != "" {
		return e.summary + ": " + body
	}
	return e.summary
}

// formatError is an answer that should have been JSON.
type formatError struct{ cause error }

func (e *formatError) Error() string {
	return fmt.Sprintf(`the answer is not JSON: %v; the responseFormat "text" takes it as it is`, e.cause)
}

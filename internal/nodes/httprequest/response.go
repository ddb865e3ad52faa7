package httprequest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// page is one response, read to its end. A job without paging has one page.
type page struct {
	*http.Response
	// format is "json", "text" or "file".
	format string
	// The body is in file if it was saved as one, and otherwise in text.
	text string
	file value.File
}

func (p *page) succeeded() bool { return p.StatusCode/100 == 2 }

// fetchPage sends one request and reads the response, whatever its status.
func (j *job) fetchPage(ctx context.Context, d draft) (*page, error) {
	request, err := j.buildRequest(d)
	if err != nil {
		return nil, err
	}
	response, err := j.client.Do(ctx, request)
	if err != nil {
		return nil, withRemedy(err)
	}
	defer response.Body.Close()
	p, err := j.readPage(ctx, response)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", response.Request.Method, response.Request.URL.Host, err)
	}
	return p, nil
}

// withRemedy adds what to do to the errors of a request that the workflow's author can mend.
func withRemedy(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; name its authority in SSL_CERT_FILE, or set options.allowUnauthorizedCerts", err)
	}
	if errors.Is(err, outbound.ErrNotPublic) {
		return fmt.Errorf("%w. %s", err, hostRemedy)
	}
	return err
}

func (j *job) readPage(ctx context.Context, response *http.Response) (*page, error) {
	p := &page{Response: response, format: j.responseOptions.String("responseFormat")}
	if p.format == "autodetect" {
		p.format = detectFormat(response.Header.Get("Content-Type"))
	}
	// A response that can only become an error is read as text, so that the error can quote it.
	mayBecomeItem := p.succeeded() || j.neverError() || j.hasPaging()
	var err error
	if p.format == "file" && mayBecomeItem {
		p.file, err = j.saveFile(ctx, response)
	} else {
		p.text, err = j.readText(response)
	}
	if err != nil {
		return nil, err
	}
	return p, j.memory.TakeIfLarge(value.ParsedSize(p.text))
}

// countedBody is a response's body that takes memory from an account as it is read.
type countedBody struct {
	io.ReadCloser
	memory *memory.Account
}

func (b countedBody) Read(p []byte) (int, error) {
	// A body is held in several copies on its way to becoming a text.
	const copies = 3
	n, err := b.ReadCloser.Read(p)
	return n, cmp.Or(b.memory.TakeIfLarge(copies*int64(n)), err)
}

// detectFormat chooses a format by media type, as n8n does. Any type that n8n does not know is
// text, even one that ends in +json.
func detectFormat(contentType string) string {
	contentType = strings.ToLower(contentType)
	if strings.Contains(contentType, "application/json") {
		return "json"
	}
	family, subtype, _ := strings.Cut(contentType, "/")
	switch family {
	case "image", "audio", "video":
		return "file"
	case "application":
		if isFileSubtype(subtype) {
			return "file"
		}
	}
	return "text"
}

func isFileSubtype(subtype string) bool {
	prefixes := []string{
		"epub+zip", "gzip", "msword", "octet-stream", "pdf", "x-7z-compressed", "x-bzip", "x-cdf", "x-tar", "zip",
		"vnd.amazon.ebook", "vnd.ms-excel", "vnd.ms-fontobject", "vnd.oasis.opendocument.",
		"vnd.openxmlformats-officedocument.", "vnd.rar", "vnd.visio",
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(subtype, prefix) })
}

// readText returns a response's body as valid UTF-8, without a byte order mark.
func (j *job) readText(response *http.Response) (string, error) {
	reading := j.memory.Part()
	defer reading.Release()
	response.Body = countedBody{response.Body, reading}
	content, err := outbound.ReadBody(response)
	if errors.Is(err, outbound.ErrTooLarge) {
		return "", fmt.Errorf(`%w; the responseFormat "file" takes more`, err)
	}
	if err != nil {
		return "", err
	}
	content, err = decode(content, headerParameter(response, "Content-Type", "charset"))
	if err != nil {
		return "", err
	}
	// The status of a failure says more than a complaint about its text would.
	if !utf8.Valid(content) && response.StatusCode/100 == 2 {
		const message = `the answer is not UTF-8 and names no known charset; the responseFormat "file" keeps every byte`
		return "", node.Permanent(errors.New(message))
	}
	text := strings.ToValidUTF8(string(content), "\uFFFD")
	return strings.TrimPrefix(text, "\uFEFF"), nil
}

// headerParameter returns a parameter of a header, such as its charset. A malformed header has none.
func headerParameter(response *http.Response, header, name string) string {
	_, parameters, _ := mime.ParseMediaType(response.Header.Get(header))
	return parameters[name]
}

// saveFile keeps a response's body as binary data.
func (j *job) saveFile(ctx context.Context, response *http.Response) (value.File, error) {
	name := fileName(response)
	mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	mediaType = strings.TrimSpace(mediaType)
	file := value.File{
		Field:     j.responseOptions.String("outputPropertyName"),
		MIMEType:  mediaType,
		Extension: fileExtension(name, mediaType),
	}
	file, err := j.call.Blobs.Put(ctx, file, response.Body)
	if err != nil {
		return value.File{}, err
	}
	switch {
	case name != "":
		address := *response.Request.URL
		address.User = nil
		file.Name = name
		file.Directory = address.String()
	case file.Extension != "":
		file.Name = file.Field + "." + file.Extension
	}
	return file, nil
}

// fileName returns the name that the server gives a file, or else the last part of its address.
// The name has no folders, and may be empty.
func fileName(response *http.Response) string {
	path := cmp.Or(headerParameter(response, "Content-Disposition", "filename"), response.Request.URL.EscapedPath())
	path = strings.TrimRight(path, "/")
	name := path[strings.LastIndexAny(path, `/\`)+1:]
	if name == "." || name == ".." {
		return ""
	}
	return name
}

// fileExtension returns "" if the extension is to be worked out from the content.
func fileExtension(name, mediaType string) string {
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		return name[dot+1:]
	}
	if mediaType == "application/octet-stream" {
		return "bin"
	}
	return ""
}

// toItems turns a page into the node's output items.
func (j *job) toItems(p *page) ([]value.Item, error) {
	fullResponse := j.responseOptions.Bool("fullResponse")
	item := value.Item{JSON: &value.Object{}}
	switch p.format {
	case "file":
		input := j.call.Input[j.index]
		item.Binary = input.Binary.With(p.file)
		if !fullResponse {
			item.JSON = input.JSON.Clone()
		}
	case "text":
		if p.text != "" || j.hasPaging() {
			item.JSON.Set(j.responseOptions.String("outputPropertyName"), j.textBody(p.text))
		}
	default:
		body, err := j.jsonBody(p.text)
		if err != nil {
			return nil, err
		}
		if !fullResponse {
			return j.splitIntoItems(body), nil
		}
		item.JSON.Set("body", body)
	}
	if fullResponse {
		item.JSON.Merge(p.headersAndStatus())
	}
	return []value.Item{item}, nil
}

// textBody returns the value for a response that is read as text. If text was asked for and the
// response is JSON, n8n parses it all the same, and writes an object or a list out again.
func (j *job) textBody(text string) any {
	if j.responseOptions.String("responseFormat") != "text" {
		return text
	}
	parsed := jsonOrText(text)
	switch parsed.(type) {
	case *value.Object, []any:
		return value.JSON(parsed)
	}
	return parsed
}

// jsonOrText returns the value that text holds if it is JSON, and otherwise the text itself.
func jsonOrText(text string) any {
	v, err := value.Parse(text)
	if err != nil {
		return text
	}
	return v
}

func (j *job) jsonBody(text string) (any, error) {
	if strings.TrimSpace(text) == "" {
		return &value.Object{}, nil
	}
	v, err := value.Parse(text)
	if err == nil {
		return v, nil
	}
	if j.neverError() && j.responseOptions.String("responseFormat") == "autodetect" {
		j.call.Warn("an answer is not the JSON that it claims to be; as in n8n, neverError makes it an empty object")
		return &value.Object{}, nil
	}
	return nil, &notJSONError{cause: err}
}

// splitIntoItems gives an item for each element of a list, and one item for any other value.
func (j *job) splitIntoItems(body any) []value.Item {
	elements := toList(body)
	items := make([]value.Item, len(elements))
	for i, element := range elements {
		switch element := element.(type) {
		case *value.Object:
			items[i].JSON = element
		case nil:
			items[i].JSON = &value.Object{}
		default:
			j.call.Warn(`an item must be an object, so the answer's other values are in the field "data"`)
			items[i].JSON = value.NewObject("data", element)
		}
	}
	return items
}

// headersAndStatus returns the fields that fullResponse adds to an item.
func (p *page) headersAndStatus() *value.Object {
	headers := &value.Object{}
	for _, name := range slices.Sorted(maps.Keys(p.Header)) {
		if name == "Set-Cookie" {
			// Cookies stay a list, because one may hold a comma.
			headers.Set("set-cookie", value.Strings(p.Header[name]))
			continue
		}
		headers.Set(strings.ToLower(name), strings.Join(p.Header[name], ", "))
	}
	// The transport has taken these two out of the headers.
	if p.Close {
		headers.Set("connection", "close")
	}
	if p.TransferEncoding != nil {
		headers.Set("transfer-encoding", strings.Join(p.TransferEncoding, ", "))
	}
	_, message, _ := strings.Cut(p.Status, " ")
	return value.NewObject("headers", headers, "statusCode", value.Int(p.StatusCode), "statusMessage", message)
}

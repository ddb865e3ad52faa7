package trigger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// maxParts is how many fields and files a multipart body may have.
const maxParts = 1000

// refuse returns the delivery that starts nothing.
func refuse(status int, message string) (node.Delivery, error) {
	return node.Delivery{Response: node.Message(status, message)}, nil
}

// describeHeaders gives the headers as Node does: in lower case, with repeats joined.
func describeHeaders(r *http.Request) *value.Object {
	headers := value.NewObject("host", wellFormed(r.Host))
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		headers.Set(strings.ToLower(name), wellFormed(strings.Join(r.Header[name], ", ")))
	}
	return headers
}

func wellFormed(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// describeForm reads a query or a form, in order. A name that is repeated has a list.
func describeForm(encoded string) *value.Object {
	unescape := func(text string) string {
		if plain, err := url.QueryUnescape(text); err == nil {
			text = plain
		}
		return wellFormed(text)
	}
	form := &value.Object{}
	for pair := range strings.SplitSeq(encoded, "&") {
		if name, text, _ := strings.Cut(pair, "="); pair != "" {
			addField(form, unescape(name), unescape(text))
		}
	}
	return form
}

func addField(form *value.Object, name, text string) {
	switch earlier := form.Get(name).(type) {
	case nil:
		form.Set(name, text)
	case []any:
		form.Set(name, append(earlier, text))
	default:
		form.Set(name, []any{earlier, text})
	}
}

// upload returns a file of a request as part of the trigger's input. It is stored with the
// execution that way, and becomes binary data on whichever worker runs the trigger.
func upload(field, mediaType, name string, content []byte) *value.Object {
	return value.NewObject("field", wellFormed(field), "mimeType", wellFormed(mediaType), "fileName", wellFormed(name), "data", base64.StdEncoding.EncodeToString(content))
}

func storeUploads(ctx context.Context, blobs blob.Store, uploads []node.Args) (files value.Binary, err error) {
	for _, u := range uploads {
		f := value.File{Field: u.String("field"), MIMEType: u.String("mimeType"), Name: u.String("fileName")}
		if f, err = blobs.Put(ctx, f, base64.NewDecoder(base64.StdEncoding, strings.NewReader(u.String("data")))); err != nil {
			return nil, err
		}
		files = files.With(f)
	}
	return files, nil
}

// readBody returns a body as JSON, and the files in it. Its errors are the caller's fault.
func readBody(header http.Header, content []byte, options node.Args) (body any, uploads []any, err error) {
	mediaType, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")) // with none, the body is a file
	_, disposition, _ := mime.ParseMediaType(header.Get("Content-Disposition")) // likewise optional
	field := options.String("binaryPropertyName")
	whole := func() []any { return []any{upload(cmp.Or(field, "data"), mediaType, disposition["filename"], content)} }
	switch {
	case len(content) == 0:
		return &value.Object{}, nil, nil
	case mediaType == "multipart/form-data":
		return readParts(multipart.NewReader(bytes.NewReader(content), parameters["boundary"]), field)
	case options.Bool("binaryData"):
		return &value.Object{}, whole(), nil
	case mediaType == "application/json" || strings.HasSuffix(mediaType, "+json"):
		if body, err = parseJSON(content); err != nil {
			return nil, nil, err
		}
	case mediaType == "application/x-www-form-urlencoded":
		body = describeForm(string(content))
	case mediaType == "text/plain" || strings.HasSuffix(mediaType, "xml"):
		body = wellFormed(string(content))
	default:
		return &value.Object{}, whole(), nil
	}
	if options.Bool("rawBody") {
		uploads = []any{upload("data", mediaType, "", content)}
	}
	return body, uploads, nil
}

func parseJSON(content []byte) (any, error) {
	v, err := value.Parse(wellFormed(strings.TrimPrefix(string(content), "\uFEFF")))
	if err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	return v, nil
}

// readParts names each file after its field, or else after the given prefix. Those that would
// share a name, and all with a prefix, are numbered from 0.
func readParts(parts *multipart.Reader, prefix string) (_ any, uploads []any, _ error) {
	form, named := &value.Object{}, map[string][]*value.Object{}
	for range maxParts + 1 {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // one that is wrapped means a body that was cut short
			return form, uploads, nil
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, nil, err
		}
		if part.FileName() == "" {
			addField(form, wellFormed(part.FormName()), wellFormed(string(content)))
			continue
		}
		field := wellFormed(cmp.Or(prefix, strings.TrimSuffix(part.FormName(), "[]")))
		file := upload(field, part.Header.Get("Content-Type"), part.FileName(), content)
		if uploads, named[field] = append(uploads, file), append(named[field], file); prefix != "" || len(named[field]) > 1 {
			named[field][0].Set("field", field+"0")
			file.Set("field", fmt.Sprint(field, len(named[field])-1))
		}
	}
	return nil, nil, fmt.Errorf("it has more than %d parts", maxParts)
}

// deliveryKey returns what a caller sends again when it repeats a delivery.
func deliveryKey(header http.Header) string {
	return cmp.Or(header.Get("Idempotency-Key"), header.Get("Webhook-Id"), header.Get("X-GitHub-Delivery"))
}

// constant refuses an expression in what a server must know before anything runs.
func constant(prefix string, args node.Args, names ...string) error {
	for _, name := range names {
		if varies(args.Get(name)) {
			return fmt.Errorf("%s.%s: a server needs this before the workflow runs, so it cannot be an expression", prefix, name)
		}
	}
	return nil
}

func varies(v any) bool { return strings.Contains(value.JSON(v), node.Unknown) }

// pathParam describes the address of a trigger.
func pathParam(doc string) node.Param {
	return node.Param{Name: "path", Kind: node.String, Literal: true, Doc: "Its address, after `/webhook/`. " + doc}
}

func givenPath(args node.Args) string {
	return strings.Trim(strings.TrimPrefix(args.String("path"), "="), "/ ")
}

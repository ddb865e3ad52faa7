package httprequest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// Two values of the parameter contentType.
const (
	form          = "form-urlencoded"
	multipartForm = "multipart-form-data"
)

const formType = "application/x-www-form-urlencoded"

// part is a field of a multipart body: a JSON value or a value.File.
type part struct {
	name    string
	content any
}

// raw is a body that is sent as it is.
type raw string

func (j *job) readBody() (any, error) {
	if !j.args.Bool("sendBody") {
		return nil, nil
	}
	fields := entries(j.args, "bodyParameters")
	switch kind, specify := j.args.String("contentType"), j.args.String("specifyBody"); {
	case kind == "binaryData":
		return j.file(j.args, "parameters")
	case kind == multipartForm:
		return j.readParts(fields)
	case kind == "raw":
		if list, ok := j.args.Get("body").([]any); ok {
			return raw(value.JSON(list)), nil
		}
		return raw(expr.Readable(j.args.Get("body"))), nil
	case specify == "json":
		return readJSON(j.args, "jsonBody")
	case specify == "string":
		return parseForm(j.args.String("body")), nil
	case kind == form || j.version < 4:
		return j.collect(fields), nil
	}
	o := &value.Object{}
	for _, e := range fields {
		value.ParsePath(e.String("name")).Set(o, e.Get("value"))
	}
	return o, nil
}

func (j *job) file(args node.Args, field string) (value.File, error) {
	f, err := j.call.Input[j.index].Binary.Find(args.String("inputDataFieldName"))
	if err != nil {
		err = fmt.Errorf("%s.inputDataFieldName: %w", field, err)
	}
	return f, err
}

func (j *job) readParts(fields []node.Args) (any, error) {
	parts, places := []part{}, map[string]int{}
	for _, e := range fields {
		p := part{e.String("name"), e.Get("value")}
		if e.String("parameterType") == "formBinaryData" {
			var err error
			if p.content, err = j.file(e, "parameters.bodyParameters"); err != nil {
				return nil, err
			}
		}
		if i, repeated := places[p.name]; repeated && j.version < 4.2 {
			parts[i] = p
		} else {
			places[p.name], parts = len(parts), append(parts, p)
		}
	}
	return parts, nil
}

// parseForm keeps the order of the fields, and a % that escapes nothing.
func parseForm(text string) *value.Object {
	unescape := func(s string) string {
		if plain, err := url.QueryUnescape(s); err == nil {
			return plain
		}
		return strings.ReplaceAll(s, "+", " ")
	}
	o := &value.Object{}
	for pair := range strings.SplitSeq(strings.TrimPrefix(text, "?"), "&") {
		if name, v, _ := strings.Cut(pair, "="); pair != "" {
			o.Set(unescape(name), unescape(v))
		}
	}
	return o
}

// withFields returns body with more fields, in place of any of the same names.
func withFields(body any, fields *value.Object) (any, error) {
	if fields.Len() == 0 {
		return body, nil
	}
	switch body := body.(type) {
	case nil:
		return fields, nil
	case *value.Object:
		return merged(body, fields), nil
	case []part:
		parts := slices.DeleteFunc(slices.Clone(body), func(p part) bool { return fields.Has(p.name) })
		for name, v := range fields.All() {
			parts = append(parts, part{name, v})
		}
		return parts, nil
	}
	return nil, errors.New("fields can be added only to a JSON object or a form")
}

// encodeBody also sets the Content-Type. The author's own stands for JSON and for a
// file, as in n8n.
func (j *job) encodeBody(body any, header http.Header) *outbound.Body {
	own := header.Get("Content-Type")
	switch body := body.(type) {
	case value.File:
		header.Set("Content-Type", cmp.Or(own, body.MIMEType))
		return concatenate(j.call.Blobs, []any{body})
	case []part:
		pieces, contentType := encodeParts(body)
		header.Set("Content-Type", contentType)
		return concatenate(j.call.Blobs, pieces)
	case raw:
		header.Set("Content-Type", cmp.Or(j.args.String("rawContentType"), own, "text/plain"))
		return outbound.Bytes([]byte(body))
	case *value.Object:
		if j.args.String("contentType") == form || own == formType {
			header.Set("Content-Type", formType)
			return outbound.Bytes([]byte(encodeForm(body, "indices")))
		}
	}
	header.Set("Content-Type", cmp.Or(own, "application/json"))
	return outbound.Bytes([]byte(value.JSON(body)))
}

// encodeParts returns a multipart body as text and the files between it.
func encodeParts(parts []part) (pieces []any, contentType string) {
	var text bytes.Buffer
	w := multipart.NewWriter(&text)
	for _, p := range parts {
		disposition := `form-data; name="` + quote(p.name) + `"`
		f, isFile := p.content.(value.File)
		if !isFile {
			content, _ := w.CreatePart(textproto.MIMEHeader{"Content-Disposition": {disposition}}) // a buffer does not fail
			_, _ = io.WriteString(content, expr.Readable(p.content))
			continue
		}
		_, _ = w.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {disposition + `; filename="` + quote(cmp.Or(f.Name, "file")) + `"`},
			"Content-Type":        {strings.Join(strings.Fields(f.MIMEType), " ")},
		})
		pieces = append(pieces, text.String(), f)
		text.Reset()
	}
	_ = w.Close()
	return append(pieces, text.String()), w.FormDataContentType()
}

// quote writes a name in a part's header, much as browsers do.
func quote(name string) string {
	var b strings.Builder
	for _, r := range name {
		if r == '"' || r == '\\' || r < ' ' || r == 0x7f {
			fmt.Fprintf(&b, "%%%02X", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// concatenate returns a body of strings and files. It streams the files, and still
// has a length, which many servers insist on.
func concatenate(blobs blob.Store, pieces []any) *outbound.Body {
	body := &outbound.Body{Open: func() (io.ReadCloser, error) {
		var readers []io.Reader
		var all joined
		for _, piece := range pieces {
			f, isFile := piece.(value.File)
			if !isFile {
				readers = append(readers, strings.NewReader(piece.(string)))
				continue
			}
			content, err := blobs.Open(f.ID)
			if err != nil {
				return nil, errors.Join(err, all.Close())
			}
			readers, all.files = append(readers, content), append(all.files, content)
		}
		all.Reader = io.MultiReader(readers...)
		return all, nil
	}}
	for _, piece := range pieces {
		if f, isFile := piece.(value.File); isFile {
			body.Size += f.Size
		} else {
			body.Size += int64(len(piece.(string)))
		}
	}
	return body
}

type joined struct {
	io.Reader
	files []io.Closer
}

func (j joined) Close() (err error) {
	for _, f := range j.files {
		err = errors.Join(err, f.Close())
	}
	return err
}

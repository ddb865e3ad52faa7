package httprequest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// These are the values of the parameter contentType for the two kinds of form.
const (
	formContent      = "form-urlencoded"
	multipartContent = "multipart-form-data"
)

const formMediaType = "application/x-www-form-urlencoded"

// rawBody is a body that is sent as it is.
type rawBody string

// readBody returns the body for a [draft].
func (j *job) readBody() (any, error) {
	if !j.args.Bool("sendBody") {
		return nil, nil
	}
	pairs := readPairs(j.args, "bodyParameters")
	contentType := j.args.String("contentType")
	switch contentType {
	case "binaryData":
		return j.inputFile(j.args, "parameters")
	case multipartContent:
		return j.readFormParts(pairs)
	case "raw":
		return toRawBody(j.args.Get("body")), nil
	}
	switch j.args.String("specifyBody") {
	case "json":
		return readJSON(j.args, "jsonBody")
	case "string":
		return parseForm(j.args.String("body")), nil
	}
	if contentType == formContent || j.version < 4 {
		return j.pairsToObject(pairs), nil
	}
	return pairsToNestedObject(pairs), nil
}

func toRawBody(v any) rawBody {
	if list, isList := v.([]any); isList {
		return rawBody(value.JSON(list))
	}
	return rawBody(expr.Readable(v))
}

// pairsToNestedObject reads each name as a path, so that a.b is b inside a.
func pairsToNestedObject(pairs []node.Args) *value.Object {
	object := &value.Object{}
	for _, pair := range pairs {
		value.ParsePath(pair.String("name")).Set(object, pair.Get("value"))
	}
	return object
}

// inputFile returns the input item's file that args names. The path of args is for the error.
func (j *job) inputFile(args node.Args, path string) (value.File, error) {
	file, err := j.call.Input[j.index].Binary.Find(args.String("inputDataFieldName"))
	if err != nil {
		return value.File{}, fmt.Errorf("%s.inputDataFieldName: %w", path, err)
	}
	return file, nil
}

// readFormParts reads the fields of a multipart body. Before version 4.2, a field replaces an
// earlier one of the same name.
func (j *job) readFormParts(pairs []node.Args) ([]formPart, error) {
	parts := []formPart{}
	indexByName := map[string]int{}
	for _, pair := range pairs {
		part := formPart{name: pair.String("name"), content: pair.Get("value")}
		if pair.String("parameterType") == "formBinaryData" {
			file, err := j.inputFile(pair, "parameters.bodyParameters")
			if err != nil {
				return nil, err
			}
			part.content = file
		}
		if i, repeated := indexByName[part.name]; repeated && j.version < 4.2 {
			parts[i] = part
			continue
		}
		indexByName[part.name] = len(parts)
		parts = append(parts, part)
	}
	return parts, nil
}

// withFields returns a body with more fields, which replace any that have the same names.
func withFields(body any, fields *value.Object) (any, error) {
	if fields.Len() == 0 {
		return body, nil
	}
	switch body := body.(type) {
	case nil:
		return fields, nil
	case *value.Object:
		return merged(body, fields), nil
	case []formPart:
		parts := slices.DeleteFunc(slices.Clone(body), func(part formPart) bool { return fields.Has(part.name) })
		for name, v := range fields.All() {
			parts = append(parts, formPart{name: name, content: v})
		}
		return parts, nil
	}
	return nil, errors.New("fields can be added only to a JSON object or a form")
}

// encodeBody returns a draft's body as it is sent, and sets the Content-Type header to match. As in
// n8n, a Content-Type that the author has set is kept for JSON and for a file, but not for a form.
func (j *job) encodeBody(body any, header http.Header) *outbound.Body {
	authorsType := header.Get("Content-Type")
	switch body := body.(type) {
	case value.File:
		header.Set("Content-Type", cmp.Or(authorsType, body.MIMEType))
		return streamChunks(j.call.Blobs, []chunk{{file: &body}})
	case []formPart:
		chunks, contentType := encodeMultipart(body)
		header.Set("Content-Type", contentType)
		return streamChunks(j.call.Blobs, chunks)
	case rawBody:
		header.Set("Content-Type", cmp.Or(j.args.String("rawContentType"), authorsType, "text/plain"))
		return outbound.Bytes([]byte(body))
	case *value.Object:
		if j.args.String("contentType") == formContent || authorsType == formMediaType {
			header.Set("Content-Type", formMediaType)
			return outbound.Bytes([]byte(encodeForm(body, "indices")))
		}
	}
	header.Set("Content-Type", cmp.Or(authorsType, "application/json"))
	return outbound.Bytes([]byte(value.JSON(body)))
}

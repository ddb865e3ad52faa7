package trigger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// maxParts is how many fields and files a multipart body may have.
const maxParts = 1000

// readBody returns a request's body as JSON, and the files in it. Its errors are the caller's fault.
func readBody(header http.Header, content []byte, options node.Args) (body any, uploads []any, err error) {
	// Both headers are optional. A body without a media type is taken as a file.
	mediaType, typeParameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	_, disposition, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
	field := options.String("binaryPropertyName")
	asFile := func() []any {
		return []any{newUpload(cmp.Or(field, "data"), mediaType, disposition["filename"], content)}
	}
	switch {
	case len(content) == 0:
		return &value.Object{}, nil, nil
	case mediaType == "multipart/form-data":
		return readParts(multipart.NewReader(bytes.NewReader(content), typeParameters["boundary"]), field)
	case options.Bool("binaryData"):
		return &value.Object{}, asFile(), nil
	case mediaType == "application/json" || strings.HasSuffix(mediaType, "+json"):
		body, err = parseJSON(content)
		if err != nil {
			return nil, nil, err
		}
	case mediaType == "application/x-www-form-urlencoded":
		body = parseForm(string(content))
	case mediaType == "text/plain" || strings.HasSuffix(mediaType, "xml"):
		body = validUTF8(string(content))
	default:
		return &value.Object{}, asFile(), nil
	}
	if options.Bool("rawBody") {
		uploads = []any{newUpload("data", mediaType, "", content)}
	}
	return body, uploads, nil
}

func parseJSON(content []byte) (any, error) {
	parsed, err := value.Parse(validUTF8(strings.TrimPrefix(string(content), "\uFEFF")))
	if err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	return parsed, nil
}

// readParts reads a multipart body. Each file is named after its form field, or after the prefix
// if there is one. Files that would share a name, and all files under a prefix, are numbered from 0.
func readParts(parts *multipart.Reader, prefix string) (body any, uploads []any, err error) {
	form := &value.Object{}
	filesByField := map[string][]*value.Object{}
	for range maxParts + 1 {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the body was cut short.
			return form, uploads, nil
		}
		if err != nil {
			return nil, nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, nil, err
		}
		if part.FileName() == "" {
			addFormField(form, validUTF8(part.FormName()), validUTF8(string(content)))
			continue
		}

		field := validUTF8(cmp.Or(prefix, strings.TrimSuffix(part.FormName(), "[]")))
		file := newUpload(field, part.Header.Get("Content-Type"), part.FileName(), content)
		uploads = append(uploads, file)
		number := len(filesByField[field])
		filesByField[field] = append(filesByField[field], file)
		if prefix != "" || number > 0 {
			filesByField[field][0].Set("field", field+"0")
			file.Set("field", fmt.Sprint(field, number))
		}
	}
	return nil, nil, fmt.Errorf("it has more than %d parts", maxParts)
}

// newUpload returns a file of a request as a part of the trigger's input. That way it is stored
// with the execution, and becomes binary data on whichever worker runs the trigger's step.
func newUpload(field, mediaType, name string, content []byte) *value.Object {
	return value.NewObject(
		"field", validUTF8(field),
		"mimeType", validUTF8(mediaType),
		"fileName", validUTF8(name),
		"data", base64.StdEncoding.EncodeToString(content),
	)
}

// storeUploads turns what [newUpload] has made into an item's binary data.
func storeUploads(ctx context.Context, blobs blob.Store, uploads []node.Args) (value.Binary, error) {
	var files value.Binary
	for _, upload := range uploads {
		file := value.File{Field: upload.String("field"), MIMEType: upload.String("mimeType"), Name: upload.String("fileName")}
		content := base64.NewDecoder(base64.StdEncoding, strings.NewReader(upload.String("data")))
		stored, err := blobs.Put(ctx, file, content)
		if err != nil {
			return nil, err
		}
		files = files.With(stored)
	}
	return files, nil
}

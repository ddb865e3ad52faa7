package httprequest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/textproto"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// formPart is a field of a multipart body.
type formPart struct {
	name string
	// content is a JSON value or a value.File.
	content any
}

// chunk is a piece of a body: some text, followed by a file unless that is nil.
type chunk struct {
	text string
	file *value.File
}

// encodeMultipart returns a multipart body without reading its files. It ignores the writer's
// errors, because writing to a buffer cannot fail.
func encodeMultipart(parts []formPart) (chunks []chunk, contentType string) {
	var text bytes.Buffer
	writer := multipart.NewWriter(&text)
	for _, part := range parts {
		disposition := "form-data; name=" + quotePartName(part.name)
		file, isFile := part.content.(value.File)
		if !isFile {
			content, _ := writer.CreatePart(textproto.MIMEHeader{"Content-Disposition": {disposition}})
			_, _ = io.WriteString(content, expr.Readable(part.content))
			continue
		}
		oneLineType := strings.Join(strings.Fields(file.MIMEType), " ")
		_, _ = writer.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {disposition + "; filename=" + quotePartName(cmp.Or(file.Name, "file"))},
			"Content-Type":        {oneLineType},
		})
		chunks = append(chunks, chunk{text: text.String(), file: &file})
		text.Reset()
	}
	_ = writer.Close()
	chunks = append(chunks, chunk{text: text.String()})
	return chunks, writer.FormDataContentType()
}

// quotePartName quotes a name for a part's header. Like browsers, it escapes with %XX.
func quotePartName(name string) string {
	var b strings.Builder
	for _, r := range name {
		if r == '"' || r == '\\' || isControl(r) {
			fmt.Fprintf(&b, "%%%02X", r)
		} else {
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}

// streamChunks returns a body that reads its files only as it is sent. Its length is known
// beforehand all the same, because many servers insist on that.
func streamChunks(blobs blob.Store, chunks []chunk) *outbound.Body {
	var size int64
	for _, c := range chunks {
		size += int64(len(c.text))
		if c.file != nil {
			size += c.file.Size
		}
	}
	return &outbound.Body{Size: size, Open: func() (io.ReadCloser, error) { return openChunks(blobs, chunks) }}
}

func openChunks(blobs blob.Store, chunks []chunk) (io.ReadCloser, error) {
	var readers []io.Reader
	var body chunkReader
	for _, c := range chunks {
		readers = append(readers, strings.NewReader(c.text))
		if c.file == nil {
			continue
		}
		file, err := blobs.Open(c.file.ID)
		if err != nil {
			return nil, errors.Join(err, body.Close())
		}
		readers = append(readers, file)
		body.files = append(body.files, file)
	}
	body.Reader = io.MultiReader(readers...)
	return body, nil
}

// chunkReader reads chunks one after another. Closing it closes their files.
type chunkReader struct {
	io.Reader
	files []io.Closer
}

func (r chunkReader) Close() error {
	var errs []error
	for _, file := range r.files {
		errs = append(errs, file.Close())
	}
	return errors.Join(errs...)
}

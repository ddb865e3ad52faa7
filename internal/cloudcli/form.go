package cloudcli

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
)

// Form is a multipart request body. Its files are streamed, and can be read again if the request
// has to be repeated with a new token.
type Form struct {
	Fields [][2]string // names and values
	Files  []Upload
}

// Upload is one file of a form.
type Upload struct {
	Field, Name, MIMEType string
	Content               io.ReaderAt
	Size                  int64
}

// attach makes the form the body of req, with its exact length.
func (f *Form) attach(req *http.Request) {
	// The body is a sequence of readers, so that the files need not be held in memory. Only the
	// text between the files goes through the multipart writer. Its errors are ignored, because
	// writing to a buffer cannot fail.
	var text bytes.Buffer
	var pieces []io.Reader
	w := multipart.NewWriter(&text)
	flush := func() {
		pieces = append(pieces, bytes.NewReader(bytes.Clone(text.Bytes())))
		req.ContentLength += int64(text.Len())
		text.Reset()
	}
	for _, field := range f.Fields {
		_ = w.WriteField(field[0], field[1])
	}
	for _, file := range f.Files {
		_, _ = w.CreatePart(file.header())
		flush()
		pieces = append(pieces, io.NewSectionReader(file.Content, 0, file.Size))
		req.ContentLength += file.Size
	}
	_ = w.Close()
	flush()
	req.Body = io.NopCloser(io.MultiReader(pieces...))
	req.Header.Set("Content-Type", w.FormDataContentType())
}

// header returns the headers of a file's part. A name that is not ASCII is written as filename*,
// because the server reads a plain filename as Latin-1.
func (u Upload) header() textproto.MIMEHeader {
	mimeType, _, err := mime.ParseMediaType(u.MIMEType)
	if err != nil {
		mimeType = "application/octet-stream"
	}
	return textproto.MIMEHeader{
		"Content-Disposition": {mime.FormatMediaType("form-data", map[string]string{"name": u.Field, "filename": u.Name})},
		"Content-Type":        {mimeType},
	}
}

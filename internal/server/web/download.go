package web

import (
	"mime"
	"net/http"
	"path"

	"github.com/nightherd-dev/nightherd/internal/node/transcript"
)

// sendFile answers with one of an execution's files.
func (s *Site) sendFile(r *request) error {
	e, err := s.findExecution(r)
	if err != nil {
		return err
	}
	name := r.FormValue("name")
	return s.sendFileAs(r, e.ID, name, path.Base(name))
}

// sendFileAs answers with one of an execution's files, which a browser saves under another name.
func (s *Site) sendFileAs(r *request, executionID, name, savedAs string) error {
	response := &download{ResponseWriter: r.response, fileName: savedAs}
	err := s.Executions.File(r.Context(), response, executionID, name)
	if err != nil && response.begun {
		// This cuts the connection, so that the part that has been sent is not taken for the whole file.
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		return err
	}
	if !response.begun {
		response.begin(nil) // The file is empty.
	}
	return nil
}

// download is a response that chooses its headers by its first bytes. A picture is shown in the browser.
// Anything else is saved, since a browser could run it as a page.
type download struct {
	http.ResponseWriter
	fileName string
	begun    bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.begun {
		d.begin(p)
	}
	return d.ResponseWriter.Write(p)
}

func (d *download) begin(firstBytes []byte) {
	d.begun = true
	header := d.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	if mediaType := http.DetectContentType(firstBytes); transcript.IsPicture(mediaType) {
		header.Set("Content-Type", mediaType)
		return
	}
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.fileName}))
}

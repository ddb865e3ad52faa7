package blob

import (
	"cmp"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// sniffBytes is how much of the content [http.DetectContentType] looks at.
const sniffBytes = 512

// usualTypes pairs extensions with media types. It comes before the host's own
// table, which lacks some, differs between hosts and has no order of preference.
var usualTypes = [][2]string{
	{"txt", "text/plain"}, {"md", "text/markdown"}, {"yaml", "text/yaml"}, {"yml", "text/yaml"}, {"csv", "text/csv"},
	{"html", "text/html"}, {"json", "application/json"}, {"xml", "application/xml"}, {"pdf", "application/pdf"},
	{"zip", "application/zip"}, {"gz", "application/gzip"}, {"jpg", "image/jpeg"}, {"png", "image/png"},
	{"gif", "image/gif"}, {"webp", "image/webp"}, {"svg", "image/svg+xml"},
}

// identify fills in the media type and the extension of f, where they are missing.
func identify(f value.File, head []byte) value.File {
	if extension := path.Ext(f.Name); f.Extension == "" && len(extension) > 1 && extension != f.Name {
		f.Extension = extension[1:]
	}
	for _, usual := range usualTypes {
		if f.MIMEType == "" && strings.EqualFold(f.Extension, usual[0]) {
			f.MIMEType = usual[1]
		}
	}
	if f.MIMEType == "" {
		f.MIMEType, _, _ = strings.Cut(cmp.Or(mime.TypeByExtension("."+f.Extension), http.DetectContentType(head)), ";")
	}
	for _, usual := range usualTypes {
		if f.Extension == "" && f.Name == "" && f.MIMEType == usual[1] {
			f.Extension = usual[0]
		}
	}
	return f
}

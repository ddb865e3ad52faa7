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
var usualTypes = []struct{ extension, mediaType string }{
	{"txt", "text/plain"}, {"md", "text/markdown"}, {"yaml", "text/yaml"}, {"yml", "text/yaml"}, {"csv", "text/csv"},
	{"html", "text/html"}, {"json", "application/json"}, {"xml", "application/xml"}, {"pdf", "application/pdf"},
	{"zip", "application/zip"}, {"gz", "application/gzip"}, {"jpg", "image/jpeg"}, {"png", "image/png"},
	{"gif", "image/gif"}, {"webp", "image/webp"}, {"svg", "image/svg+xml"},
}

// identify fills in the media type and the extension of f, where they are missing. head is the start of its content.
func identify(f value.File, head []byte) value.File {
	if f.Extension == "" {
		f.Extension = extensionOfName(f.Name)
	}
	if f.MIMEType == "" {
		f.MIMEType = mediaTypeOf(f.Extension, head)
	}
	if f.Extension == "" && f.Name == "" {
		f.Extension = extensionOfType(f.MIMEType)
	}
	return f
}

// extensionOfName returns the extension without its dot. A name such as .gitignore has none.
func extensionOfName(name string) string {
	extension := path.Ext(name)
	if extension == name {
		return ""
	}
	return strings.TrimPrefix(extension, ".")
}

// mediaTypeOf goes by the extension if that is known, and otherwise by the content.
func mediaTypeOf(extension string, head []byte) string {
	for _, usual := range usualTypes {
		if strings.EqualFold(extension, usual.extension) {
			return usual.mediaType
		}
	}
	withParameters := cmp.Or(mime.TypeByExtension("."+extension), http.DetectContentType(head))
	mediaType, _, _ := strings.Cut(withParameters, ";")
	return mediaType
}

func extensionOfType(mediaType string) string {
	for _, usual := range usualTypes {
		if mediaType == usual.mediaType {
			return usual.extension
		}
	}
	return ""
}

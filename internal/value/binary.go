package value

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/suggest"
)

// File is one piece of an item's binary data. It only refers to its content,
// which is on disk.
type File struct {
	// Field is its name within the item, such as "data".
	Field string
	// ID names the content in the execution's blob store.
	ID   string
	Size int64

	MIMEType string
	// Name, Extension and Directory describe the file that the content came from. Each may be empty.
	Name, Extension, Directory string
}

// Binary is the files of one item, in order. Like a JSON value, it is shared and
// never changed.
type Binary []File

// Find returns the file in a field.
func (b Binary) Find(field string) (File, error) {
	fields := make([]string, len(b))
	for i, f := range b {
		if f.Field == field {
			return f, nil
		}
		fields[i] = f.Field
	}
	return File{}, fmt.Errorf("the item has no binary field %q%s", field, suggest.Hint(field, fields))
}

// With returns the files with f added, in place of any other in its field.
func (b Binary) With(f File) Binary {
	if i := slices.IndexFunc(b, func(old File) bool { return old.Field == f.Field }); i >= 0 {
		return slices.Concat(b[:i], Binary{f}, b[i+1:])
	}
	return append(slices.Clip(b), f)
}

// Describe returns what n8n's $binary holds: each file's description, by field.
func (b Binary) Describe() *Object {
	o := &Object{}
	for _, f := range b {
		o.Set(f.Field, f.Describe())
	}
	return o
}

// Describe returns the file's properties, under n8n's names. Those that are empty are left out.
func (f File) Describe() *Object {
	o := &Object{}
	setUnlessEmpty := func(key, text string) {
		if text != "" {
			o.Set(key, text)
		}
	}
	setUnlessEmpty("mimeType", f.MIMEType)
	setUnlessEmpty("fileType", f.kind())
	setUnlessEmpty("fileName", f.Name)
	setUnlessEmpty("directory", f.Directory)
	setUnlessEmpty("fileExtension", f.Extension)
	o.Set("fileSize", readableSize(f.Size))
	o.Set("bytes", Int(f.Size))
	o.Set("id", f.ID)
	return o
}

// kind returns n8n's coarse class of the file's media type, such as "image", or "".
func (f File) kind() string {
	family, subtype, _ := strings.Cut(f.MIMEType, "/")
	switch f.MIMEType {
	case "application/json", "application/pdf", "text/html":
		return subtype
	case "application/javascript":
		return "text"
	}
	switch family {
	case "image", "audio", "video", "text":
		return family
	}
	return ""
}

// readableSize writes three digits and a decimal unit, as in "1.04 kB".
func readableSize(bytes int64) string {
	amount, unit := float64(bytes), "B"
	for _, larger := range []string{"kB", "MB", "GB", "TB"} {
		if amount >= 1000 {
			amount /= 1000
			unit = larger
		}
	}
	rounded := Number(strconv.FormatFloat(amount, 'g', 3, 64))
	return string(Float(rounded.Float())) + " " + unit
}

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

	MIMEType                   string
	Name, Extension, Directory string // each may be empty
}

// Binary is the files of one item, in order. Like a JSON value, it is shared and
// never changed.
type Binary []File

// Find returns the file in a field.
func (b Binary) Find(field string) (File, error) {
	fields := make([]string, len(b))
	for i, f := range b {
		if fields[i] = f.Field; f.Field == field {
			return f, nil
		}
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

// Describe returns the file's properties, under n8n's names.
func (f File) Describe() *Object {
	o := &Object{}
	for _, p := range [][2]string{
		{"mimeType", f.MIMEType}, {"fileType", f.kind()}, {"fileName", f.Name}, {"directory", f.Directory},
		{"fileExtension", f.Extension}, {"fileSize", readableSize(f.Size)},
	} {
		if p[1] != "" {
			o.Set(p[0], p[1])
		}
	}
	o.Merge(NewObject("bytes", Int(f.Size), "id", f.ID))
	return o
}

// kind is n8n's coarse class of a media type, or "".
func (f File) kind() string {
	switch family, subtype, _ := strings.Cut(f.MIMEType, "/"); {
	case f.MIMEType == "application/json", f.MIMEType == "application/pdf", f.MIMEType == "text/html":
		return subtype
	case f.MIMEType == "application/javascript":
		return "text"
	case family == "image", family == "audio", family == "video", family == "text":
		return family
	}
	return ""
}

// readableSize writes three digits and a decimal unit, as in "1.04 kB".
func readableSize(bytes int64) string {
	amount, unit := float64(bytes), "B"
	for _, larger := range []string{"kB", "MB", "GB", "TB"} {
		if amount >= 1000 {
			amount, unit = amount/1000, larger
		}
	}
	amount, _ = strconv.ParseFloat(strconv.FormatFloat(amount, 'g', 3, 64), 64) // it has just been written
	return string(Float(amount)) + " " + unit
}

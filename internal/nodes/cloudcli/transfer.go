package cloudcli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// uploadLimits describes what one upload route accepts.
type uploadLimits struct {
	formField string
	maxFiles  int
	maxMiB    int      // for each file
	mimeTypes []string // nil if any type is accepted
}

var (
	imageTypes = []string{"image/jpeg", "image/png", "image/gif", "image/webp", "image/svg+xml"}

	chatFiles    = uploadLimits{formField: "files", maxFiles: 10, maxMiB: 10}
	chatImages   = uploadLimits{formField: "images", maxFiles: 5, maxMiB: 5, mimeTypes: imageTypes}
	projectFiles = uploadLimits{formField: "files", maxFiles: 20, maxMiB: 200}
)

// param describes the parameter that chooses the files to upload.
func (l uploadLimits) param() param {
	const doc = "The binary fields of the item, separated by commas, or `*` for all: up to %d files of %d MiB."
	return text(UploadParam, fmt.Sprintf(doc, l.maxFiles, l.maxMiB)).withDefault("data").notForwarded()
}

// check is the check of an operation that only uploads files.
func (l uploadLimits) check(s *step) error {
	_, err := s.requiredFiles(l)
	return err
}

// enforce refuses files that the route would not accept.
func (l uploadLimits) enforce(files []value.File) error {
	if len(files) > l.maxFiles {
		return fmt.Errorf("there are %d files, and the server takes %d at a time", len(files), l.maxFiles)
	}
	maxBytes := int64(l.maxMiB) << 20
	for _, f := range files {
		if f.Size > maxBytes {
			return fmt.Errorf("%s has %d bytes, and the server takes %d MiB (%d)", f.Name, f.Size, l.maxMiB, maxBytes)
		}
		if l.mimeTypes != nil && !slices.Contains(l.mimeTypes, f.MIMEType) {
			return fmt.Errorf("%s is %s, and the server takes only %s", f.Name, f.MIMEType, strings.Join(l.mimeTypes, ", "))
		}
	}
	return nil
}

// requiredFiles is like [step.filesToUpload], but fails if there are no files.
func (s *step) requiredFiles(limits uploadLimits) ([]value.File, error) {
	files, err := s.filesToUpload(limits)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("parameters.%s: the item has no binary data", UploadParam)
	}
	return files, nil
}

// filesToUpload returns the files that the step uploads, each with a name. It fails if they are
// not within the limits.
func (s *step) filesToUpload(limits uploadLimits) ([]value.File, error) {
	files, err := selectFiles(s.call.Input[s.index].Binary, s.args.String(UploadParam))
	if err != nil {
		return nil, fmt.Errorf("parameters.%s: %w", UploadParam, err)
	}
	for i, f := range files {
		files[i].Name = baseName(cmp.Or(f.Name, withExtension(f.Field, f.Extension)))
	}
	if err := limits.enforce(files); err != nil {
		return nil, fmt.Errorf("parameters.%s: %w", UploadParam, err)
	}
	return files, nil
}

// selectFiles returns the files in the given binary fields, which are separated by commas. A * selects all of them.
func selectFiles(binary value.Binary, fields string) ([]value.File, error) {
	var files []value.File
	for field := range strings.SplitSeq(fields, ",") {
		field = strings.TrimSpace(field)
		switch field {
		case "":
			continue
		case "*":
			files = append(files, binary...)
		default:
			f, err := binary.Find(field)
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

// upload sends r as a multipart form, and streams the files into it from the disk. The fields of
// r's body become the other fields of the form.
func (s *step) upload(ctx context.Context, r api.Request, formField string, files []value.File) (any, error) {
	form := &api.Form{}
	for name, v := range r.Body.All() {
		form.Fields = append(form.Fields, [2]string{name, formText(v)})
	}
	for _, f := range files {
		content, err := s.call.Blobs.Open(f.ID)
		if err != nil {
			return nil, err
		}
		defer content.Close()
		form.Files = append(form.Files, api.Upload{Field: formField, Name: f.Name, MIMEType: f.MIMEType, Content: content, Size: f.Size})
	}
	r.Body = nil
	r.Form = form
	return s.client.JSON(ctx, r)
}

// withSlashes replaces the backslashes in a path on the server, which may run on Windows.
func withSlashes(serverPath string) string { return strings.ReplaceAll(serverPath, `\`, "/") }

func baseName(serverPath string) string { return path.Base(withSlashes(serverPath)) }

// withExtension appends an extension to a name, unless the extension is empty.
func withExtension(name, extension string) string { return strings.TrimSuffix(name+"."+extension, ".") }

func downloadParam() param {
	return text(DownloadParam, "The binary field to put the file in.").withDefault("data").notForwarded()
}

const downloadFields = "fileName mimeType bytes"

// download streams the reply to the disk, and returns it as binary data. The file is named after
// the parameter "path".
func download(ctx context.Context, s *step) ([]value.Item, error) {
	content, mimeType, err := s.client.Download(ctx, s.request())
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if mimeType == "application/octet-stream" {
		mimeType = "" // The blob store may find a better type from the name or the content.
	}
	f := value.File{Field: s.args.String(DownloadParam), Name: baseName(s.args.String("path")), MIMEType: mimeType}
	f, err = s.call.Blobs.Put(ctx, f, content)
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", f.Name, err)
	}
	fields := value.NewObject("fileName", f.Name, "mimeType", f.MIMEType, "bytes", value.Int(f.Size))
	return []value.Item{{JSON: fields, Binary: value.Binary{f}}}, nil
}

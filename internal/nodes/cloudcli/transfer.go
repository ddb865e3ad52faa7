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

// allowance is what one upload route takes.
type allowance struct {
	formField  string
	files, mib int
	types      []string // nil for any
}

var (
	chatFiles    = allowance{formField: "files", files: 10, mib: 10}
	chatImages   = allowance{formField: "images", files: 5, mib: 5, types: []string{"image/jpeg", "image/png", "image/gif", "image/webp", "image/svg+xml"}}
	projectFiles = allowance{formField: "files", files: 20, mib: 200}
)

func (a allowance) param() param {
	return text(UploadParam, fmt.Sprintf("The binary fields of the item, separated by commas, or `*` for all: up to %d files of %d MiB.", a.files, a.mib)).or("data").own()
}

func (a allowance) check(s *step) error {
	files, err := s.uploads(a)
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("parameters.%s: the item has no binary data", UploadParam)
	}
	return err
}

// uploads returns the files that the step is to upload, each with a name, if the
// route takes them.
func (s *step) uploads(a allowance) (files []value.File, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("parameters.%s: %w", UploadParam, err)
		}
	}()
	binary := s.call.Input[s.index].Binary
	for field := range strings.SplitSeq(s.args.String(UploadParam), ",") {
		if field = strings.TrimSpace(field); field == "*" {
			files = append(files, binary...)
		} else if field != "" {
			f, err := binary.Find(field)
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	if len(files) > a.files {
		return nil, fmt.Errorf("there are %d files, and the server takes %d at a time", len(files), a.files)
	}
	for i := range files {
		f := &files[i]
		f.Name = baseName(cmp.Or(f.Name, strings.TrimSuffix(f.Field+"."+f.Extension, ".")))
		if f.Size > int64(a.mib)<<20 {
			return nil, fmt.Errorf("%s has %d bytes, and the server takes %d MiB (%d)", f.Name, f.Size, a.mib, a.mib<<20)
		}
		if a.types != nil && !slices.Contains(a.types, f.MIMEType) {
			return nil, fmt.Errorf("%s is %s, and the server takes only %s", f.Name, f.MIMEType, strings.Join(a.types, ", "))
		}
	}
	return files, nil
}

// upload streams files from the disk as the form of r, whose body becomes the
// form's fields.
func (s *step) upload(ctx context.Context, r api.Request, a allowance, files []value.File) (any, error) {
	r.Form = &api.Form{}
	for name, v := range r.Body.All() {
		r.Form.Fields = append(r.Form.Fields, [2]string{name, formText(v)})
	}
	r.Body = nil
	for _, f := range files {
		content, err := s.call.Blobs.Open(f.ID)
		if err != nil {
			return nil, err
		}
		defer content.Close()
		r.Form.Files = append(r.Form.Files, api.Upload{Field: a.formField, Name: f.Name, MIMEType: f.MIMEType, Content: content, Size: f.Size})
	}
	return s.client.JSON(ctx, r)
}

// slashed writes a path of the server's, which may run on Windows, with slashes.
func slashed(serverPath string) string { return strings.ReplaceAll(serverPath, `\`, "/") }

func baseName(serverPath string) string { return path.Base(slashed(serverPath)) }

func downloadParam() param {
	return text(DownloadParam, "The binary field to put the file in.").or("data").own()
}

const downloadFields = "fileName mimeType bytes"

// download returns an action that streams the reply to the disk. The file is named
// after a parameter.
func download(nameParam string) action {
	return func(ctx context.Context, s *step) ([]value.Item, error) {
		content, mimeType, err := s.client.Download(ctx, s.request())
		if err != nil {
			return nil, err
		}
		defer content.Close()
		if mimeType == "application/octet-stream" {
			mimeType = "" // the name or the content may say more
		}
		f := value.File{Field: s.args.String(DownloadParam), Name: baseName(s.args.String(nameParam)), MIMEType: mimeType}
		if f, err = s.call.Blobs.Put(ctx, f, content); err != nil {
			return nil, fmt.Errorf("download %s: %w", f.Name, err)
		}
		return []value.Item{{JSON: value.NewObject("fileName", f.Name, "mimeType", f.MIMEType, "bytes", value.Int(f.Size)), Binary: value.Binary{f}}}, nil
	}
}

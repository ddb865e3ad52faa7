package cloudcli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	assetFiles       = "/api/assets/files"
	descriptorFields = "name path size mimeType"
)

func attachmentOperations() []operation {
	upload := func(a allowance) action {
		return func(ctx context.Context, s *step) ([]value.Item, error) {
			stored, err := store(ctx, s, s.request(), a)
			if err != nil {
				return nil, err
			}
			return s.items(stored)
		}
	}
	return []operation{{
		name: "upload", summary: "Stores files for later messages.",
		doc:   "The items are what `attachments` of `conversation send` takes. The server has no way to delete them.",
		route: "POST " + assetFiles, gives: descriptorFields, slow: true,
		params: []param{chatFiles.param()},
		check:  chatFiles.check,
		run:    upload(chatFiles),
	}, {
		name: "uploadImages", summary: "Stores JPEG, PNG, GIF, WebP or SVG images for later messages.",
		route: "POST /api/assets/images", gives: descriptorFields, slow: true,
		params: []param{chatImages.param()},
		check:  chatImages.check,
		run:    upload(chatImages),
	}, {
		name: "download", summary: "Fetches a stored file or image.",
		route: "GET " + assetFiles, gives: downloadFields, slow: true,
		params: []param{text("path", "The `path` that uploading gave, or its last part.").required().own(), downloadParam()},
		check: func(s *step) error {
			s.path = assetPath(s.args.String("path"))
			return nil
		},
		run: download("path"),
	}}
}

// assetPath returns the route that hands out a stored file.
func assetPath(stored string) string {
	return assetFiles + "/" + url.PathEscape(baseName(stored))
}

// store uploads the step's files to the server's asset store, and returns their
// descriptors.
func store(ctx context.Context, s *step, r api.Request, a allowance) ([]any, error) {
	files, err := s.uploads(a)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	for i := range files {
		// The server would store such a name, and then refuse to hand it out.
		for strings.Contains(files[i].Name, "..") {
			files[i].Name = strings.ReplaceAll(files[i].Name, "..", ".")
		}
	}
	reply, err := s.upload(ctx, r, a, files)
	stored := slices.Concat(api.List(reply, "attachments"), api.List(reply, "images"))
	if err == nil && len(stored) != len(files) {
		err = fmt.Errorf("the server stored %d of %d files", len(stored), len(files))
	}
	return stored, err
}

// attach returns the descriptors of all that goes with a message, uploading what is
// new.
func attach(ctx context.Context, s *step) ([]any, error) {
	if err := checkStored(ctx, s); err != nil {
		return nil, err
	}
	uploaded, err := store(ctx, s, api.Request{Method: http.MethodPost, Path: assetFiles}, chatFiles)
	return append(append([]any{}, s.args.List("attachments")...), uploaded...), err
}

// checkStored refuses the attachments that the server would drop without a word.
func checkStored(ctx context.Context, s *step) error {
	for i, descriptor := range s.args.Objects("attachments") {
		given := slashed(descriptor.String("path"))
		if !strings.HasSuffix(path.Dir(given), "/.cloudcli/assets") {
			return fmt.Errorf("parameters.attachments[%d].path: only files that were uploaded can be attached; for one of the project, name it in the message", i)
		}
		content, _, err := s.client.Download(ctx, api.Request{Method: http.MethodGet, Path: assetPath(given)})
		if err != nil {
			return fmt.Errorf("parameters.attachments[%d].path: %w", i, err)
		}
		content.Close()
	}
	return nil
}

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
	storedFileFields = "name path size mimeType"
)

func attachmentOperations() []operation {
	return []operation{{
		name:         "upload",
		summary:      "Stores files for later messages.",
		doc:          "The items are what `attachments` of `conversation send` takes. The server has no way to delete them.",
		route:        "POST " + assetFiles,
		outputFields: storedFileFields,
		slow:         true,
		params:       []param{chatFiles.param()},
		check:        chatFiles.check,
		run:          uploadAttachments(chatFiles),
	}, {
		name:         "uploadImages",
		summary:      "Stores JPEG, PNG, GIF, WebP or SVG images for later messages.",
		route:        "POST /api/assets/images",
		outputFields: storedFileFields,
		slow:         true,
		params:       []param{chatImages.param()},
		check:        chatImages.check,
		run:          uploadAttachments(chatImages),
	}, {
		name:         "download",
		summary:      "Fetches a stored file or image.",
		route:        "GET " + assetFiles,
		outputFields: downloadFields,
		slow:         true,
		params: []param{
			text("path", "The `path` that uploading gave, or its last part.").required().notForwarded(),
			downloadParam(),
		},
		run: downloadAttachment,
	}}
}

func uploadAttachments(limits uploadLimits) action {
	return func(ctx context.Context, s *step) ([]value.Item, error) {
		stored, err := storeAttachments(ctx, s, s.request(), limits)
		if err != nil {
			return nil, err
		}
		return s.items(stored)
	}
}

func downloadAttachment(ctx context.Context, s *step) ([]value.Item, error) {
	s.path = assetPath(s.args.String("path"))
	return download(ctx, s)
}

// assetPath returns the route from which a stored file can be downloaded.
func assetPath(stored string) string {
	return assetFiles + "/" + url.PathEscape(baseName(stored))
}

// storeAttachments uploads the step's files to the server's asset store, and returns the server's
// description of each.
func storeAttachments(ctx context.Context, s *step, r api.Request, limits uploadLimits) ([]any, error) {
	files, err := s.filesToUpload(limits)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	for i := range files {
		// The server would store a file with ".." in its name, but then refuse to serve it.
		for strings.Contains(files[i].Name, "..") {
			files[i].Name = strings.ReplaceAll(files[i].Name, "..", ".")
		}
	}
	reply, err := s.upload(ctx, r, limits.formField, files)
	if err != nil {
		return nil, err
	}
	stored := slices.Concat(api.List(reply, "attachments"), api.List(reply, "images"))
	if len(stored) != len(files) {
		return nil, fmt.Errorf("the server stored %d of %d files", len(stored), len(files))
	}
	return stored, nil
}

// prepareAttachments returns all the attachments of a message: those that were stored earlier, and
// the item's files, which it uploads now. The list is never nil.
func prepareAttachments(ctx context.Context, s *step) ([]any, error) {
	if err := checkStored(ctx, s); err != nil {
		return nil, err
	}
	uploaded, err := storeAttachments(ctx, s, api.Request{Method: http.MethodPost, Path: assetFiles}, chatFiles)
	if err != nil {
		return nil, err
	}
	attachments := append([]any{}, s.args.List("attachments")...)
	return append(attachments, uploaded...), nil
}

// checkStored refuses attachments that are not in the server's asset store. The server would drop them silently.
func checkStored(ctx context.Context, s *step) error {
	for i, attachment := range s.args.Objects("attachments") {
		given := withSlashes(attachment.String("path"))
		if !strings.HasSuffix(path.Dir(given), "/.cloudcli/assets") {
			return fmt.Errorf("parameters.attachments[%d].path: only files that were uploaded can be attached; "+
				"for one of the project, name it in the message", i)
		}
		content, _, err := s.client.Download(ctx, api.Request{Method: http.MethodGet, Path: assetPath(given)})
		if err != nil {
			return fmt.Errorf("parameters.attachments[%d].path: %w", i, err)
		}
		content.Close()
	}
	return nil
}

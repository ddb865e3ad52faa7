package cloudcli

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// screenshotField is the field in which the server sends a screenshot, as a data URL.
const screenshotField = "screenshotDataUrl"

// withScreenshots adds the handling of screenshots to operations whose replies hold browser sessions.
func withScreenshots(operations ...operation) []operation {
	field := text(ScreenshotParam, "The binary field for the session's latest screenshot.").withDefault("screenshot").notForwarded()
	for i := range operations {
		op := &operations[i]
		op.params = append(op.params, field)
		op.run = runBrowserOperation
	}
	return operations
}

// runBrowserOperation sends the request, and moves the screenshots in the reply to binary data.
func runBrowserOperation(ctx context.Context, s *step) ([]value.Item, error) {
	items, err := sendRequest(ctx, s)
	if err != nil {
		return nil, err
	}
	for i := range items {
		item := &items[i]
		item.JSON = flattenSession(item.JSON)
		if s.op.name == "createSession" && api.Text(item.JSON, "status") != "ready" {
			return nil, fmt.Errorf("the server has no browser to start: %s", api.Text(item.JSON, "message"))
		}
		if err := moveScreenshots(ctx, s, item, item.JSON); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// flattenSession puts the session's fields at the top of a result. Some routes nest them under "session".
func flattenSession(result *value.Object) *value.Object {
	session, nested := result.Get("session").(*value.Object)
	if !nested {
		return result
	}
	result.Delete("session")
	session.Merge(result)
	return session
}

// moveScreenshots moves every screenshot in v, which is part of the item's JSON, to the item's binary data.
func moveScreenshots(ctx context.Context, s *step, item *value.Item, v any) error {
	var children []any
	switch v := v.(type) {
	case []any:
		children = v
	case *value.Object:
		if dataURL := api.Text(v, screenshotField); dataURL != "" {
			if err := addScreenshot(ctx, s, item, dataURL); err != nil {
				return fmt.Errorf("the operation was carried out, but its screenshot is lost: %w", err)
			}
		}
		v.Delete(screenshotField)
		for _, member := range v.All() {
			children = append(children, member)
		}
	}
	for _, child := range children {
		if err := moveScreenshots(ctx, s, item, child); err != nil {
			return err
		}
	}
	return nil
}

// addScreenshot stores a screenshot as binary data of the item. From the second one on, the field's
// name ends in a number.
func addScreenshot(ctx context.Context, s *step, item *value.Item, dataURL string) error {
	mimeType, data, ok := strings.Cut(strings.TrimPrefix(dataURL, "data:"), ";base64,")
	if !ok {
		return errors.New("it is not a data URL")
	}
	field := s.args.String(ScreenshotParam)
	if earlier := len(item.Binary); earlier > 0 {
		field = fmt.Sprint(field, earlier+1)
	}
	content := base64.NewDecoder(base64.StdEncoding, strings.NewReader(data))
	file, err := s.call.Blobs.Put(ctx, value.File{Field: field, MIMEType: mimeType}, content)
	if err != nil {
		return err
	}
	file.Name = withExtension("screenshot", file.Extension)
	item.Binary = item.Binary.With(file)
	return nil
}

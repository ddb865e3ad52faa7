package core

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// This file turns what a script returned into items.

// toItem reads one item, which is either {json, binary, pairedItem} or a bare object.
func toItem(ctx context.Context, blobs blob.Store, v any) (value.Item, error) {
	o, ok := v.(*value.Object)
	if !ok {
		const format = "the code returned %s where an item belongs; return an object such as {json: {…}}"
		return value.Item{}, fmt.Errorf(format, value.Describe(v))
	}
	if !o.Has("json") {
		return bareItem(ctx, blobs, o)
	}
	json, ok := o.Get("json").(*value.Object)
	if !ok {
		return value.Item{}, fmt.Errorf("the code returned an item whose json is %s, not an object", value.Describe(o.Get("json")))
	}
	for key := range o.All() {
		if !slices.Contains([]string{"json", "binary", "pairedItem", "error", "index"}, key) {
			return value.Item{}, fmt.Errorf("the code returned an item with %q beside json; put it inside", key)
		}
	}
	binary, err := toBinary(ctx, blobs, o.Get("binary"))
	return value.Item{JSON: json, Binary: binary, From: pairedIndexes(o.Get("pairedItem"))}, err
}

// bareItem makes an item whose JSON is o. If o has an object named binary, that holds the item's files.
func bareItem(ctx context.Context, blobs blob.Store, o *value.Object) (value.Item, error) {
	files, hasFiles := o.Get("binary").(*value.Object)
	if !hasFiles {
		return value.Item{JSON: o}, nil
	}
	json := o.Clone()
	json.Delete("binary")
	binary, err := toBinary(ctx, blobs, files)
	return value.Item{JSON: json, Binary: binary}, err
}

// pairedIndexes reads n8n's pairedItem: 2, {item: 2}, or a list of those.
func pairedIndexes(v any) (indexes []int) {
	switch v := v.(type) {
	case value.Number:
		return []int{int(v.Float())}
	case *value.Object:
		return pairedIndexes(v.Get("item"))
	case []any:
		for _, e := range v {
			indexes = append(indexes, pairedIndexes(e)...)
		}
	}
	return indexes
}

// toBinary reads the binary member of an item that a script returned.
func toBinary(ctx context.Context, blobs blob.Store, v any) (value.Binary, error) {
	files, ok := v.(*value.Object)
	if !ok && v != nil {
		return nil, fmt.Errorf("the code returned an item whose binary is %s, not an object", value.Describe(v))
	}
	var binary value.Binary
	for field, v := range files.All() {
		f, err := toFile(ctx, blobs, field, v)
		if err != nil {
			return nil, fmt.Errorf("the code returned binary.%s: %w", field, err)
		}
		binary = append(binary, f)
	}
	return binary, nil
}

// toFile stores a file's new content, or looks up a file that the script passed on unchanged.
func toFile(ctx context.Context, blobs blob.Store, field string, v any) (value.File, error) {
	o, _ := v.(*value.Object)
	f := expr.DescribedFile(o)
	f.Field = field

	if data, isText := o.Get("data").(string); isText {
		return storeBase64(ctx, blobs, f, data)
	}
	if f.ID == "" || o.Has("data") {
		return f, errors.New(`expected a file of another item, or an object such as {data: "base64…", fileName: "a.txt"}`)
	}
	size, err := blobs.Size(f.ID)
	f.Size = size
	return f, err
}

// storeBase64 accepts what Node's decoder does: either alphabet, with or without padding.
func storeBase64(ctx context.Context, blobs blob.Store, f value.File, data string) (value.File, error) {
	data = strings.TrimRight(data, "=\r\n")
	data = strings.NewReplacer("-", "+", "_", "/").Replace(data)
	f, err := blobs.Put(ctx, f, base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(data)))
	if _, corrupt := errors.AsType[base64.CorruptInputError](err); corrupt {
		return f, errors.New("its data is not base64")
	}
	return f, err
}

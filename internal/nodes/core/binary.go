package core

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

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

// toFile stores new content, or finds what the script passed on.
func toFile(ctx context.Context, blobs blob.Store, field string, v any) (f value.File, err error) {
	o, _ := v.(*value.Object)
	f = expr.DescribedFile(o)
	f.Field = field

	data, isText := o.Get("data").(string)
	switch {
	case isText:
		// Node's decoder takes either alphabet, with or without padding.
		data = strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(data, "=\r\n"))
		f, err = blobs.Put(ctx, f, base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(data)))
		if _, corrupt := errors.AsType[base64.CorruptInputError](err); corrupt {
			err = errors.New("its data is not base64")
		}
	case f.ID != "" && !o.Has("data"):
		f.Size, err = blobs.Size(f.ID)
	default:
		err = errors.New(`expected a file of another item, or an object such as {data: "base64…", fileName: "a.txt"}`)
	}
	return f, err
}

// Package files has n8n's Read/Write Files from Disk node, by which files become
// binary data and binary data becomes files.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ReadWriteFile describes the node. It has the access that runner gives a step's
// mounts.
func ReadWriteFile(runner *sandbox.Runner) *node.Type {
	override := func(name, what string) node.Param {
		return node.Param{Name: name, Kind: node.String, MayBeEmpty: true, Doc: "The " + what + " to give the binary data, in place of the file's."}
	}
	return &node.Type{
		Name:     "n8n-nodes-base.readWriteFile",
		Summary:  "Reads files into binary data, or writes binary data to a file.",
		Doc:      "It may reach [what a mount may](binary-data.md#which-files). A path may start with `~`, or be relative to the folder that nightherd runs in.",
		Versions: []float64{1, 1.1},
		Effects:  true, N8nExpressions: true,
		Params: []node.Param{{Name: "info", Kind: node.Any, Ignored: true}},
		Operations: []node.Operation{{
			Name: "read", Default: true,
			Summary: "Gives an item for each file that matches, in the order of their paths.",
			Doc:     "It fails if none does, except in version 1.",
			Params: []node.Param{
				{Name: "fileSelector", Kind: node.String, Required: true, Doc: "A path, or a pattern with `*`, `**`, `?` and `{a,b}`. Wildcards pass over names that start with a dot, and over links to folders."},
				{Name: "options", Kind: node.Object, Fields: []node.Param{
					{Name: "dataPropertyName", Kind: node.String, Default: "data", MayBeEmpty: true, Doc: "The binary field to put the file in."},
					override("fileName", "name"), override("fileExtension", "extension"), override("mimeType", "media type"),
				}},
			},
			Fields: []node.Field{
				{Name: "mimeType", Type: "string", Doc: "The media type, as in the [binary data](binary-data.md#what-an-item-holds)."},
				{Name: "fileType", Type: "string", Doc: "The kind of file, such as `image`."},
				{Name: "fileName", Type: "string", Doc: "The file's name."},
				{Name: "fileExtension", Type: "string", Doc: "The file's extension."},
				{Name: "fileSize", Type: "string", Doc: "The file's size, with its unit."},
			},
		}, {
			Name:    "write",
			Summary: "Writes one binary field of each item to a file, and passes the item on.",
			Params: []node.Param{
				{Name: "fileName", Kind: node.String, Required: true, Doc: "The path. Its folder must exist."},
				{Name: "dataPropertyName", Kind: node.String, Default: "data", Doc: "The binary field to write."},
				{Name: "options", Kind: node.Object, Fields: []node.Param{
					{Name: "append", Kind: node.Boolean, Default: false, Doc: "Add to the end of the file, instead of replacing its content."},
				}},
			},
			Fields: []node.Field{{Name: "fileName", Type: "string", Doc: "The path, beside the item's own fields."}},
		}},
		Flow:        node.Makes,
		Permissions: reach,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			d := disk{runner, call}
			return call.WorkItems(ctx, len(call.Input), 1, func(i int, args node.Args) (node.ItemsTask, error) {
				if args.String("operation") == "read" {
					return func(ctx context.Context, _ string) ([]value.Item, error) { return d.read(ctx, args) }, nil
				}
				f, err := call.Input[i].Binary.Find(args.String("dataPropertyName"))
				if err != nil {
					return nil, fmt.Errorf("parameters.dataPropertyName: %w", err)
				}
				return func(context.Context, string) ([]value.Item, error) { return d.write(call.Input[i], f, args) }, nil
			})
		},
	}
}

func reach(args node.Args) (r node.Permissions) {
	r.Guard(isolation.AsPath, "fileSelector", "fileName")
	if args.String("operation") == "write" {
		r.Keeps, r.TakesInput, r.Own = true, true, []string{"fileName"}
		isolation.Touch(&r, "fileName", args.String("fileName"), true)
		return r
	}
	path := args.String("fileSelector")
	if wildcard := strings.IndexAny(path, "*?{"); wildcard >= 0 && path != node.Unknown {
		path = filepath.Dir(path[:wildcard] + "x")
	}
	isolation.Touch(&r, "fileSelector", path, false)
	return r
}

type disk struct {
	runner *sandbox.Runner
	call   *node.Call
}

func (d disk) read(ctx context.Context, args node.Args) ([]value.Item, error) {
	selector, options := args.String("fileSelector"), args.Nested("options")
	paths, err := d.match(ctx, selector)
	if err == nil && len(paths) == 0 {
		err = errNoMatch
	}
	if errors.Is(err, errNoMatch) && d.call.Node.Version == 1 {
		d.call.Warn("parameters.fileSelector: %s: %v; as in n8n, that gives no items", selector, err)
	} else if err != nil {
		return nil, fmt.Errorf("parameters.fileSelector: %s: %w", selector, err)
	}

	items := make([]value.Item, len(paths))
	for i, path := range paths {
		f, err := d.store(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("parameters.fileSelector: read %s: %w", path, err)
		}
		f.Field = options.String("dataPropertyName")
		for name, property := range map[string]*string{"fileName": &f.Name, "fileExtension": &f.Extension, "mimeType": &f.MIMEType} {
			if options.Has(name) {
				*property = options.String(name)
			}
		}
		json := f.Describe()
		for _, name := range []string{"directory", "bytes", "id"} {
			json.Delete(name)
		}
		items[i] = value.Item{JSON: json, Binary: value.Binary{f}}
	}
	return items, nil
}

// store copies a file, so that later steps get it as it was when it was read.
func (d disk) store(ctx context.Context, path string) (value.File, error) {
	source, err := d.runner.Open(path, os.O_RDONLY)
	if err != nil {
		return value.File{}, err
	}
	defer source.Close()
	return d.call.Blobs.Put(ctx, value.File{Name: filepath.Base(path), Directory: filepath.Dir(path)}, source)
}

func (d disk) write(item value.Item, f value.File, args node.Args) ([]value.Item, error) {
	name, flag := args.String("fileName"), os.O_TRUNC
	if args.Nested("options").Bool("append") {
		flag = os.O_APPEND
	}
	if err := d.copyTo(name, os.O_WRONLY|os.O_CREATE|flag, f); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("parameters.fileName: write %s: its folder does not exist", name)
	} else if err != nil {
		return nil, fmt.Errorf("parameters.fileName: write %s: %w", name, err)
	}
	item.JSON = item.JSON.Clone()
	item.JSON.Set("fileName", name)
	return []value.Item{item}, nil
}

// copyTo is not cancelled half way, which would leave half a file.
func (d disk) copyTo(name string, flag int, f value.File) error {
	path, err := isolation.HostPath(name)
	if err != nil {
		return err
	}
	content, err := d.call.Blobs.Open(f.ID)
	if err != nil {
		return err
	}
	defer content.Close()
	target, err := d.runner.Open(path, flag)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	if err = errors.Join(err, target.Close()); err != nil {
		return node.Permanent(err) // another try would append the start again
	}
	return nil
}
